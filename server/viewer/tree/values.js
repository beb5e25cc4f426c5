// JSON values in short: as runs of text, each of a kind that has its colour.

import { brief, count, number } from "../format.js";

/** @typedef {[kind: "string" | "number" | "keyword" | "summary" | "fresh", text: string]} Run */

/** A closed row shows this many members, and this many characters of each. */
const [GLANCED, GLANCE] = [4, 24];
/** A longer string is closed to its start and its end. */
const [HEAD, TAIL] = [500, 1000];

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export const isContainer = (value) => typeof value === "object" && value !== null;

/** @param {string} text */
export const isLong = (text) => text.length > HEAD + TAIL;

/**
 * A value in a few characters, which is all of any but a string or a container.
 * @param {unknown} value
 * @returns {Run}
 */
export function glance(value) {
  if (typeof value === "string")
    return ["string", `"${brief(value, GLANCE).replaceAll("\n", " ")}"`];
  if (isContainer(value)) return ["summary", Array.isArray(value) ? "[…]" : "{…}"];
  return [value === null || typeof value === "boolean" ? "keyword" : "number", String(value)];
}

/**
 * @param {string} text
 * @param {boolean} whole
 * @param {number} fresh How many characters at its end were just appended.
 * @returns {Run[]}
 */
export function stringRuns(text, whole, fresh) {
  const end = whole ? text : text.slice(-TAIL);
  const cut = Math.max(0, end.length - fresh);
  const skipped = ` … ${count(text.length - HEAD - TAIL, "character")} … `;
  /** @type {Run[]} */
  const start = whole
    ? []
    : [
        ["string", `"${text.slice(0, HEAD)}`],
        ["summary", skipped],
      ];
  return [
    ...start,
    ["string", `${whole ? '"' : ""}${end.slice(0, cut)}`],
    ["fresh", end.slice(cut)],
    ["string", '"'],
  ];
}

/** An object's or array's members, by position. */
export class Members {
  /** @param {Record<string, unknown>} value */
  constructor(value) {
    this.value = value;
    this.keys = Array.isArray(value) ? undefined : Object.keys(value);
    this.length = this.keys?.length ?? Number(value.length);
  }

  /** @param {number} index */
  key(index) {
    return this.keys?.[index] ?? String(index);
  }

  /** @param {number} index */
  shortKey(index) {
    return this.keys ? brief(this.keys[index], GLANCE) : number(index);
  }

  /** Its closed row says all, as for a row of a table. */
  get fitsOneLine() {
    const isShort = (/** @type {unknown} */ value) =>
      typeof value === "string" ? value.length <= GLANCE : !isContainer(value);
    return this.length <= GLANCED && Object.values(this.value).every(isShort);
  }

  /**
   * @param {boolean} open A closed one shows its first members.
   * @returns {Run[]}
   */
  summary(open) {
    const [left, right] = this.keys ? "{}" : "[]";
    const size = count(this.length, this.keys ? "key" : "item");
    if (open) return [["summary", `${left}${size}${right}`]];
    /** @type {Run[]} */
    const runs = [["summary", left]];
    for (let index = 0; index < Math.min(this.length, GLANCED); index++) {
      const name = this.keys ? `${this.shortKey(index)}: ` : "";
      runs.push(["summary", `${index ? ", " : ""}${name}`], glance(this.value[this.key(index)]));
    }
    return [...runs, ["summary", `${this.length > GLANCED ? `, … ${size}` : ""}${right}`]];
  }
}
