// Notices when a run loads a copy of a changed file that will not follow the scratch tree.
"use strict";

const { dirname, join } = require("node:path");
const { plan, emit, fs, project, relative, stem } = require("./plan.cjs");

const CODE = /\.[cm]?[jt]sx?$/;
const BUILD_FOLDER = /^(.*?\/)??(dist|build|lib|out|esm|cjs|\.output|\.build)\//;
const watched = plan.watched.filter(({ path }) => CODE.test(path));
const stems = new Set(watched.map(({ path }) => stem(path)));
/** The sources whose copy of the same name was reported. No other is as sure to come from them. */
const withNamesake = new Set();

/**
 * Whether a file is an installed copy of this one: at the same place in a package of the same name.
 * @param {string} file
 * @param {string} path
 */
function isInstalledCopy(file, path) {
  const [, name, inside] = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\/(.*)$/.exec(file) ?? [];
  const manifest = join(plan.root, path.slice(0, -inside?.length), "package.json");
  if (!`/${path}`.endsWith(`/${inside}`) || !fs.existsSync(manifest)) return false;
  return fs.readFileSync(manifest, "utf8").match(/"name"\s*:\s*"([^"]*)"/)?.[1] === name;
}

/**
 * Whether a file may have been made from this source: it bears its name, or lies in a build folder beside it.
 * @param {string} copy
 * @param {string} path
 */
function mayComeFrom(copy, path) {
  const [folder, above = ""] = (!copy.startsWith("/") && BUILD_FOLDER.exec(copy)) || [];
  const isInBuild = Boolean(folder && path.startsWith(above) && !path.startsWith(folder));
  const isNamesake = stem(copy) === stem(path);
  if (!project().sources.has(copy)) return isInBuild || isNamesake;
  // Compiled TypeScript is sometimes committed.
  const isCompiled = isNamesake && /\.[cm]?js$/.test(copy) && /\.[cm]?tsx?$/.test(path);
  return isCompiled && (isInBuild || dirname(copy) === dirname(path));
}

/** @param {string} file */
function isOlderThanRun(file) {
  return fs.existsSync(file) && fs.statSync(file).mtimeMs < fs.statSync(join(__dirname, "plan.json")).mtimeMs;
}

/** @param {string} file One that was read. */
function noteCopy(file) {
  const isInstalled = file.includes("/node_modules/");
  const isOurs = file.startsWith(__dirname);
  if (!CODE.test(file) || /\.d\.[cm]?ts$/.test(file) || isOurs || (isInstalled && !stems.has(stem(file)))) return;
  const copy = relative(file);
  for (const { path, probes } of watched) {
    if (path === copy) {
      if (probes.length) emit("loaded", { path, probed: true });
    } else if (isInstalled ? copy !== file && isInstalledCopy(file, path) : mayComeFrom(copy, path)) {
      if (withNamesake.has(path) || !isOlderThanRun(file)) continue;
      if (stem(copy) === stem(path)) withNamesake.add(path);
      emit("elsewhere", { path, copy });
    }
  }
}

module.exports = { noteCopy };
