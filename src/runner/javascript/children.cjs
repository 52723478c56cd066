// Child processes: each Node child gets the hook, and any other program may read anything.
"use strict";

const childProcess = require("node:child_process");
const { basename, join, resolve } = require("node:path");
const { plan, fs, real, wrap } = require("./plan.cjs");

const PRELOAD = `--require ${JSON.stringify(join(__dirname, "hook.cjs"))}`;
const READS_NOTHING = new Set(["echo", "exit", "true", "false", "export", "cd", "rm", "mkdir", "sleep", "stty"]);
const { env } = process;

/**
 * Whether a program is Node, or a script that starts it.
 * @param {string} name
 * @param {string} searchPath
 * @param {string} folder
 */
function isNode(name, searchPath, folder) {
  if (name === "node" || name === process.execPath) return true;
  const places = name.includes("/") ? [""] : searchPath.split(":");
  const file = places.map((place) => resolve(folder, place, name)).find((it) => fs.existsSync(it));
  if (!file || !fs.statSync(file).isFile() || fs.statSync(file).size > 1 << 20) return false;
  const isShim = real(file).includes("/node_modules/.bin/");
  return (isShim ? /\bexec node / : /^#!.*\bnode\b/).test(fs.readFileSync(file, "latin1"));
}

/**
 * Whether a shell script runs nothing but Node, which reports for itself.
 * @param {string} script
 * @param {string} searchPath
 * @param {string} folder
 */
function runsOnlyNode(script, searchPath, folder) {
  if (/[<`]|\$\(/.test(script)) return false;
  const bare = script.replace(/'[^']*'|"[^"]*"|\d*>&\d/g, (it) => it.replace(/['"]/g, "").replace(/[\s;&|()]/g, "_"));
  return bare.split(/[\n;&|()]+/).every((step) => {
    const name = step.split(/\s+/).find((word) => word && !/^\w+=/.test(word));
    return !name || READS_NOTHING.has(name) || isNode(name, searchPath, folder);
  });
}

/**
 * The variables that a Node child needs, on top of those it is given.
 * @param {NodeJS.ProcessEnv} given
 */
function withHook(given) {
  const options = given.NODE_OPTIONS ?? "";
  const ours = Object.entries(env).filter(([name]) => name.startsWith("WOULDFAIL_"));
  return {
    ...given,
    ...Object.fromEntries(ours),
    NODE_OPTIONS: options.includes(PRELOAD) ? options : `${PRELOAD} ${options}`,
  };
}

/** @param {(program: string) => void} onOtherProgram */
function followChildren(onOtherProgram) {
  /**
   * @param {string[]} words
   * @param {NodeJS.ProcessEnv} given
   * @param {unknown} cwd
   */
  const environmentFor = ([file, flag, ...rest], given, cwd) => {
    const isHooked = given.NODE_OPTIONS?.includes(PRELOAD) && given.WOULDFAIL_INSIDE === env.WOULDFAIL_INSIDE;
    if (isHooked && !plan.tracks_reads) return withHook(given);
    const where = /** @type {const} */ ([given.PATH ?? "", String(cwd || ".")]);
    const isScript = /^(ba|da|z)?sh$/.test(basename(file)) && flag === "-c";
    const isOurs = isScript ? runsOnlyNode(rest.find((it) => it !== "--") ?? "", ...where) : isNode(file, ...where);
    if (!isOurs) onOtherProgram(file);
    return isOurs || isHooked ? withHook(given) : given;
  };

  wrap(childProcess.ChildProcess.prototype, "spawn", (spawn, [options]) => {
    const pairs = (options.envPairs ?? []).map((/** @type {string} */ pair) => pair.split(/=(.*)/s, 2));
    const variables = environmentFor(
      [options.file, ...(options.args ?? []).slice(1)],
      Object.fromEntries(pairs),
      options.cwd,
    );
    return spawn({ ...options, envPairs: Object.entries(variables).map((pair) => pair.join("=")) });
  });
  for (const name of ["spawnSync", "execFileSync", "execSync"]) {
    wrap(childProcess, name, (run, [file, ...rest]) => {
      if (typeof file !== "string") return run(file, ...rest);
      const words = rest.find(Array.isArray) ?? [];
      const options = rest.find((it) => it && !Array.isArray(it)) ?? {};
      const command =
        name === "execSync" || options.shell ? ["sh", "-c", [file, ...words].join(" ")] : [file, ...words];
      const hooked = { ...options, env: environmentFor(command, options.env ?? env, options.cwd) };
      return name === "execSync" ? run(file, hooked) : run(file, words, hooked);
    });
  }
}

module.exports = { followChildren, runsOnlyNode };
