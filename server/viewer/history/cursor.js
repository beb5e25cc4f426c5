// Which version of a scene is being looked at: the latest, as it changes, or one in the past.

import { clamp, explain } from "../format.js";
import { coalesced } from "../pace.js";
import { codeOf } from "../server.js";
import { Log } from "./log.js";

/** @import { MirroredScene, MirrorEvent, Session } from "../scened.js" */
/** @import { Touch } from "./touches.js" */

export class Cursor {
  /** @type {number | undefined} Undefined while it follows the latest version. */
  pinned;
  /**
   * The last past version that was read. It shows until the next is in.
   * @type {{version: number, scene?: MirroredScene, problem?: string} | undefined}
   */
  past;
  /** @type {Touch[][]} */
  #unseen = [];
  #closer = new AbortController();
  #load = coalesced(() => this.#read());
  #session;
  #changed;

  /**
   * @param {Session} session
   * @param {{id: string, version: number}} scene
   * @param {() => void} changed
   */
  constructor(session, { id, version }, changed) {
    this.id = id;
    this.log = new Log(
      { sessionId: session.id, sceneId: id },
      version,
      changed,
      this.#closer.signal,
    );
    this.#session = session;
    this.#changed = changed;
  }

  get version() {
    return Math.max(this.pinned ?? this.log.latest, this.log.oldest);
  }

  /** @param {number | undefined} version */
  seek(version) {
    const { oldest, latest } = this.log;
    const kept = clamp(version ?? latest, oldest, latest);
    this.pinned = kept < latest ? kept : undefined;
    if (this.pinned === undefined) this.past = undefined;
    void this.#load();
    this.#changed();
  }

  /** @param {MirrorEvent} event */
  hear(event) {
    this.#unseen.push(this.log.hear(event).touches);
  }

  /** What the live content's events have touched since the last call. */
  takeUnseen() {
    return this.#unseen.splice(0).flat();
  }

  close() {
    this.#closer.abort();
  }

  async #read() {
    const version = this.pinned;
    if (version === undefined || (this.past?.version === version && this.past.scene)) return;
    /** @type {typeof this.past} */
    let past;
    try {
      past = {
        version,
        scene: await this.#session.get(this.id, { version, signal: this.#closer.signal }),
      };
    } catch (error) {
      if (codeOf(error) === "OUT_OF_RANGE") this.log.recheck();
      // A deletion has no content.
      past = { version, problem: codeOf(error) === "NOT_FOUND" ? undefined : explain(error) };
    }
    if (this.pinned !== undefined) this.past = past;
    this.#changed();
  }
}
