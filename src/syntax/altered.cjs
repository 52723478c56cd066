/**
 * Gives another value of the same type and truth, so that only a test of the value itself can tell.
 * @param {any} value
 * @param {boolean} gently
 * @returns {any}
 */
function altered(value, gently, depth = 0) {
  /** @param {any} item */
  const inner = (item) => (depth < 3 && item != null ? altered(item, gently, depth + 1) : item);
  if (value == null) return 1;
  switch (typeof value) {
    case "boolean":
      return !value;
    case "string":
      return gently ? `${value}~` : "~".repeat((value.length % 2) + 2);
    case "number":
      return Number.isFinite(value) ? value + (gently ? 1 : Math.abs(value) + 3) : 1;
    case "bigint":
      return value + BigInt(1);
    case "function":
      return depth ? value : new Proxy(value, { apply: (f, self, args) => altered(f.apply(self, args), gently) });
    case "symbol":
      return Symbol("~");
  }
  if (Array.isArray(value)) {
    const items = gently ? value : value.map(inner);
    return [...items, items.length ? items[items.length - 1] : 1];
  }
  if (typeof value.then === "function") return depth ? value : value.then((/** @type {any} */ it) => altered(it, gently));
  switch (Object.prototype.toString.call(value).slice(8, -1)) {
    case "Date":
      return new Date(value.getTime() + 400 * 864e5);
    case "RegExp":
      return /(?!)/;
    case "Set":
      return new Set([...(gently ? value : []), "~"]);
    case "Map":
      return new Map([...[...value].map(([key, item]) => /** @type {const} */ ([key, inner(item)])), ["~", 1]]);
    case "Object": {
      const fields = Object.entries(value).map(([key, item]) => [key, gently ? item : inner(item)]);
      if (gently || !fields.length) fields.push(["~", 1]);
      const descriptors = Object.getOwnPropertyDescriptors(Object.fromEntries(fields));
      return Object.create(Object.getPrototypeOf(value), descriptors);
    }
  }
  return depth ? value : undefined;
}

module.exports = altered;
