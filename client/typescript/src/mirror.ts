/**
 * A live local copy of a session.
 *
 * Invariant: whenever other code runs, `scenes` is the session as it was at `revision`.
 */

/// <reference lib="esnext.disposable" preserve="true" />

import type { Connection } from "./connection.js";
import { applyOperation, type Operation } from "./delta.js";
import { ScenedError } from "./error.js";
import { type Json, parseJson } from "./json.js";
import type { WatchEvent } from "./scene.js";
import { type FollowOptions, watch, type WatchUpdate } from "./watch.js";

export interface MirroredScene {
  readonly id: string;
  schema: string;
  version: number;
  /** Changed in place. Copy it before you change it, or give it to a library that does. */
  content: Json;
}

export interface MirrorEvent extends Omit<WatchEvent, "mode" | "payload" | "payloadJson"> {
  /** What was applied. A creation is one `add` at the path "", and a deletion has none. */
  operations: Operation[];
}

export type MirrorUpdate =
  | { type: "snapshot"; revision: number }
  | { type: "commit"; revision: number; events: MirrorEvent[] }
  | { type: "connection"; connected: boolean }
  | { type: "error"; error: Error };

const DELTAS = { view: "delta", stringAppends: true, promptProgress: true } as const;

export class Mirror implements Disposable {
  /** Resolves once the first snapshot is in, and rejects if the mirror ends before that. */
  readonly ready: Promise<void>;
  readonly #scenes = new Map<string, MirroredScene>();
  readonly #listeners = new Set<(update: MirrorUpdate) => void>();
  readonly #waiters = new Set<{ revision: number; resolve(): void; reject(error: Error): void }>();
  readonly #closer = new AbortController();
  #revision: number | undefined;
  #connected = false;
  #error: Error | undefined;

  /** Use `session.mirror()`. */
  constructor(connection: Connection, sessionId: string, options: FollowOptions) {
    this.ready = this.reach(0);
    // Those who listen for errors need not also catch them here.
    this.ready.catch(() => undefined);
    const { signal } = this.#closer;
    if (options.signal?.aborted) this.close();
    options.signal?.addEventListener("abort", () => this.close(), { signal });
    const deltas = { ...options, ...DELTAS, signal };
    void this.#follow(watch(connection, sessionId, deltas, (up) => this.#setConnected(up)));
  }

  /** The scenes by id, oldest first. It is always the same map. */
  get scenes(): ReadonlyMap<string, MirroredScene> {
    return this.#scenes;
  }

  get revision(): number {
    return this.#revision ?? 0;
  }

  get connected(): boolean {
    return this.#connected;
  }

  /** Why the mirror has ended, if it has. */
  get error(): Error | undefined {
    return this.#error;
  }

  /** Calls `listener` after each update. Returns a function that stops that. */
  subscribe(listener: (update: MirrorUpdate) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves once the copy holds this revision, such as that of a write just made. */
  reach(revision: number): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#revision !== undefined && this.#revision >= revision) resolve();
      else if (this.#error) reject(this.#error);
      else this.#waiters.add({ revision, resolve, reject });
    });
  }

  /** Stops following. The copy stays as it is, and listeners hear no more. */
  close(): void {
    this.#listeners.clear();
    this.#end(new ScenedError("CANCELLED", "MIRROR_CLOSED", "the mirror was closed"));
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async #follow(updates: AsyncIterable<WatchUpdate>): Promise<void> {
    try {
      for await (const update of updates) {
        if (this.#error) return;
        this.#apply(update);
        for (const waiter of this.#waiters) {
          if (waiter.revision > update.revision) continue;
          this.#waiters.delete(waiter);
          waiter.resolve();
        }
      }
    } catch (error) {
      this.#end(error as Error);
    }
  }

  #apply(update: WatchUpdate): void {
    const { revision } = update;
    let news: MirrorUpdate | undefined;
    if (update.type === "snapshot") {
      this.#scenes.clear();
      for (const { id, schema, version, content } of update.scenes) {
        this.#scenes.set(id, { id, schema, version, content });
      }
      news = { type: "snapshot", revision };
    } else if (update.type === "commit") {
      const events = update.events.map((event) => this.#applyEvent(event));
      news = { type: "commit", revision, events };
    }
    this.#revision = revision;
    if (news) this.#emit(news);
  }

  #applyEvent(event: WatchEvent): MirrorEvent {
    const { type, sceneId, schema, version, agentId, timestamp, origin, payload } = event;
    // Listeners get values of their own, since later operations change those in the copy.
    const own = this.#listeners.size > 0 ? parseJson(event.payloadJson) : payload;
    let operations: Operation[] = [];
    if (type === "scene.created") {
      this.#scenes.set(sceneId, { id: sceneId, schema, version, content: payload });
      operations = [{ op: "add", path: "", value: own }];
    } else if (type === "scene.patched") {
      const scene = this.#scenes.get(sceneId) as MirroredScene;
      for (const operation of payload as Operation[]) applyOperation(scene, operation);
      scene.schema = schema;
      scene.version = version;
      operations = own as Operation[];
    } else {
      this.#scenes.delete(sceneId);
    }
    return { type, sceneId, schema, version, agentId, timestamp, origin, operations };
  }

  #setConnected(connected: boolean): void {
    if (connected === this.#connected || this.#error) return;
    this.#connected = connected;
    this.#emit({ type: "connection", connected });
  }

  #end(error: Error): void {
    if (this.#error) return;
    this.#setConnected(false);
    this.#error = error;
    this.#closer.abort();
    for (const waiter of this.#waiters) waiter.reject(error);
    this.#waiters.clear();
    this.#emit({ type: "error", error });
  }

  #emit(update: MirrorUpdate): void {
    for (const listener of [...this.#listeners]) {
      try {
        if (this.#listeners.has(listener)) listener(update);
      } catch (error) {
        // As with an EventTarget: it is reported as uncaught, and the others still hear.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}
