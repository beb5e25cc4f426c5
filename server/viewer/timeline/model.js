// An index of a timeline's clips by track and time. A change costs what it touches, and a look at a
// span of time costs what lies in it.

/** @import { Touch } from "../history/touches.js" */
/** @import { Clip, Timeline } from "./content.js" */

/** @typedef {{id: string, clip: Clip, lane: Lane, start: number, end: number}} Entry */

/**
 * The first index that passes a test which all later ones pass too.
 * @param {number} length
 * @param {(index: number) => boolean} passes
 */
export function firstThat(length, passes) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @param {Entry} a
 * @param {Entry} b
 */
const byStart = (a, b) => a.start - b.start || (a.id < b.id ? -1 : Number(a.id > b.id));

/** The clips of one track. */
export class Lane {
  /** @type {Entry[]} In order of start. */
  entries = [];
  /** @type {number[]} The latest end up to each entry, as far as it has been worked out. */
  #reach = [];

  get end() {
    for (let index = this.#reach.length; index < this.entries.length; index++) {
      this.#reach.push(Math.max(this.#reach[index - 1] ?? 0, this.entries[index].end));
    }
    return this.#reach.at(-1) ?? 0;
  }

  /** @param {Entry} entry Where it is, or belongs. */
  indexOf(entry) {
    return firstThat(this.entries.length, (index) => byStart(this.entries[index], entry) >= 0);
  }

  /** @param {Entry} entry */
  add(entry) {
    this.entries.splice(this.#forgetFrom(this.indexOf(entry)), 0, entry);
  }

  /** @param {Entry} entry */
  remove(entry) {
    this.entries.splice(this.#forgetFrom(this.indexOf(entry)), 1);
  }

  /** @param {number} index */
  #forgetFrom(index) {
    this.#reach.length = Math.min(this.#reach.length, index);
    return index;
  }

  /**
   * The clips that overlap a span of time.
   * @param {number} from
   * @param {number} to
   */
  during(from, to) {
    if (this.end < from) return [];
    const first = firstThat(this.entries.length, (index) => this.#reach[index] >= from);
    const last = firstThat(this.entries.length, (index) => this.entries[index].start > to);
    return this.entries.slice(first, last).filter((entry) => entry.end >= from);
  }
}

export class Model {
  /** @type {Map<string, Entry>} */
  clips = new Map();
  /** @type {Map<string, Lane>} */
  #lanes = new Map();
  /** @type {Timeline["markers"][string][]} In order of time. */
  markers = [];
  /** @type {number | undefined} */
  #end;

  /** @param {Timeline} content */
  constructor(content) {
    this.content = content;
    const entries = Object.keys(content.clips).map((id) => this.#enter(id));
    for (const entry of entries) entry.lane.entries.push(entry);
    for (const lane of this.#lanes.values()) lane.entries.sort(byStart);
    this.#sortMarkers();
  }

  /** The end of the last clip, or the last marker. */
  get end() {
    this.#end ??= [...this.#lanes.values()].reduce(
      (end, lane) => Math.max(end, lane.end),
      this.markers.at(-1)?.time ?? 0,
    );
    return this.#end;
  }

  /** @param {string} trackId */
  lane(trackId) {
    const lane = this.#lanes.get(trackId) ?? new Lane();
    this.#lanes.set(trackId, lane);
    return lane;
  }

  /**
   * The model of the content after changes that were made in place: this one, if it can follow.
   * @param {Timeline} content
   * @param {Touch[]} touches
   */
  after(content, touches) {
    const wholesale = (/** @type {Touch} */ { path }) =>
      path.length === 0 || (path.length === 1 && path[0] === "clips");
    if (content !== this.content || touches.some(wholesale)) return new Model(content);
    for (const id of touchedClips(touches)) {
      const old = this.clips.get(id);
      old?.lane.remove(old);
      if (Object.hasOwn(content.clips, id)) {
        const entry = this.#enter(id);
        entry.lane.add(entry);
      } else {
        this.clips.delete(id);
      }
    }
    if (touches.some(({ path }) => path[0] === "markers")) this.#sortMarkers();
    this.#end = undefined;
    return this;
  }

  /** @param {string} id */
  #enter(id) {
    const clip = this.content.clips[id];
    const { start, duration, trackId } = clip;
    const entry = { id, clip, lane: this.lane(trackId), start, end: start + duration };
    this.clips.set(id, entry);
    return entry;
  }

  #sortMarkers() {
    this.markers = Object.values(this.content.markers).sort((a, b) => a.time - b.time);
  }
}

/** @param {Touch[]} touches */
export function touchedClips(touches) {
  return new Set(touches.flatMap(({ path }) => (path[0] === "clips" ? path.slice(1, 2) : [])));
}
