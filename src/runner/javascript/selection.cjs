// Names tests, and says which of them the plan asks for.
"use strict";

const { plan, narrows, project, relative, stem } = require("./plan.cjs");

/** What a table or a template fills in. */
const PLACEHOLDER = /\$\{.*\}|\$[\w.#]+|%[a-zA-Z#$%]|\\./s;
const chosen = new Set(plan.tests);
const chosenFiles = new Set(plan.tests?.map((id) => id.split("::")[0]));
const written = plan.written?.map(({ path, names }) => ({ path, titles: names.map(asPattern) }));

/** @param {string} title */
function asPattern(title) {
  const parts = title.split(PLACEHOLDER).map((part) => part.replace(/[^\w ]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, "s");
}

/**
 * A compiled test file stands for its source.
 * @param {string} path
 */
function writtenIn(path) {
  return written?.find((it) => it.path === path || (stem(it.path) === stem(path) && !project().sources.has(path)));
}

/** @param {string} file */
function wantsFile(file) {
  return !narrows || chosenFiles.has(relative(file)) || Boolean(writtenIn(relative(file)));
}

/** @typedef {{ id: string, path: string, isWanted: boolean }} Named */

/** Gives a function that names the tests of one run of a file, in the order of their definition. */
function namer() {
  /** @type {Map<string, number>} */
  const seen = new Map();
  /**
   * @param {string} file
   * @param {string[]} titles Those of its groups, then its own.
   * @returns {Named}
   */
  return (file, titles) => {
    const path = relative(file);
    const name = `${path}::${titles.join(" > ").replaceAll(plan.root, "<root>")}`.replace(/\p{Surrogate}/gu, "?");
    const count = (seen.get(name) ?? 0) + 1;
    seen.set(name, count);
    const id = count > 1 ? `${name} #${count}` : name;
    const patterns = writtenIn(path)?.titles;
    const isWritten = patterns?.length === 0 || patterns?.some((it) => it.test(titles[titles.length - 1]));
    return { id, path, isWanted: !narrows || chosen.has(id) || Boolean(isWritten) };
  };
}

/**
 * Whether a chosen test is a subtest of this one.
 * @param {Named} test
 */
function wantsSubtestOf(test) {
  const prefix = `${test.id.replace(/ #\d+$/, "")} > `;
  return Boolean(plan.tests?.some((id) => id.startsWith(prefix)));
}

module.exports = { wantsFile, namer, wantsSubtestOf };
