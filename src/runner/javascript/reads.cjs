// Records which of the project's files a run opens or lists, so that a remembered verdict can depend on just those.
"use strict";

const nodeFs = require("node:fs");
const Module = require("node:module");
const { plan, program, emit, fs, project, absolute, relative, real, wrap } = require("./plan.cjs");
const { runsOnlyNode } = require("./children.cjs");
const { noteCopy } = require("./copies.cjs");

const OPENS = ["open", "readFile", "createReadStream", "copyFile", "openAsBlob", "link", "rename"];
const LISTS = ["readdir", "opendir"];
const LOOKS = ["exists", "stat", "lstat", "access"];
/** These take a whole folder or a pattern, and may do their work in native code. */
const SWEEPS = ["cp", "glob"];
/** They go through every file to find modules and tests, which the list of files already accounts for. */
const CRAWLER = "/node_modules/jest-haste-map/";
const FINDERS =
  /\/node_modules\/(jest-haste-map|typescript|npm|pnpm|mocha\/lib\/cli\/lookup-files)\b|internal\/test_runner\/runner/;
/** Native code that is handed text, or that only resolves names. */
const PLAIN_ADDONS = /\/@(rollup|rolldown|swc|unrs|oxc-[a-z]+)\/|lightningcss|fsevents/;
const NATIVE_READERS = /^node:(sqlite|wasi)$/;
const isVitest = program.endsWith("/vitest/vitest.mjs");
/** @type {Set<string | null>} */
const seen = new Set();
/** @type {Set<string>} */
const examined = new Set();

/** @param {string | null} path */
function report(path) {
  if (plan.tracks_reads && !seen.has(path)) emit("read", { path });
  seen.add(path);
}

/** The files of the code that is calling, innermost first. */
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, frames) => frames.map((frame) => frame.getFileName() ?? "");
  Error.stackTraceLimit = 30;
  const files = /** @type {string[]} */ (/** @type {unknown} */ (new Error().stack));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return [...files].filter((file) => !file.startsWith(__dirname));
}

/** The nearest of them that does more than pass the call on. */
function caller() {
  return callers().find((file) => file && !file.startsWith("node:") && !file.includes("/graceful-fs/")) ?? "";
}

/** @param {string} file */
const isOwnCode = (file) => file.includes(plan.root) && !file.includes("/node_modules/");

/** @param {unknown} target What a function of `fs` was given. */
function fileOf(target) {
  const isPath = typeof target === "string" || Buffer.isBuffer(target) || Object(target).protocol === "file:";
  return isPath ? linked(absolute(String(target))) : undefined;
}

/**
 * Its path in the project, if it has one.
 * @param {string | undefined} file
 */
function ownPath(file) {
  if (file === undefined) return undefined;
  const origin = plan.origins.find((it) => file.startsWith(`${it}/`));
  const path = origin ? file.slice(origin.length + 1) : relative(file);
  return path.startsWith("/") || /(^|\/)(node_modules|\.git)(\/|$)/.test(path) ? undefined : path;
}

/** @type {Map<string, string>} */
const packages = new Map();

/**
 * The real path, since a workspace package is reached through a link. Each package is looked up once.
 * @param {string} file
 */
function linked(file) {
  const [, folder, rest] = /^(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)(\/.*)$/.exec(file) ?? [];
  if (!folder) return real(file);
  if (!packages.has(folder)) packages.set(folder, real(folder));
  return packages.get(folder) + rest;
}

/** @param {unknown} target */
function noteRead(target) {
  const file = fileOf(target);
  if (file === undefined || examined.has(file)) return;
  const path = ownPath(file);
  if (path !== undefined && caller().includes(CRAWLER)) return;
  examined.add(file);
  if (plan.records) noteCopy(file);
  if (path === undefined) return;
  report(path);
  // vite expands these patterns itself.
  const isSource = isVitest && project().sources.has(path) && fs.existsSync(file);
  if (isSource && /import\.meta\.glob|import\(\s*`/.test(fs.readFileSync(file, "utf8"))) report("/");
}

/**
 * @param {unknown} target
 * @param {any} options
 */
function noteListing(target, options) {
  const path = ownPath(fileOf(target));
  if (path === undefined || seen.has(`${path}/`)) return;
  const files = callers();
  const isFinder = isVitest || files.some((file) => FINDERS.test(file));
  if (files.some(isOwnCode) || options?.recursive || !isFinder) report(`${path}/`);
}

/**
 * Resolvers look for many files, so only the project's own looking counts.
 * @param {unknown} target
 */
function noteLook(target) {
  if (String(target).includes("/node_modules/")) return;
  const path = ownPath(fileOf(target));
  if (path !== undefined && !seen.has(path) && isOwnCode(caller())) report(path);
}

/** @param {string} name A program that is not Node. */
function noteProgram(name) {
  const isTsx = /\btsx\b/.test([...process.execArgv, program, process.env.NODE_OPTIONS].join());
  const isHandedText = name.endsWith("/bin/esbuild") && (isVitest || isTsx);
  if (!isHandedText && !caller().includes(CRAWLER)) report(null);
}

function followReads() {
  let isBusy = false;
  /**
   * @param {any} owner
   * @param {string} name
   * @param {(...args: any[]) => void} note
   */
  const watch = (owner, name, note) => {
    if (!owner[name]) return;
    wrap(owner, name, (call, args) => {
      if (!isBusy) {
        isBusy = true;
        try {
          note(...args);
        } catch {
          report(null);
        }
        isBusy = false;
      }
      return call(...args);
    });
  };
  /** @type {[string[], (...args: any[]) => void][]} */
  const kinds = [[OPENS, noteRead]];
  if (plan.tracks_reads) kinds.push([LISTS, noteListing], [LOOKS, noteLook], [SWEEPS, () => report(null)]);
  for (const [names, note] of kinds) {
    for (const name of names) {
      watch(nodeFs, name, note);
      watch(nodeFs, `${name}Sync`, note);
      watch(nodeFs.promises, name, note);
    }
  }
  watch(Module.prototype, "load", noteRead);
  watch(Module.prototype, "require", (name) => NATIVE_READERS.test(name) && report(null));
  watch(process, "dlopen", (_, file) => PLAIN_ADDONS.test(file) || report(null));
  watch(process, "loadEnvFile", (file = ".env") => noteRead(file));
  if (process.execArgv.some((flag) => /^--(env-file|experimental-(sqlite|config-file|wasi))/.test(flag))) report(null);
  // Newer loaders of ES modules read files in ways that the wrappers do not see.
  /** @type {any} */ (Module).registerHooks?.({
    resolve(/** @type {string} */ specifier, /** @type {unknown} */ context, /** @type {Function} */ next) {
      const resolved = next(specifier, context);
      if (resolved.url.startsWith("file:")) noteRead(resolved.url);
      else if (NATIVE_READERS.test(resolved.url)) report(null);
      return resolved;
    },
  });
}

/** Says, once for each session, that its reads are reported. */
function vouchForReads() {
  if (!plan.tracks_reads) return;
  emit("tracking");
  if (!runsOnlyNode(project().command, process.env.PATH ?? "", process.env.INIT_CWD ?? ".")) report(null);
}

module.exports = { followReads, noteRead, noteProgram, vouchForReads };
