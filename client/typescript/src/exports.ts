/** All that the package offers besides `connect`, the same in Node and in browsers. */

export type * from "./client.js";
export type { Abortable, ConnectOptions } from "./connection.js";
export type { Operation } from "./delta.js";
export { type Code, ScenedError } from "./error.js";
export { type Json, JsonText, parseJson, stringifyJson } from "./json.js";
export type * from "./mirror.js";
export type { PatchMode } from "./plain.js";
export type { ExportedFile, ExportOptions, Frame, RenderOptions } from "./render.js";
export type { Scene, SceneEvent, SceneHandle, WatchEvent, Written } from "./scene.js";
export type * from "./session.js";
export type * from "./stream.js";
export type { Delta, Deltas } from "./transcript.js";
export type { FollowOptions, WatchOptions, WatchUpdate } from "./watch.js";
