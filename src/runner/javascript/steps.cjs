// The steps around the tests: linters, type checkers and coverage tools. None may stand between an edit and the tests.
"use strict";

const { ChildProcess } = require("node:child_process");
const { join } = require("node:path");
const { plan, isExperiment, fs, program, atExit, wrap } = require("./plan.cjs");

const LINTERS = new Set(
  `eslint eslint_d prettier standard semistandard ts-standard xo jshint jslint tslint oxlint oxfmt @biomejs/biome dprint
  stylelint markdownlint-cli markdownlint-cli2 cspell knip depcheck publint @arethetypeswrong/cli lockfile-lint
  editorconfig-checker eclint size-limit @npmcli/template-oss`.split(/\s+/),
);
const TYPE_CHECKERS = new Set(["tsd", "dtslint", "tstyche", "flow-bin", "svelte-check", "check-dts", "type-coverage"]);
const COMPILERS = new Set(["typescript", "vue-tsc", "@typescript/native-preview"]);
const COVERAGE_TOOLS = new Set(["c8", "nyc"]);

function emitsNothing() {
  const words = process.argv.slice(2);
  if (words.includes("--noEmit")) return words[words.indexOf("--noEmit") + 1] !== "false";
  const named = words.find((_, index) => ["-p", "--project"].includes(words[index - 1])) ?? ".";
  return (
    words.length === (named === "." ? 0 : 2) &&
    setsNoEmit(named.endsWith(".json") ? named : join(named, "tsconfig.json"))
  );
}

/**
 * @param {string} config
 * @returns {boolean}
 */
function setsNoEmit(config, depth = 0) {
  const text = fs.existsSync(config) ? fs.readFileSync(config, "utf8") : "";
  const [, value] = /^[^/\n]*"noEmit"\s*:\s*(\w+)/m.exec(text) ?? [];
  const [, base] = /"extends"\s*:\s*"(\..*?)(?:\.json)?"/.exec(text) ?? [];
  return value
    ? value === "true"
    : Boolean(base) && depth < 5 && setsNoEmit(join(config, "..", `${base}.json`), depth + 1);
}

/** Type errors do not stop the build, since the tests can still run what it emits. Syntax errors do. */
function forgiveTypeErrors() {
  const words = process.argv.slice(2);
  if (!words.includes("-b") && !words.includes("--build")) process.argv.push("--noEmitOnError", "false");
  let hasSyntaxError = false;
  wrap(process.stdout, "write", (write, args) => {
    hasSyntaxError ||= /\bTS1(00\d|1\d\d|43\d):/.test(String(args[0]));
    return write(...args);
  });
  atExit((code) => (hasSyntaxError ? code : 0));
}

/** It runs its command, and neither writes a report nor checks a threshold. */
function skipCoverage() {
  if (["report", "check-coverage"].includes(process.argv[2])) process.exit(0);
  wrap(ChildProcess.prototype, "spawn", (spawn, [options], child) => {
    if (options.stdio?.[1] !== 1 && options.stdio !== "inherit") return spawn(options);
    options.envPairs = options.envPairs.filter((/** @type {string} */ pair) => !pair.startsWith("NODE_V8_COVERAGE="));
    child.on("exit", (/** @type {number | null} */ code) => process.exit(code ?? 1));
    return spawn(options);
  });
}

function easeStep() {
  const [, name = ""] = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(program) ?? [];
  const onlyChecksTypes = TYPE_CHECKERS.has(name) || (COMPILERS.has(name) && emitsNothing());
  if (LINTERS.has(name) ? isExperiment || plan.probes : onlyChecksTypes && isExperiment) process.exit(0);
  if (plan.edited) process.env.TS_NODE_LOG_ERROR = "true";
  if (plan.edited && COMPILERS.has(name)) forgiveTypeErrors();
  if (isExperiment && COVERAGE_TOOLS.has(name)) skipCoverage();
}

/** @param {any} exports */
function easeTsJest(exports) {
  if (plan.edited) exports.ConfigSet.prototype.shouldReportDiagnostics = () => false;
}

module.exports = { easeStep, easeTsJest };
