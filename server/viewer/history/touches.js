// Which paths a patch touched, in any of the patch modes.

/**
 * @typedef {object} Touch
 * @property {string[]} path
 * @property {"set" | "insert" | "remove" | "append"} kind
 * @property {number} [length] How many items or characters were appended.
 */

/** @typedef {{op: string, path: string, from?: string, value?: unknown}} Operation */

/** @param {string} pointer */
const pathOf = (pointer) =>
  pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * @param {string} pointer
 * @param {unknown} added
 * @returns {Touch}
 */
const appended = (pointer, added) => ({
  path: pathOf(pointer),
  kind: "append",
  length: /** @type {string | unknown[]} */ (added).length,
});

/**
 * @param {string[]} path
 * @returns {Touch}
 */
function addedAt(path) {
  const last = path.at(-1) ?? "";
  if (last === "-") return { path: path.slice(0, -1), kind: "append", length: 1 };
  return { path, kind: /^\d+$/.test(last) ? "insert" : "set" };
}

/** @type {Touch[]} */
export const EVERYTHING = [{ path: [], kind: "set" }];

/**
 * @param {readonly Operation[]} operations RFC 6902, and "append" for strings.
 * @returns {Touch[]}
 */
export function touchedByOperations(operations) {
  return operations.flatMap(({ op, path: pointer, from = "", value }) => {
    if (op === "test") return [];
    if (op === "append") return [appended(pointer, value)];
    const path = pathOf(pointer);
    if (op === "remove") return [{ path, kind: "remove" }];
    /** @type {Touch} */
    const target = op === "replace" ? { path, kind: "set" } : addedAt(path);
    return op === "move" ? [{ path: pathOf(from), kind: "remove" }, target] : [target];
  });
}

/**
 * @param {unknown} patch
 * @returns {Touch[]}
 */
export function touchedByAppend(patch) {
  return Object.entries(patch ?? {}).map(([pointer, added]) => appended(pointer, added));
}

/**
 * @param {unknown} patch
 * @returns {Touch[]}
 */
export function touchedByShallowMerge(patch) {
  if (!isObject(patch)) return EVERYTHING;
  return Object.keys(patch).map((key) => ({ path: [key], kind: "set" }));
}

/**
 * @param {unknown} patch
 * @param {string[]} path
 * @returns {Touch[]}
 */
export function touchedByMergePatch(patch, path = []) {
  if (!isObject(patch)) return [{ path, kind: patch === null && path.length ? "remove" : "set" }];
  return Object.entries(patch).flatMap(([key, value]) =>
    touchedByMergePatch(value, [...path, key]),
  );
}
