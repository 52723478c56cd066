// What this run is to do, and the way back to the lab.
"use strict";

// Tests mock these, and the hooks must keep working while they do.
const { openSync, writeSync, readSync, readFileSync, existsSync, statSync, realpathSync } = require("node:fs");
const { fileURLToPath } = require("node:url");
const { join, resolve } = require("node:path");

/**
 * @typedef {object} Plan
 * @property {string} root
 * @property {string[]} origins
 * @property {string} events
 * @property {string} scratch
 * @property {string[] | null} tests
 * @property {{ path: string, names: string[] }[] | null} written
 * @property {boolean} edited
 * @property {boolean} stops
 * @property {boolean} records
 * @property {number} probes
 * @property {{ path: string, probes: unknown[] }[]} watched
 * @property {boolean} tracks_reads
 */

/** @type {Plan} */
const plan = JSON.parse(readFileSync(join(__dirname, "plan.json"), "utf8"));
const narrows = Boolean(plan.tests || plan.written);
const { stringify } = JSON;
/** @type {number | undefined} */
let events;
/** @type {{ command: string, sources: Set<string> } | undefined} */
let known;

/**
 * @param {string} event
 * @param {object} [fields]
 */
function emit(event, fields = {}) {
  events ??= openSync(plan.events, "a");
  // Half of a surrogate pair is not text to the reader.
  const line = stringify({ [event]: fields }).replace(/\\\\|\\ud[89a-f]../g, (it) => (it.length > 2 ? "?" : it));
  writeSync(events, `${line}\n`);
}

/** The test command, and the project's own JavaScript and TypeScript files. */
function project() {
  if (!known) {
    const { command, sources } = JSON.parse(readFileSync(join(__dirname, "project.json"), "utf8"));
    known = { command, sources: new Set(sources) };
  }
  return known;
}

/** @param {string | URL} file */
function absolute(file) {
  return String(file).startsWith("file:") ? fileURLToPath(file) : resolve(String(file));
}

/**
 * A path from the scratch tree's root. One outside it stays absolute.
 * @param {string | URL} file
 */
function relative(file) {
  const path = absolute(file);
  return `${path}/`.startsWith(`${plan.root}/`) ? path.slice(plan.root.length + 1) : path;
}

/**
 * A file's name without its folder and ending.
 * @param {string} path
 */
function stem(path) {
  return path.replace(/^.*\/|\.[^.]*$/g, "");
}

/** @param {string} path */
function real(path) {
  return existsSync(path) ? realpathSync(path) : path;
}

function shouldStop() {
  return plan.stops && existsSync(join(plan.scratch, "stop"));
}

/**
 * Has the last word on the exit code, after every other listener.
 * @param {(code: number) => number} choose
 */
function atExit(choose) {
  /** @type {any} */
  const target = process;
  const announce = target.emit;
  let isOver = false;
  target.emit = function (/** @type {string} */ event, /** @type {any[]} */ ...rest) {
    const result = announce.call(this, event, ...rest);
    if (event === "exit" && !isOver) {
      isOver = true;
      process.exitCode = choose(Number(process.exitCode ?? rest[0] ?? 0));
    }
    return result;
  };
}

/**
 * Puts `wrapper` in place of a method. It gets the method, bound to its receiver, then the arguments and the receiver.
 * @param {any} owner
 * @param {string} name
 * @param {(original: (...args: any[]) => any, args: any[], receiver: any) => any} wrapper
 */
function wrap(owner, name, wrapper) {
  owner[name] = new Proxy(owner[name] ?? (() => {}), {
    apply: (original, receiver, args) => wrapper((...given) => original.apply(receiver, given), args, receiver),
  });
}

module.exports = {
  plan,
  narrows,
  /** Only the results of tests count in this run: not coverage, thresholds or the exit code. */
  isExperiment: plan.edited || narrows,
  /** A test started this process, so a runner in it is that test's business. */
  isNested: "WOULDFAIL_INSIDE" in process.env,
  /** The script that this process runs. */
  program: real(process.argv[1] ?? ""),
  fs: { openSync, writeSync, readSync, readFileSync, existsSync, statSync },
  emit,
  project,
  absolute,
  relative,
  stem,
  real,
  shouldStop,
  atExit,
  wrap,
};
