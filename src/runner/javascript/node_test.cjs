// node:test, from inside the process that runs a test file. Its reporters hear of a test too late to time or stop it.
"use strict";

const { ChildProcess } = require("node:child_process");
const { resolve } = require("node:path");
const { narrows, isExperiment, program, real, shouldStop, atExit, wrap } = require("./plan.cjs");
const recorder = require("./recorder.cjs");
const { namer, wantsFile, wantsSubtestOf } = require("./selection.cjs");

const name = namer();
/** @type {Map<object, import("./selection.cjs").Named>} */
const tests = new Map();
/** What each test or group failed with, by itself or in its subtests. @type {Map<object, unknown[]>} */
const failures = new Map();
const isFileProcess = "NODE_TEST_CONTEXT" in process.env;
let isAttached = false;

/** The process of `node --test` itself: it need not start Node for a file that is not wanted. */
function skipFiles() {
  recorder.beginSession();
  wrap(ChildProcess.prototype, "spawn", (spawn, [options]) => {
    const isSkipped = (/** @type {string} */ word) => word.startsWith("-") || !wantsFile(real(resolve(word)));
    const isForFile = options.envPairs.some((/** @type {string} */ pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    const skips = isForFile && (shouldStop() || options.args.slice(1).every(isSkipped));
    return spawn(skips ? { ...options, file: "/bin/sh", args: ["sh", "-c", ":"] } : options);
  });
}

/** A process that `node --test` started for one file. A file that defines no test is itself one. */
function hostFile() {
  const isWanted = wantsFile(program) && !shouldStop();
  /** @type {unknown[]} */
  const uncaught = [];
  process.on("uncaughtExceptionMonitor", (error) => uncaught.push(error));
  atExit((code) => {
    const didAssert = uncaught.some((error) => Object(error).name === "AssertionError");
    if (isWanted && !isAttached && (!code || didAssert)) {
      recorder.end(name(program, []), code ? "failed" : "passed", code ? uncaught : []);
    } else if (code && !failures.size && !recorder.running.size) {
      recorder.broken(uncaught[0] ?? `${program} ended with exit code ${code}`);
    }
    return code;
  });
  recorder.beginSession();
  if (!isWanted) process.exit(0);
  recorder.hostTests();
}

/** @param {any} test */
const isTest = (test) => test.constructor.name === "Test" && test.parent !== null;

/**
 * @param {any} test
 * @returns {string[]}
 */
const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), test.name] : []);

/** @param {any} test */
function named(test) {
  const file = isFileProcess ? program : (test.loc?.file ?? program);
  const known = tests.get(test) ?? name(file, titlesOf(test));
  known.isWanted ||= Boolean(tests.get(test.parent)?.isWanted);
  tests.set(test, known);
  return known;
}

/** @param {any} test */
function before(test) {
  if (shouldStop() || (narrows && !named(test).isWanted && !wantsSubtestOf(named(test)))) {
    Object.assign(test, { fn() {}, skipped: true, expectedAssertions: undefined });
  } else if (!test.skipped) {
    recorder.start(named(test));
  }
}

/** @param {any} test */
function after(test) {
  const { error } = test;
  const mayFail = test.isTodo || Boolean(test.expectFailure && test.passed);
  const own = error && !mayFail && error.failureType !== "subtestsFailed" ? [error.cause ?? error] : [];
  const errors = [...own, ...(failures.get(test) ?? [])];
  if (errors.length) failures.set(test.parent, [...(failures.get(test.parent) ?? []), ...errors]);
  if (!isTest(test)) {
    own.forEach(recorder.broken);
  } else if (recorder.running.has(named(test))) {
    recorder.end(
      named(test),
      mayFail ? "skipped" : errors.length ? "failed" : test.skipped ? "skipped" : "passed",
      errors,
    );
  }
}

/**
 * Called as each test, group and hook is made.
 * @param {any} made
 */
function notice(made) {
  const kind = made.constructor.name;
  if (isAttached || made.parent === null || !["Test", "Suite"].includes(kind)) return;
  isAttached = true;
  recorder.beginSession();
  recorder.hostTests();
  const prototype = Object.getPrototypeOf(made.root);
  wrap(prototype, "run", (run, args, test) => {
    if (isTest(test)) before(test);
    return run(...args);
  });
  wrap(prototype, "postRun", (finish, args, test) => {
    if (!isTest(test) && test.constructor.name !== "Suite") return finish(...args);
    after(test);
    // The parent process is out of reach, and would fail the command on hearing of a failure.
    if (isExperiment && !shouldStop()) Object.assign(test, { passed: true, error: null, cancelled: false });
    return finish(...args);
  });
}

module.exports = { skipFiles, hostFile, notice };
