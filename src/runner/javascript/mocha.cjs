// mocha: loads only the files that are needed, and follows its runner, also in parallel workers.
"use strict";

const { plan, isExperiment, absolute, fs, program, shouldStop, wrap } = require("./plan.cjs");
const recorder = require("./recorder.cjs");
const { namer, wantsFile } = require("./selection.cjs");

/**
 * A file that defines no test, or that has hooks for the whole run, may be what the others rely on.
 * @param {string} file
 */
function isNeeded(file) {
  if (wantsFile(file)) return true;
  const text = fs.readFileSync(absolute(file), "utf8");
  return (
    !/\b(describe|suite|it|test)\(/.test(text) || /^((before|after)(Each)?|setup|teardown|suiteSetup)\(/m.test(text)
  );
}

/** @param {any} Mocha */
function attach(Mocha) {
  /** @param {any} mocha */
  const begin = (mocha) => {
    if (!mocha.isWorker) recorder.beginSession();
    if (mocha.isWorker || !mocha.options.parallel) recorder.hostTests();
    if (isExperiment) mocha.options.bail = false;
    mocha.files = mocha.files.filter(isNeeded);
  };
  /**
   * A test may run mocha too.
   * @type {typeof wrap}
   */
  const wrapOutermost = (owner, name, wrapper) =>
    wrap(owner, name, (run, args, receiver) => (recorder.running.size ? run(...args) : wrapper(run, args, receiver)));

  wrapOutermost(Mocha.prototype, "loadFilesAsync", async (load, args, mocha) => {
    begin(mocha);
    const { files } = mocha;
    // One file that does not load would otherwise end the run.
    for (const file of files) {
      mocha.files = [file];
      await load(...args).catch((/** @type {unknown} */ error) => {
        recorder.broken(error);
        if (!plan.edited) throw error;
      });
    }
    mocha.files = files;
    mocha.lazyLoadFiles(true);
  });
  wrapOutermost(Mocha.prototype, "run", (run, args, mocha) => {
    begin(mocha);
    if (!isExperiment || mocha.isWorker || !program.includes("/mocha/")) return run(...args);
    // A failed test may leave a server open, which would keep the process alive.
    return run((/** @type {number} */ failures) => {
      args[0]?.(failures);
      process.exit();
    });
  });
  wrapOutermost(Mocha.Runner.prototype, "run", (run, args, runner) => {
    follow(runner);
    return run(...args);
  });
}

/** @param {any} runner */
function follow(runner) {
  const name = namer();
  // Otherwise mocha cuts frames and paths short.
  runner.fullStackTrace = true;
  /** @type {Map<object, import("./selection.cjs").Named>} */
  const tests = new Map();
  /** It stays open until its `afterEach` hooks have run. @type {{ test: any, errors: unknown[] } | undefined} */
  let open;

  /** @param {any} test */
  const named = (test) => {
    const first = test.retriedTest?.() ?? test;
    const known = tests.get(first) ?? name(first.file ?? program, first.titlePath());
    tests.set(first, known);
    return known;
  };
  /** @param {any} suite */
  const choose = (suite) => {
    if (isExperiment) suite.bail(false);
    suite.tests = suite.tests.filter((/** @type {any} */ test) => named(test).isWanted && !shouldStop());
    suite.suites.forEach(choose);
  };
  const close = () => {
    if (!open) return;
    const { test, errors } = open;
    open = undefined;
    recorder.end(named(test), errors.length ? "failed" : test.state === "passed" ? "passed" : "skipped", errors);
    if (shouldStop()) runner.abort();
  };

  runner.on("start", () => choose(runner.suite));
  runner.on("test", (/** @type {any} */ test) => {
    close();
    open = { test, errors: [] };
    recorder.start(named(test));
  });
  runner.on("hook", (/** @type {any} */ hook) => hook.title.includes(' all" hook') && close());
  runner.on("fail", (/** @type {any} */ failed, /** @type {unknown} */ error) => {
    const test = failed.type === "hook" ? failed.ctx?.currentTest : failed;
    if (open && open.test === test) open.errors.push(error);
    else if (tests.has(test)) recorder.end(named(test), "failed", [error]);
    else recorder.broken(error);
  });
  for (const event of ["suite", "suite end", "end"]) runner.on(event, close);
  runner.on("end", recorder.shareOutProbes);
}

module.exports = { attach };
