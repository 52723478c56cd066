// A thrown value as plain facts.
"use strict";

const { stripVTControlCharacters } = require("node:util");
const { relative } = require("./plan.cjs");

const MAX_MESSAGE = 1500;
/** fast-check, and vitest 3's `expect.poll`, keep the real failure as the cause. */
const WRAPPER = /^(Property failed|Matcher did not succeed in time)/;
const FRAME = /^\s+at (?:async )?(?:(.*?) \()?((?:file:\/\/)?\/.*?)(?:\?.*)?:(\d+):\d+\)?$/;

/** @param {any} value */
function isError(value) {
  return typeof value?.message === "string" && typeof value.name === "string" && "stack" in value;
}

/** @param {any} error */
function typesOf(error) {
  const types = [error.name, error.constructor?.name, error.code, error.matcherResult && "JestAssertionError"];
  return [...new Set(types.filter((type) => typeof type === "string"))];
}

/**
 * What a matcher was given, which its message may cut short or leave out.
 * @param {any} error
 */
function compared(error) {
  const sides = error.matcherResult ?? error;
  if (!("actual" in sides)) return "";
  /** @param {unknown} value */
  const show = (value) => (isError(value) || Object(value) !== value ? String(value).slice(0, 200) : "…");
  const expected = "expected" in sides ? `\nExpected: ${show(sides.expected)}` : "";
  return `${expected}\nReceived: ${show(sides.actual)}`;
}

/** @param {string} stack */
function framesOf(stack) {
  const frames = stack.split("\n").flatMap((line) => {
    const [, name, file, number] = FRAME.exec(line) ?? [];
    return file ? [{ file: relative(file), line: Number(number), function: name ?? "" }] : [];
  });
  return frames.slice(0, 40).reverse();
}

/**
 * The outermost frame is the test's own file, with no line.
 * @param {any} error
 * @param {string} [path]
 * @returns {object}
 */
function describe(error, path) {
  const runner = "javascript";
  try {
    if (isError(error.cause) && WRAPPER.test(error.message)) return describe(error.cause, path);
    const message = stripVTControlCharacters(String(error.message || error.stack || error)).slice(0, MAX_MESSAGE);
    const frames = [{ file: path ?? "" }, ...framesOf(stripVTControlCharacters(String(error.stack)))];
    return { runner, types: typesOf(error), message: message + compared(error), frames };
  } catch {
    return { runner, message: "a value that is not an error was thrown" };
  }
}

module.exports = { describe };
