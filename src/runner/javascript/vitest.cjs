// vitest: a reporter that sets up the run in its main process, and a test runner for its workers.
"use strict";

const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { plan, narrows, isExperiment, shouldStop, wrap } = require("./plan.cjs");
const recorder = require("./recorder.cjs");
const { exposeProbes } = require("./reach.cjs");
const { noteRead } = require("./reads.cjs");
const { namer, wantsFile } = require("./selection.cjs");

/** Adds the reporter to the command line. */
function launch() {
  const given = process.argv.splice(2);
  if (["bench", "list", "init"].includes(given[0])) return void process.argv.push(...given);
  const kept = given.splice(0, given.includes("--") ? given.indexOf("--") : given.length);
  const has = (/** @type {RegExp} */ flag) => kept.some((word) => flag.test(word));
  process.argv.push(
    ...kept.filter((word) => !(isExperiment && /^--coverage(\.enabled)?(=|$)/.test(word))),
    ...(has(/^--reporter/) ? [] : ["--reporter=default"]),
    ...(has(/^(--)?run$/) ? [] : ["--run"]),
    ...(isExperiment ? ["--coverage.enabled=false"] : []),
    `--reporter=${join(__dirname, "vitest_reporter.mjs")}`,
    ...given,
  );
  recorder.beginSession();
}

/**
 * Writes a module that extends the project's test runner.
 * @param {string | undefined} own
 * @param {string} version
 * @param {number} index
 */
function runnerModule(own, version, index) {
  const [major, minor] = version.split(".").map(Number);
  const builtIn =
    major * 100 + minor > 400
      ? '{ TestRunner as Base } from "vitest"'
      : '{ VitestTestRunner as Base } from "vitest/runners"';
  const file = join(plan.scratch, `runner-${process.pid}-${index}.mjs`);
  const base = own ? `Base from ${JSON.stringify(own)}` : builtIn;
  writeFileSync(
    file,
    `import ${base};\nexport default process[Symbol.for("wouldfail.vitest")]().extend(Base, globalThis);\n`,
  );
  return file;
}

class Reporter {
  /** @param {any} vitest */
  onInit(vitest) {
    this.vitest = vitest;
    [vitest, ...vitest.projects].forEach(({ config, vite }, index) => {
      vite?.config.configFileDependencies.forEach(noteRead);
      vite?.config.server.fs.allow.push(plan.scratch);
      if (config.snapshotOptions.updateSnapshot === "all") config.snapshotOptions.updateSnapshot = "new";
      if (isExperiment) Object.assign(config, { bail: 0, passWithNoTests: true });
      // The chosen tests are already those of the shard.
      if (plan.tests) config.shard = undefined;
      if (index && !config.runner?.startsWith(plan.scratch))
        config.runner = runnerModule(config.runner, vitest.version, index);
    });
    wrap(vitest.specifications, "getRelevantTestSpecifications", async (find, args) => {
      const isWanted = (/** @type {any} */ it) => wantsFile(it.moduleId) && !(isExperiment && it.pool === "typescript");
      return (await find(...args)).filter(isWanted);
    });
  }

  onTestModuleEnd() {
    if (shouldStop()) this.vitest.cancelCurrentRun("test-failure");
  }

  /**
   * @param {unknown} _modules
   * @param {unknown[]} unhandled
   */
  onTestRunEnd(_modules, unhandled) {
    if (!this.vitest.config.dangerouslyIgnoreUnhandledErrors) unhandled.forEach(recorder.broken);
  }
}

/**
 * @param {any} Base
 * @param {object} global The one that tests see.
 */
function extend(Base, global) {
  recorder.hostTests();
  exposeProbes(global);
  return class extends Base {
    /** @param {any} config */
    constructor(config) {
      super(config);
      follow(this);
    }
  };
}

/** @param {any} runner */
function follow(runner) {
  /** @type {Map<any, import("./selection.cjs").Named>} */
  const tests = new Map();
  /** @type {Set<any>} */
  const open = new Set();

  /**
   * @param {any} suite
   * @param {(titles: string[]) => import("./selection.cjs").Named} name
   * @param {string[]} titles
   */
  function choose(suite, name, titles) {
    let hasWanted = false;
    for (const task of suite.tasks) {
      if (!task.tasks) tests.set(task, name([...titles, task.name]));
      if (task.tasks ? choose(task, name, [...titles, task.name]) : tests.get(task)?.isWanted) hasWanted = true;
      else if (narrows) task.mode = "skip";
    }
    return hasWanted;
  }
  /**
   * @param {any} task
   * @param {{ state?: string, errors?: unknown[] }} result
   */
  function close(task, { state, errors }) {
    const test = tests.get(task);
    open.delete(task);
    if (test && state === "fail") recorder.end(test, "failed", errors);
    else if (test) recorder.end(test, state === "pass" ? "passed" : "skipped");
  }
  /** A test that skips itself gets no last call. */
  const closeSkipped = () => open.forEach((task) => task.result?.state === "skip" && close(task, task.result));

  wrap(runner, "onCollected", (own, [files]) => {
    const { snapshotEnvironment } = runner.config.snapshotOptions;
    Object.assign(snapshotEnvironment, { async saveSnapshotFile() {}, async removeSnapshotFile() {} });
    for (const file of files) {
      const name = namer();
      choose(file, (titles) => name(file.filepath, titles), []);
      file.result?.errors?.forEach(recorder.broken);
    }
    return own(files);
  });
  wrap(runner, "onBeforeRunTask", async (own, [task]) => {
    closeSkipped();
    if (shouldStop()) task.mode = "skip";
    await own(task);
    const test = tests.get(task);
    if (!test || !["run", "queued"].includes(task.mode)) return;
    open.add(task);
    recorder.start(test);
  });
  wrap(runner, "onAfterRunTask", async (own, [task]) => {
    await own(task);
    close(task, task.result);
  });
  wrap(runner, "onAfterRunSuite", (own, [suite]) => {
    closeSkipped();
    recorder.shareOutProbes();
    // Its hooks failed, and so did the tests that they serve.
    const served = suite.tasks.filter((/** @type {any} */ task) => tests.get(task)?.isWanted);
    if (suite.result?.errors && served.length) served.forEach((/** @type {any} */ task) => close(task, suite.result));
    else suite.result?.errors?.forEach(recorder.broken);
    return own(suite);
  });
}

module.exports = { launch, Reporter, extend };
