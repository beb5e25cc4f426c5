/**
 * A watch that outlives its connections.
 *
 * Invariant: the cursor moves only past what the caller has been given, so nothing is skipped or
 * repeated, and a snapshot is given whole or not at all.
 */

import { ConnectError } from "@connectrpc/connect";
import { type Abortable, type Connection, Retry } from "./connection.js";
import { counter, enumValue, type Name } from "./plain.js";
import * as pb from "./proto.js";
import { type Scene, toScene, toWatchEvent, type WatchEvent } from "./scene.js";

export interface FollowOptions extends Abortable {
  /** Only these scenes, which need not exist yet. By default, all. */
  sceneIds?: string[];
  /** For how long to try to reconnect. By default, without end. */
  retryMs?: number;
}

export interface WatchOptions extends FollowOptions {
  /** Start at the commit after this one, and not with a snapshot. */
  afterRevision?: number;
  /** What the payload of "scene.patched" holds. By default "patch". */
  view?: Name<typeof pb.WatchView>;
  /** In the "delta" view, text added to a string comes as an `append` operation. */
  stringAppends?: boolean;
  /** Hear promptly, as "progress", of commits to scenes other than `sceneIds`. */
  promptProgress?: boolean;
}

export type WatchUpdate =
  | { type: "snapshot"; revision: number; scenes: Scene[] }
  | { type: "commit"; revision: number; events: WatchEvent[] }
  | { type: "progress"; revision: number };

/** The server speaks every 30 s, so a connection that is silent for five such ticks is dead. */
const TICK_MS = 15_000;
const SILENT_TICKS = 5;

export async function* watch(
  connection: Connection,
  sessionId: string,
  { afterRevision, signal, retryMs = Infinity, ...wanted }: WatchOptions,
  onConnection?: (connected: boolean) => void,
): AsyncGenerator<WatchUpdate, void> {
  const request = { ...wanted, sessionId, view: enumValue(pb.WatchView, "view", wanted.view) };
  const retry = new Retry(connection, signal, retryMs);
  let cursor = counter(afterRevision);
  for (;;) {
    const { options, cancel } = retry.attempt();
    let ticks = 0;
    const watchdog = setInterval(() => {
      if (++ticks > SILENT_TICKS) cancel(new ConnectError("it fell silent"));
    }, TICK_MS);
    // Not in `finally`, which an abort does not reach unless the caller reads again.
    options.signal.addEventListener("abort", () => clearInterval(watchdog));
    const onHeader = (headers: Headers) => {
      options.onHeader?.(headers);
      onConnection?.(true);
    };
    let failure: unknown;
    try {
      const responses = connection.scenes.watchScenes(
        { ...request, afterRevision: cursor },
        { ...options, onHeader },
      );
      let scenes: Scene[] = [];
      for await (const { update } of responses) {
        if (update.case === undefined) continue;
        // Time that the caller takes is not the server's silence.
        ticks = -Infinity;
        const revision = Number(update.value.revision);
        if (update.case === "snapshot") {
          for (const scene of update.value.scenes) scenes.push(toScene(scene, revision));
        }
        if (update.case !== "snapshot" || !update.value.more) {
          signal?.throwIfAborted();
          retry.progressed();
          cursor = update.value.revision;
          yield update.case === "commit"
            ? { type: "commit", revision, events: update.value.events.map(toWatchEvent) }
            : update.case === "snapshot"
              ? { type: "snapshot", revision, scenes }
              : { type: "progress", revision };
          scenes = [];
        }
        ticks = 0;
      }
      failure = new ConnectError("the watch was ended");
    } catch (error) {
      failure = error;
    } finally {
      cancel();
    }
    onConnection?.(false);
    await retry.after(failure);
  }
}
