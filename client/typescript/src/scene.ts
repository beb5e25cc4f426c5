/** Scenes and their events as callers see them, with each handle folded in. */

import type { Json } from "./json.js";
import { type Plain, plain, type With } from "./plain.js";
import type * as pb from "./proto.js";

/** Names a scene at one version. */
export type SceneHandle = Plain<pb.SceneHandle>;

/** A scene after a write, and the commit that holds the write. */
export type Written = SceneHandle & { revision: number };

/** One change in a scene's history. */
export type SceneEvent = With<Plain<pb.SceneEvent>, "timestamp">;

/** A scene as it was read. Its content is not checked against `Content`. */
export interface Scene<Content = Json> extends SceneHandle {
  content: Content;
  /** The content as the server wrote it, with its key order. */
  contentJson: string;
  createdAt: Date;
  updatedAt: Date;
  /** The newest events, oldest first, if `historyLimit` asked for any. */
  history: SceneEvent[];
  /** The scene has older events than those in `history`. */
  historyTruncated: boolean;
  /** The revision that was read. */
  revision: number;
}

/** One change, as watchers see it. */
export interface WatchEvent extends Omit<Plain<pb.BusEvent>, "handle"> {
  type: "scene.created" | "scene.patched" | "scene.deleted";
  sceneId: string;
  schema: string;
  /** The scene's version after the event. */
  version: number;
  timestamp: Date;
}

export function toWritten(response: { handle?: pb.SceneHandle; revision: bigint }): Written {
  const { id, sessionId, schema, version } = response.handle as pb.SceneHandle;
  return { id, sessionId, schema, version: Number(version), revision: Number(response.revision) };
}

export function toScene<Content = Json>(scene: pb.Scene, revision: number): Scene<Content> {
  const { handle, ...rest } = plain(scene);
  return Object.assign(handle as SceneHandle, rest, { revision }) as Scene<Content>;
}

export function toWatchEvent(event: pb.BusEvent): WatchEvent {
  const { handle, ...rest } = plain(event);
  const { id: sceneId, schema, version } = handle as SceneHandle;
  return Object.assign(rest, { sceneId, schema, version }) as WatchEvent;
}
