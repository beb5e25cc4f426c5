// What is known of one scene's history. It holds only the events that were lately shown or heard,
// so a history of any length costs the same.

import { coalesced, sleep } from "../pace.js";
import { parseJson } from "../scened.js";
import { RETRY_MS, client } from "../server.js";
import * as touched from "./touches.js";

/** @import { MirrorEvent } from "../scened.js" */
/** @import { SceneEvent } from "../../../client/typescript/src/proto.js" */

/**
 * @typedef {object} Change
 * @property {number} version
 * @property {"created" | "patched" | "deleted"} type
 * @property {string} agent
 * @property {Date} time
 * @property {string} [tool]
 * @property {touched.Touch[]} touches
 */

const KEPT = 500;
const OUT_OF_RANGE = 11;

/**
 * How to read a patch, by the number of its PatchMode. Any other mode touches everything.
 * @type {Record<number, ((patch: any) => touched.Touch[]) | undefined>}
 */
const READERS = {
  1: touched.touchedByShallowMerge,
  2: touched.touchedByMergePatch,
  3: touched.touchedByOperations,
  5: touched.touchedByAppend,
};

/**
 * @param {SceneEvent} event
 * @returns {Change}
 */
function fromJournal({ sequence, initial, deleted, agentId, timestamp, origin, mode, patchForm }) {
  return {
    version: Number(sequence),
    type: initial ? "created" : deleted ? "deleted" : "patched",
    agent: agentId,
    time: new Date(Number(timestamp?.seconds) * 1000),
    tool: origin?.tool,
    touches: READERS[mode]?.(parseJson(String(patchForm.value))) ?? touched.EVERYTHING,
  };
}

export class Log {
  /** The oldest version that can still be read. */
  oldest = 1;
  /** The oldest version whose event is kept. */
  firstEvent = 1;
  /** How many events to show at a time: few, once they have proved to be large. */
  pageSize = 40;
  /** @type {Map<number, Change>} */
  #changes = new Map();
  #wanted = { from: 1, to: 0 };
  #probed = false;
  #load = coalesced(() => this.#fetch());
  #scene;
  #changed;
  #signal;

  /**
   * @param {{sessionId: string, sceneId: string}} scene
   * @param {number} latest
   * @param {() => void} changed
   * @param {AbortSignal} signal
   */
  constructor(scene, latest, changed, signal) {
    this.latest = latest;
    this.#scene = scene;
    this.#changed = changed;
    this.#signal = signal;
  }

  /** @param {number} version */
  at(version) {
    return this.#changes.get(version);
  }

  /**
   * Notes an event from the watch.
   * @param {MirrorEvent} event
   */
  hear({ type, version, agentId, timestamp, origin, operations }) {
    this.latest = version;
    return this.#keep({
      version,
      type: /** @type {Change["type"]} */ (type.slice("scene.".length)),
      agent: agentId,
      time: timestamp,
      tool: origin?.tool,
      touches: touched.touchedByOperations(operations),
    });
  }

  /**
   * Fetches what is missing of these versions.
   * @param {number} from
   * @param {number} to
   */
  want(from, to) {
    this.#wanted = { from, to };
    void this.#load();
  }

  /** Finds out again where the history begins, as a compaction has moved that. */
  recheck() {
    this.#probed = false;
    void this.#load();
  }

  /** @param {Change} change */
  #keep(change) {
    this.#changes.set(change.version, change);
    for (const version of this.#changes.keys()) {
      if (this.#changes.size <= KEPT) break;
      if (version < this.#wanted.from || version > this.#wanted.to) this.#changes.delete(version);
    }
    return change;
  }

  async #fetch() {
    let { from, to } = this.#wanted;
    while (from <= to && (from < this.firstEvent || this.#changes.has(from))) from++;
    while (from <= to && this.#changes.has(to)) to--;
    if (this.#signal.aborted || (this.#probed && from > to)) return;
    try {
      if (!this.#probed) {
        await this.#findBeginning();
      } else {
        const events = await this.#page(from - 1, to - from + 1);
        if (Number(events?.[0]?.sequence) !== from) {
          this.#probed = false;
          // Only a compaction explains that. If another cause lasts, the server is not flooded.
          await sleep(RETRY_MS / 10);
        } else if (events && events.length <= to - from && !events[0].initial) {
          this.pageSize = 5;
        }
      }
    } catch {
      // The connection's sign shows that the server is away.
      await sleep(RETRY_MS);
    }
    this.#changed();
  }

  async #findBeginning() {
    const { latest } = this;
    // The first event holds the whole content, so it is fetched only to be shown. If the second is
    // kept, every version can be read.
    const whole = this.#wanted.from > 1 && (await this.#page(1, 1))?.length;
    if (!whole) {
      const first = (await this.#page(0, 1))?.[0];
      this.firstEvent = first ? Number(first.sequence) : latest + 1;
      this.oldest = first?.initial ? this.firstEvent : Math.max(1, this.firstEvent - 1);
    }
    this.#probed = true;
  }

  /**
   * @param {number} after
   * @param {number} pageSize
   * @returns {Promise<SceneEvent[] | undefined>} Undefined if they have been compacted away.
   */
  async #page(after, pageSize) {
    try {
      const request = { ...this.#scene, afterSequence: BigInt(after), pageSize };
      const { events } = await client.scenes.listSceneEvents(request, { signal: this.#signal });
      for (const event of events) this.#keep(fromJournal(event));
      return events;
    } catch (error) {
      if (Object(error).code === OUT_OF_RANGE) return undefined;
      throw error;
    }
  }
}
