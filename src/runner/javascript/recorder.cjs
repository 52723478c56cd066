// Reports sessions and tests, in the same way for every runner.
"use strict";

const { join } = require("node:path");
const { plan, isExperiment, emit, fs, shouldStop, atExit } = require("./plan.cjs");
const { describe } = require("./fault.cjs");
const { ownProbes, takeProbes } = require("./reach.cjs");
const { vouchForReads } = require("./reads.cjs");

/** @typedef {import("./selection.cjs").Named} Named */

const RECEIPT_MILLISECONDS = 3000;
const { bigint: clock } = process.hrtime;
const { env } = process;
const sleeper = new Int32Array(new SharedArrayBuffer(4));
/** @type {Map<Named, { since: bigint, reach: Set<number> }>} */
const running = new Map();
let isInSession = false;

/** This process is a test runner. */
function beginSession() {
  if (isInSession) return;
  isInSession = true;
  emit("session");
  vouchForReads();
  atExit((code) => {
    shareOutProbes();
    if (running.size) return code || 1;
    emit("done");
    // The rest of a compound command still has to run, unless this run has its answer.
    return isExperiment ? Number(shouldStop()) : code;
  });
}

/** Tests are about to be loaded in this thread. */
function hostTests() {
  env.WOULDFAIL_INSIDE = "1";
  ownProbes();
}

/** Tests that run side by side all get the credit. */
function shareOutProbes() {
  const reach = takeProbes();
  for (const test of running.values()) reach.forEach((index) => test.reach.add(index));
  if (reach.length && !running.size) emit("outside", { reach });
}

/** @param {Named} test */
function start(test) {
  if (running.has(test)) return;
  shareOutProbes();
  emit("start", { id: test.id });
  running.set(test, { since: clock(), reach: new Set() });
}

/**
 * @param {Named} test
 * @param {"passed" | "failed" | "skipped"} status
 * @param {unknown[]} [errors]
 */
function end(test, status, errors = []) {
  shareOutProbes();
  const { since = clock(), reach = [] } = running.get(test) ?? {};
  running.delete(test);
  const seconds = Number(clock() - since) / 1e9;
  // After a crash, a count of assertions or a mock that is verified fails as well, and says nothing.
  const faults = errors.slice(0, 1).map((error) => describe(error, test.path));
  const receipt = plan.stops && faults.length ? join(plan.scratch, `seen-${process.pid}-${clock()}`) : undefined;
  emit("end", { id: test.id, status, seconds, faults, reach: [...reach], receipt });
  for (let waited = 0; receipt && waited < RECEIPT_MILLISECONDS && !fs.existsSync(receipt); waited++) {
    Atomics.wait(sleeper, 0, 0, 1);
  }
}

/** @param {unknown} error What failed outside any test. */
function broken(error) {
  emit("broken", { faults: [describe(error)] });
}

module.exports = { running, beginSession, hostTests, shareOutProbes, start, end, broken };
