// Loaded into every Node process of a test run. It records and selects, and decides nothing.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const Module = require("node:module");
const { isMainThread } = require("node:worker_threads");
const { plan, isExperiment, isNested, program, wrap } = require("./plan.cjs");
const { followChildren } = require("./children.cjs");
const { exposeProbes } = require("./reach.cjs");
const { followReads, noteProgram } = require("./reads.cjs");

/** Runners are known by their modules, however they were started. @type {[RegExp, (exports: any) => void][]} */
const ADAPTERS = [
  [/\/jest-config\/build\/index\.js$/, (exports) => require("./jest.cjs").configure(exports)],
  [/\/@jest\/core\/build\/index\.js$/, (exports) => require("./jest.cjs").narrow(exports)],
  [/\/jest-runner\/build\/index\.js$/, (exports) => require("./jest.cjs").followFiles(exports)],
  [/\/jest-runtime\/build\/index\.js$/, (exports) => require("./jest.cjs").followTests(exports)],
  [/\/ts-jest\/dist\/legacy\/config\/config-set\.js$/, (exports) => require("./steps.cjs").easeTsJest(exports)],
  [/\/mocha\/lib\/mocha\.c?js$/, (exports) => require("./mocha.cjs").attach(exports)],
];

function awaitRunners() {
  wrap(Module.prototype, "load", (load, [file], loading) => {
    load(file);
    ADAPTERS.find(([pattern]) => pattern.test(file))?.[1](loading.exports);
  });
  Object.defineProperty(process, Symbol.for("wouldfail.vitest"), { value: () => require("./vitest.cjs") });
  // node:test hides its classes, but each of its tests sets this field as it is made. That costs other programs nothing.
  Object.defineProperty(AsyncResource.prototype, "waitingOn", {
    set(value) {
      Object.defineProperty(this, "waitingOn", { value, writable: true, enumerable: true });
      require("./node_test.cjs").notice(this);
    },
  });
  // Not in a baseline, where cached code would blur the coverage.
  if (isExperiment) /** @type {any} */ (Module).enableCompileCache?.();
  if (!isMainThread) return;
  require("./steps.cjs").easeStep();
  if (program.endsWith("/vitest/vitest.mjs")) require("./vitest.cjs").launch();
  if (process.env.NODE_TEST_CONTEXT) require("./node_test.cjs").hostFile();
  else if (isExperiment && process.execArgv.includes("--test")) require("./node_test.cjs").skipFiles();
}

exposeProbes(globalThis);
followChildren(noteProgram);
if (plan.tracks_reads || plan.records) followReads();
if (!isNested) awaitRunners();
