// Collects the probes that code passes. Each sets an index of the global `__wouldfail__`.
"use strict";

const { O_RDWR, O_CREAT } = require("node:fs").constants;
const { join } = require("node:path");
const { plan, emit, fs } = require("./plan.cjs");

/** A process that outlives one test has to tell the next one too. */
const REPEAT_MILLISECONDS = 2;
const { now } = Date;
const { env } = process;
/** One byte per probe, which child processes and threads mark for the test that started them. */
let shared = env.WOULDFAIL_HITS && plan.probes ? fs.openSync(env.WOULDFAIL_HITS, O_RDWR | O_CREAT) : undefined;
let isOwner = false;
/** @type {Map<string | symbol, number>} */
const passed = new Map();

const probes = new Proxy(
  {},
  {
    set(_, index) {
      if (isOwner) {
        passed.set(index, 0);
      } else if (shared === undefined) {
        if (!passed.has(index)) emit("outside", { reach: [Number(index)] });
        passed.set(index, 0);
      } else if (now() - (passed.get(index) ?? 0) >= REPEAT_MILLISECONDS) {
        fs.writeSync(shared, "\x01", Number(index));
        passed.set(index, now());
      }
      return true;
    },
  },
);

/** @param {object} global */
function exposeProbes(global) {
  if (plan.probes) Object.defineProperty(global, "__wouldfail__", { value: probes, configurable: true });
}

/** Tests run in this thread. */
function ownProbes() {
  if (isOwner || !plan.probes) return;
  isOwner = true;
  passed.clear();
  env.WOULDFAIL_HITS = join(plan.scratch, `hits-${process.pid}-${require("node:worker_threads").threadId}`);
  shared = fs.openSync(env.WOULDFAIL_HITS, O_RDWR | O_CREAT);
}

/** The probes passed since the last call. */
function takeProbes() {
  if (!isOwner || shared === undefined) return [];
  const indices = [...passed.keys()].map(Number);
  passed.clear();
  const marks = new Uint8Array(plan.probes);
  fs.readSync(shared, marks, 0, marks.length, 0);
  for (let index = marks.indexOf(1); index >= 0; index = marks.indexOf(1, index + 1)) {
    indices.push(index);
    fs.writeSync(shared, "\0", index);
  }
  return indices;
}

module.exports = { exposeProbes, ownProbes, takeProbes };
