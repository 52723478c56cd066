// Notices when a run loads a copy of a changed file that will not follow the scratch tree.
"use strict";

const { join } = require("node:path");
const { plan, emit, fs, project, relative, stem } = require("./plan.cjs");

const CODE = /\.[cm]?[jt]sx?$/;
const BUILD_FOLDER = /^(.*?\/)??(dist|build|lib|out|esm|cjs|\.output|\.build)\//;
const watched = plan.watched.filter(({ path }) => CODE.test(path));
const stems = new Set(watched.map(({ path }) => stem(path)));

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
 * Whether a file is build output from before this run, which this source may have gone into.
 * @param {string} copy
 * @param {string} path
 */
function isOldBuildOf(copy, path) {
  const [folder, above = ""] = BUILD_FOLDER.exec(copy) ?? [];
  const isCompiled = stem(copy) === stem(path) && /\.[cm]?js$/.test(copy) && /\.[cm]?tsx?$/.test(path);
  const isBuilt = folder ? path.startsWith(above) && !path.startsWith(folder) : copy.split(".")[0] === path.split(".")[0];
  if (!isBuilt || (project().sources.has(copy) && !isCompiled)) return false;
  const built = fs.statSync(join(plan.root, copy), { throwIfNoEntry: false });
  return Boolean(built && built.mtimeMs < fs.statSync(join(__dirname, "plan.json")).mtimeMs);
}

/** @param {string} file One that was read. */
function noteCopy(file) {
  const isInstalled = file.includes("/node_modules/");
  if (!CODE.test(file) || /\.d\.[cm]?ts$/.test(file) || (isInstalled && !stems.has(stem(file)))) return;
  const copy = relative(file);
  for (const { path, probes } of watched) {
    if (path === copy) {
      if (probes.length) emit("loaded", { path, probed: true });
    } else if (plan.origins.some((origin) => join(origin, path) === file)) {
      emit("elsewhere", { path, copy });
    } else if (!copy.startsWith("/") && (isInstalled ? isInstalledCopy(file, path) : isOldBuildOf(copy, path))) {
      emit("elsewhere", { path, copy });
    }
  }
}

module.exports = { noteCopy };
