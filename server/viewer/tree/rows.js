// Lays a JSON value out as the rows that show. Their number follows what is open, not the value's
// size: a long list is folded into ranges, and a long string is cut.

import { brief, count, number } from "../format.js";

/** @import { Touch } from "../history/touches.js" */

/**
 * @typedef {object} Row
 * @property {string} key Its JSON Pointer, with a suffix for a range.
 * @property {string} [parent]
 * @property {number} depth
 * @property {string} [name]
 * @property {"key" | "index"} [nameKind]
 * @property {"string" | "number" | "keyword" | "summary"} kind
 * @property {string} text
 * @property {number} [fresh] How many characters at the end of a string were just appended.
 * @property {boolean} [open] Absent if there is nothing to open.
 * @property {"here" | "above" | "inside"} [change] Where the latest change is, seen from this row.
 * @property {string} [badge]
 */

/**
 * The latest change, as a tree of the paths that it touched.
 * @typedef {{below: Map<string, Marks>, badge: string, appended: number, removed: string[]}} Marks
 */

const RANGE = 100;
/** A closed row shows this many members, and this many characters of each. */
const [GLANCED, GLANCE] = [4, 24];
const SHORT_STRING = 1500;
/** Past this many rows, nothing more opens by itself, but for the way to a change. */
const ROW_BUDGET = 300;
const REVEAL_BUDGET = 1000;
const INSIDE = /** @type {const} */ ({ change: "inside", badge: "changed inside" });

/** @returns {Marks} */
const noMarks = () => ({ below: new Map(), badge: "", appended: 0, removed: [] });

/** @param {Touch[]} touches */
function marksOf(touches) {
  const root = noMarks();
  for (const { path, kind, length = 0 } of touches) {
    let marks = root;
    for (const key of kind === "remove" ? path.slice(0, -1) : path) {
      const next = marks.below.get(key) ?? noMarks();
      marks.below.set(key, next);
      marks = next;
    }
    if (kind === "remove") marks.removed.push(path.at(-1) ?? "");
    else if (kind === "append") marks.appended += length;
    else marks.badge = kind === "insert" ? "added" : "changed";
  }
  return root;
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
const isContainer = (value) => typeof value === "object" && value !== null;

/**
 * A value in a few characters.
 * @param {unknown} value
 */
function glance(value) {
  if (typeof value === "string") return `"${brief(value, GLANCE).replaceAll("\n", " ")}"`;
  if (isContainer(value)) return Array.isArray(value) ? "[…]" : "{…}";
  return String(value);
}

/** An object's or array's members, by position. */
class Members {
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

  /** Its summary says all, as for a row of a table. */
  get fitsOneLine() {
    const isShort = (/** @type {unknown} */ value) =>
      typeof value === "string" ? value.length <= GLANCE : !isContainer(value);
    return this.length <= GLANCED && Object.values(this.value).every(isShort);
  }

  /** @param {boolean} open A closed one shows its first members. */
  summary(open) {
    const [left, right] = this.keys ? "{}" : "[]";
    const size = count(this.length, this.keys ? "key" : "item");
    if (this.length === 0) return `${left}${right}`;
    if (open) return `${left}${size}${right}`;
    const first = Array.from({ length: Math.min(this.length, GLANCED) }, (_, index) => {
      const key = this.key(index);
      return `${this.keys ? `${brief(key, GLANCE)}: ` : ""}${glance(this.value[key])}`;
    });
    return `${left}${first.join(", ")}${this.length > GLANCED ? `, … ${size}` : ""}${right}`;
  }

  /**
   * Whether the latest change touched any member in a range.
   * @param {Marks | undefined} marks
   * @param {number} from
   * @param {number} to
   */
  touched(marks, from, to) {
    if (!marks) return false;
    if (this.keys) return this.keys.slice(from, to).some((key) => marks.below.has(key));
    const inRange = (/** @type {string} */ key) => Number(key) >= from && Number(key) < to;
    return to > this.length - marks.appended || [...marks.below.keys()].some(inRange);
  }
}

/** What is open. What has been on the screen stays as it was, so that nothing jumps. */
export class Folds {
  /** @type {Map<string, boolean>} */
  chosen = new Map();
  /** @type {Map<string, boolean>} */
  usual = new Map();
}

/**
 * @param {unknown} content
 * @param {Touch[]} touches The latest change.
 * @param {Folds} folds
 * @param {number} openDepth The levels that start open.
 */
export function layOut(content, touches, folds, openDepth) {
  /** @type {Row[]} */
  const rows = [];
  const before = folds.usual;
  folds.usual = new Map();
  let opened = [...before.values()].filter(Boolean).length;

  /**
   * @param {string} key
   * @param {boolean} inviting It should start open, if there is room.
   * @param {boolean} holdsChange
   */
  function isOpen(key, inviting, holdsChange) {
    const usual = before.get(key) ?? (inviting && Math.max(rows.length, opened) < ROW_BUDGET);
    if (usual && !before.has(key)) opened += 1;
    folds.usual.set(key, usual);
    return folds.chosen.get(key) ?? (usual || (holdsChange && rows.length < REVEAL_BUDGET));
  }

  /**
   * @param {Omit<Row, "kind" | "text">} row
   * @param {unknown} value
   * @param {Marks | undefined} marks
   */
  function addValue(row, value, marks) {
    if (marks?.badge) row = { ...row, change: "here", badge: marks.badge };
    if (isContainer(value)) return addContainer(row, new Members(value), marks);
    if (marks?.appended) row = { ...row, change: "here", badge: "appended" };
    if (typeof value === "string") return addString(row, value, marks?.appended);
    const kind = value === null || typeof value === "boolean" ? "keyword" : "number";
    rows.push({ ...row, kind, text: String(value) });
  }

  /**
   * @param {Omit<Row, "kind" | "text">} row
   * @param {string} value
   * @param {number | undefined} fresh
   */
  function addString(row, value, fresh) {
    const open = value.length > SHORT_STRING ? (folds.chosen.get(row.key) ?? false) : undefined;
    if (open !== false) return void rows.push({ ...row, kind: "string", text: value, fresh, open });
    const [head, tail] = [value.slice(0, SHORT_STRING / 3), value.slice((-2 * SHORT_STRING) / 3)];
    const text = `${head} […${count(value.length - SHORT_STRING, "character")}…] ${tail}`;
    rows.push({ ...row, kind: "string", text, fresh: Math.min(fresh ?? 0, tail.length), open });
  }

  /**
   * @param {Omit<Row, "kind" | "text">} row
   * @param {Members} members
   * @param {Marks | undefined} marks
   */
  function addContainer(row, members, marks) {
    const inviting = row.depth === 0 || (row.depth < openDepth && !members.fitsOneLine);
    const open = members.length > 0 ? isOpen(row.key, inviting, Boolean(marks)) : undefined;
    /** @type {Row} */
    const shown = { ...row, kind: "summary", text: members.summary(Boolean(open)), open };
    if (marks?.removed.length) {
      const names = brief(marks.removed.slice(0, 20).join(", "), 60);
      rows.push({
        ...shown,
        change: "here",
        badge: `removed ${members.keys ? "" : "item "}${names}`,
      });
    } else {
      rows.push(marks && !open && !row.change ? { ...shown, ...INSIDE } : shown);
    }
    if (open) addMembers(shown, row.key, members, marks, 0, members.length);
  }

  /**
   * @param {Row} parent
   * @param {string} pointer The container's.
   * @param {Members} members
   * @param {Marks | undefined} marks
   * @param {number} from
   * @param {number} to
   */
  function addMembers(parent, pointer, members, marks, from, to) {
    let span = 1;
    while (span * RANGE < to - from) span *= RANGE;
    const within = parent.change === "here" || parent.change === "above";
    /** @type {Pick<Row, "parent" | "depth" | "change">} */
    const place = {
      parent: parent.key,
      depth: parent.depth + 1,
      change: within ? "above" : undefined,
    };

    for (let index = from; index < to; index += span) {
      if (span === 1) {
        const name = members.key(index);
        const key = `${pointer}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
        const nameKind = members.keys ? "key" : "index";
        const row = { ...place, key, name: brief(name, SHORT_STRING) || '""' };
        if (marks && !members.keys && index >= members.length - marks.appended) {
          addValue(
            { ...row, nameKind, change: "here", badge: "added" },
            members.value[name],
            undefined,
          );
        } else {
          addValue({ ...row, nameKind }, members.value[name], marks?.below.get(name));
        }
        continue;
      }
      const end = Math.min(index + span, to);
      // No pointer has a "~" before an "r".
      const key = `${pointer}~r${index}+${span}`;
      const touched = members.touched(marks, index, end);
      const open = isOpen(key, false, touched);
      const label = (/** @type {number} */ at) =>
        members.keys ? brief(members.key(at), GLANCE) : number(at);
      const text = `${label(index)} … ${label(end - 1)}`;
      /** @type {Row} */
      const range = { ...place, key, kind: "summary", text, open };
      rows.push(touched && !open ? { ...range, ...INSIDE } : range);
      if (open) addMembers(range, pointer, members, marks, index, end);
    }
  }

  const marks = touches.length > 0 ? marksOf(touches) : undefined;
  addValue({ key: "", depth: 0 }, content, marks);
  return rows;
}
