// Keeps a mirror of one session for as long as it is open, whatever ends a watch.

import { askForCredential } from "./credential.js";
import { explain } from "./format.js";
import { RETRY_MS, codeOf, showConnection } from "./server.js";

/** @import { Mirror, MirroredScene, MirrorUpdate, Session } from "./scened.js" */

/** Asking again would get the same answer. */
const FINAL = ["INVALID_ARGUMENT", "PERMISSION_DENIED", "UNAUTHENTICATED"];
/** A browser gives one server six HTTP/1 connections, so a hidden tab gives its own back. */
const HIDDEN_MS = 5000;

export class Follower {
  /** @type {ReadonlyMap<string, MirroredScene> | undefined} Undefined until the first snapshot. */
  scenes;
  /** Why the session cannot be followed, if it cannot. */
  problem = "";
  /** @type {Mirror | undefined} */
  #mirror;
  #timer = 0;
  #session;
  #listener;

  /**
   * @param {Session} session
   * @param {(update: MirrorUpdate) => void} listener
   * @param {AbortSignal} signal
   */
  constructor(session, listener, signal) {
    this.#session = session;
    this.#listener = listener;
    signal.addEventListener("abort", () => this.#stop());
    document.addEventListener("visibilitychange", () => this.#keepUp(), { signal });
    showConnection("connecting");
    this.#keepUp();
  }

  #keepUp() {
    clearTimeout(this.#timer);
    if (document.hidden) {
      this.#timer = setTimeout(() => this.#stop(), HIDDEN_MS);
    } else if (!this.#mirror) {
      this.#mirror = this.#session.mirror();
      this.#mirror.subscribe((update) => this.#hear(update));
    }
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#mirror?.close();
    this.#mirror = undefined;
  }

  /** @param {MirrorUpdate} update */
  #hear(update) {
    if (update.type === "snapshot") {
      this.scenes = this.#mirror?.scenes;
      this.problem = "";
    } else if (update.type === "connection") {
      showConnection(update.connected ? "live" : "reconnecting");
    } else if (update.type === "error") {
      this.#recover(update.error);
    }
    this.#listener(update);
  }

  /** @param {Error} error */
  #recover(error) {
    this.#stop();
    const code = codeOf(error) ?? "";
    // A deleted session can be watched again at once, as an empty one.
    if (code === "NOT_FOUND") return this.#keepUp();
    this.problem = explain(error);
    if (code === "UNAUTHENTICATED") askForCredential(this.problem);
    if (FINAL.includes(code)) return showConnection("stopped");
    showConnection("reconnecting");
    this.#timer = setTimeout(() => this.#keepUp(), RETRY_MS);
  }
}
