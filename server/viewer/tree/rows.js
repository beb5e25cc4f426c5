// Lays a JSON value out as the rows that show. Their number follows what is open, not the value's
// size: a long list is folded into ranges, and a long string is cut.

import { brief } from "../format.js";
import { Members, glance, isContainer, isLong, stringRuns } from "./values.js";

/** @import { Touch } from "../history/touches.js" */
/** @import { Run } from "./values.js" */

/**
 * @typedef {object} Row
 * @property {string} key Its JSON Pointer, with a suffix for a range.
 * @property {string} [parent]
 * @property {number} depth
 * @property {string} [name]
 * @property {boolean} [indexed] Its name is a position in an array.
 * @property {Run[]} runs
 * @property {boolean} [open] Absent if there is nothing to open.
 * @property {"here" | "above" | "inside"} [change] Where the latest change is, seen from this row.
 * @property {string} [badge]
 */

/**
 * The latest change, as a tree of the paths that it touched.
 * @typedef {{below: Map<string, Marks>, badge: string, appended: number, removed: string[]}} Marks
 */

const RANGE = 100;
const LONGEST_NAME = 500;
/** Past this many rows, nothing more opens by itself, but for the way to a change. */
const ROW_BUDGET = 300;
const REVEAL_BUDGET = 1000;
const ADDED = /** @type {const} */ ({ change: "here", badge: "added" });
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
 * Whether the latest change touched any member in a range.
 * @param {Marks | undefined} marks
 * @param {Members} members
 * @param {number} from
 * @param {number} to
 */
function touchesRange(marks, { keys, length }, from, to) {
  if (!marks) return false;
  if (keys) return keys.slice(from, to).some((key) => marks.below.has(key));
  const inRange = (/** @type {string} */ key) => Number(key) >= from && Number(key) < to;
  return to > length - marks.appended || [...marks.below.keys()].some(inRange);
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
   * Whether a row starts open: decided when it first invites that, by the room that is left.
   * @param {string} key
   * @param {boolean} inviting
   */
  function startsOpen(key, inviting) {
    if (!inviting && !before.has(key)) return false;
    const open = before.get(key) ?? Math.max(rows.length, opened) < ROW_BUDGET;
    if (open && !before.has(key)) opened += 1;
    folds.usual.set(key, open);
    return open;
  }

  /**
   * @param {string} key
   * @param {boolean} inviting
   * @param {boolean} holdsChange
   */
  function isOpen(key, inviting, holdsChange) {
    const usual = startsOpen(key, inviting);
    return folds.chosen.get(key) ?? (usual || (holdsChange && rows.length < REVEAL_BUDGET));
  }

  /**
   * @param {Omit<Row, "runs">} row
   * @param {unknown} value
   * @param {Marks} [marks]
   */
  function addValue(row, value, marks) {
    if (marks?.badge) row = { ...row, change: "here", badge: marks.badge };
    if (isContainer(value)) return addContainer(row, new Members(value), marks);
    if (typeof value !== "string") return void rows.push({ ...row, runs: [glance(value)] });
    if (marks?.appended) row = { ...row, change: "here", badge: "appended" };
    const open = isLong(value) ? isOpen(row.key, false, false) : undefined;
    rows.push({ ...row, open, runs: stringRuns(value, open !== false, marks?.appended ?? 0) });
  }

  /**
   * @param {Omit<Row, "runs">} row
   * @param {Members} members
   * @param {Marks | undefined} marks
   */
  function addContainer(row, members, marks) {
    const inviting = row.depth === 0 || (row.depth < openDepth && !members.fitsOneLine);
    const holdsChange = Boolean(marks?.below.size || marks?.appended);
    const open = members.length > 0 ? isOpen(row.key, inviting, holdsChange) : undefined;
    const shown = { ...row, runs: members.summary(Boolean(open)), open };
    if (marks?.removed.length) {
      const names = brief(marks.removed.slice(0, 20).join(", "), 60);
      const badge = `removed ${members.keys ? "" : "item "}${names}`;
      rows.push({ ...shown, change: "here", badge });
    } else {
      rows.push(holdsChange && !open && !row.change ? { ...shown, ...INSIDE } : shown);
    }
    if (open) addMembers(shown, { pointer: row.key, members, marks }, 0, members.length);
  }

  /**
   * Adds the members from one position to another: a row each, or else a row for each range.
   * @param {Row} parent
   * @param {{pointer: string, members: Members, marks: Marks | undefined}} container
   * @param {number} from
   * @param {number} to
   */
  function addMembers(parent, container, from, to) {
    const { pointer, members, marks } = container;
    const within = parent.change === "here" || parent.change === "above";
    /** @type {Pick<Row, "parent" | "depth" | "change">} */
    const place = {
      parent: parent.key,
      depth: parent.depth + 1,
      change: within ? "above" : undefined,
    };
    let span = 1;
    while (span * RANGE < to - from) span *= RANGE;

    for (let index = from; index < to; index += span) {
      if (span === 1) {
        const name = members.key(index);
        const key = `${pointer}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
        const row = {
          ...place,
          key,
          name: brief(name, LONGEST_NAME) || '""',
          indexed: !members.keys,
        };
        const appended = row.indexed && index >= members.length - (marks?.appended ?? 0);
        addValue(
          appended ? { ...row, ...ADDED } : row,
          members.value[name],
          marks?.below.get(name),
        );
        continue;
      }
      const end = Math.min(index + span, to);
      // No pointer has a "~" before an "r".
      const key = `${pointer}~r${index}+${span}`;
      const touched = touchesRange(marks, members, index, end);
      const open = isOpen(key, false, touched);
      const label = `${members.shortKey(index)} … ${members.shortKey(end - 1)}`;
      /** @type {Row} */
      const range = { ...place, key, runs: [["summary", label]], open };
      rows.push(touched && !open ? { ...range, ...INSIDE } : range);
      if (open) addMembers(range, container, index, end);
    }
  }

  const marks = touches.length > 0 ? marksOf(touches) : undefined;
  addValue({ key: "", depth: 0 }, content, marks);
  return rows;
}
