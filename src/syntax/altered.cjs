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
  if (typeof value.then === "function")
    return depth ? value : value.then((/** @type {any} */ it) => altered(it, gently));
  if (value.$$typeof && value.props) {
    const element = { type: { value: gently ? value.type : "del" }, props: { value: { children: "~" } } };
    return Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(value), ...element });
  }
  if (ArrayBuffer.isView(value) && "map" in value) {
    const numbers = /** @type {any} */ (value);
    return numbers.constructor.from([...numbers, numbers[0] ?? 1]);
  }
  switch (Object.prototype.toString.call(value).slice(8, -1)) {
    case "Date":
      return new Date(value.getTime() + 400 * 864e5);
    case "RegExp":
      return /(?!)/;
    case "Set":
      return new Set([...(gently ? value : []), "~"]);
    case "Map":
      return new Map([...[...value].map(([key, item]) => /** @type {const} */ ([key, inner(item)])), ["~", 1]]);
    case "Error":
      return Object.assign(Object.create(value), { message: "~", code: "~" });
    case "Generator":
      return (function* () {
        for (const item of value) yield inner(item);
        yield 1;
      })();
    case "AsyncGenerator":
      return (async function* () {
        for await (const item of value) yield inner(item);
        yield 1;
      })();
    default: {
      const prototype = Object.getPrototypeOf(value);
      // An instance that keeps its state private can only be altered as it is read.
      if (!Object.keys(value).length && prototype && Object.getPrototypeOf(prototype)) {
        /** @param {any} member */
        const read = (member) => (typeof member === "function" ? altered(member.bind(value), gently) : inner(member));
        return depth
          ? value
          : new Proxy(value, { get: (_, key) => (key === "constructor" ? value[key] : read(value[key])) });
      }
      const fields = Object.entries(value).map(([key, item]) => [key, gently ? item : inner(item)]);
      if (gently || !fields.length) fields.push(["~", 1]);
      const descriptors = Object.getOwnPropertyDescriptors(Object.fromEntries(fields));
      return Object.create(prototype, descriptors);
    }
  }
}

module.exports = altered;
