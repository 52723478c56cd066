// jest: narrows the files in its main process, and follows jest-circus wherever the tests run.
"use strict";

const { plan, narrows, isExperiment, shouldStop, wrap } = require("./plan.cjs");
const recorder = require("./recorder.cjs");
const { exposeProbes } = require("./reach.cjs");
const { namer, wantsFile } = require("./selection.cjs");

/** @param {any} exports */
function configure(exports) {
  wrap(exports, "readConfigs", async (read, args) => {
    const { globalConfig: given, ...rest } = await read(...args);
    const globalConfig = { ...given, watch: false, watchAll: false, watchman: false };
    if (given.updateSnapshot === "all") globalConfig.updateSnapshot = "new";
    if (isExperiment) {
      const quiet = { collectCoverage: false, coverageThreshold: undefined, notify: false };
      Object.assign(globalConfig, quiet, { bail: 0, passWithNoTests: true, forceExit: true });
    }
    // The chosen tests are already those of the shard.
    if (plan.tests) globalConfig.shard = undefined;
    // Workers cost more to start than a few tests do to run.
    if (narrows && (plan.tests?.length ?? 0) < 100) globalConfig.maxWorkers = 1;
    return { ...rest, globalConfig: Object.freeze(globalConfig) };
  });
}

/** @param {any} exports */
function narrow(exports) {
  wrap(exports.SearchSource.prototype, "getTestPaths", async (search, args) => {
    recorder.beginSession();
    const found = await search(...args);
    return { ...found, tests: found.tests.filter((/** @type {any} */ test) => wantsFile(test.path)) };
  });
}

/** @param {any} exports */
function followFiles(exports) {
  wrap(exports.default.prototype, "runTests", (run, args, runner) => {
    /** @param {unknown} error */
    const afterFile = (error) => {
      if (shouldStop()) args[1].setState({ interrupted: true });
      else if (error) recorder.broken(error);
    };
    runner.on?.("test-file-success", (/** @type {any[]} */ [, result]) => afterFile(result.testExecError));
    runner.on?.("test-file-failure", (/** @type {any[]} */ [, error]) => afterFile(error));
    return run(...args);
  });
}

/**
 * Each test file gets a runtime, whatever its environment.
 * @param {any} exports
 */
function followTests(exports) {
  exports.default = new Proxy(exports.default, {
    construct(Runtime, args, target) {
      const [environment, file] = [args[1], args[6]];
      recorder.hostTests();
      exposeProbes(environment.global);
      const handle = eventHandler(file, environment.global);
      wrap(environment, "handleTestEvent", (own, [event, state]) => {
        if (event.name !== "test_done") handle(event, state);
        const result = own(event, state);
        return event.name === "test_done" ? Promise.resolve(result).then(() => handle(event, state)) : result;
      });
      return Reflect.construct(Runtime, args, target);
    },
  });
}

/**
 * @param {string} file
 * @param {any} sandbox
 */
function eventHandler(file, sandbox) {
  const name = namer();
  /** @type {Map<object, import("./selection.cjs").Named>} */
  const tests = new Map();
  /** As they were thrown: jest rewrites those of node:assert. @type {Map<object, unknown[]>} */
  const thrown = new Map();
  /** Those whose `beforeAll` failed, which jest does not retry. @type {Set<object>} */
  const doomed = new Set();

  /**
   * @param {any} block
   * @param {string[]} titles
   */
  function choose(block, titles) {
    let hasWanted = false;
    for (const child of block.children) {
      const isTest = child.type === "test";
      if (isTest) tests.set(child, name(file, [...titles, child.name]));
      const isWanted = isTest ? tests.get(child)?.isWanted : choose(child, [...titles, child.name]);
      if (isWanted) hasWanted = true;
      else if (narrows) child.mode = "skip";
    }
    return hasWanted;
  }

  /**
   * @param {any} test
   * @param {any} state
   */
  function retriesOf(test, state) {
    for (let block = test.parent; block; block = block.parent) {
      const ofBlock = state.describeRetryOptions?.get(block);
      if (ofBlock) return Number(ofBlock.numRetries);
    }
    return doomed.has(test) ? 0 : Number(sandbox[Symbol.for("RETRY_TIMES")] ?? 0);
  }

  return (/** @type {any} */ event, /** @type {any} */ state) => {
    const current = event.test ?? state.currentlyRunningTest;
    const test = tests.get(current);
    /** @param {any} error */
    const original = (error) => (Array.isArray(error) ? (error[0] ?? error[1]) : error);
    if (current?.errors.length && event.name !== "test_done") thrown.set(current, current.errors.map(original));
    switch (event.name) {
      case "run_start": {
        const { snapshotState } = sandbox[Symbol.for("$$jest-matchers-object")].state;
        snapshotState.save = () => ({ deleted: false, saved: false });
        return choose(state.rootDescribeBlock, []);
      }
      case "test_start":
        if (current.errors.length) doomed.add(current);
        if (shouldStop()) current.mode = "skip";
        return;
      case "test_started":
        return test && recorder.start(test);
      case "test_done": {
        const errors = current.errors.length ? (thrown.get(current) ?? current.errors.map(original)) : [];
        const willRetry = errors.length && current.invocations <= retriesOf(current, state);
        thrown.delete(current);
        return test && recorder.end(test, willRetry ? "skipped" : errors.length ? "failed" : "passed", errors);
      }
      case "run_finish":
        return recorder.shareOutProbes();
    }
  };
}

module.exports = { configure, narrow, followFiles, followTests };
