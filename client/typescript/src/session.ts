/**
 * The calls on one session, with native values in and out.
 *
 * Invariant: every write carries a `request_id`, so trying it again is safe.
 */

import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Abortable, Connection } from "./connection.js";
import { ScenedError } from "./error.js";
import { uniqueId } from "./id.js";
import { type Json, stringifyJson } from "./json.js";
import { Mirror } from "./mirror.js";
import { counter, enumValue, type PatchMode, type Plain, plain, type With } from "./plain.js";
import * as pb from "./proto.js";
import type { ExportedFile, ExportOptions, Frame, RenderOptions } from "./render.js";
import { exportTimeline, renderFrame } from "./render.js";
import type { Scene, SceneEvent, SceneHandle, Written } from "./scene.js";
import { toScene, toWritten } from "./scene.js";
import { Run } from "./stream.js";
import type { Deltas } from "./transcript.js";
import { type FollowOptions, watch, type WatchOptions, type WatchUpdate } from "./watch.js";

export interface WriteOptions extends Abortable {
  /** Made up by default. Give your own to make a repeat safe after your program restarts. */
  requestId?: string;
}

export interface Expecting {
  /** Refuse unless the scene is at exactly this version. */
  expectedVersion?: number;
}

export interface Patching extends Expecting {
  /** By default the schema's patcher, which is "shallow_merge" unless the server says otherwise. */
  mode?: PatchMode;
  /** Refuse only if another agent has, since this version, touched a path that this touches. */
  baseVersion?: number;
}

export type Change =
  | { create: { schema?: string; content?: unknown; sceneId?: string } }
  | { patch: { sceneId: string; patch: unknown } & Patching }
  | { delete: { sceneId: string } & Expecting };

export interface ToolOptions extends Abortable {
  /** The active composition. By default "comp-1", which is made on first use. */
  compositionId?: string;
  /** The time in seconds that tools use where their arguments give none. */
  playhead?: number;
  /** If not empty, no other tool may be called. */
  allowedTools?: string[];
  /** The undo step to add to. By default, a new one. */
  stepId?: string;
}

export interface StreamOptions extends ToolOptions {
  /** Made up by default. Give your own to resume after your program restarts. */
  streamId?: string;
  /** Also give "chat" events: the prose as it arrives, and each block as one line. */
  echoChat?: boolean;
}

export interface UndoOptions extends WriteOptions {
  /** By default this agent's latest, or anyone's if the session has no agent. */
  stepId?: string;
  /** Go ahead even if that loses later edits to what the step did. */
  force?: boolean;
}

export type RunResult = With<Plain<pb.RunEditorStreamResponse>, "summary">;

export type ToolAnswer<Result = Json> = Omit<Plain<pb.CallToolResponse>, "result"> & {
  result: Result;
};

/** One agent's handle on one session. It holds no state, and making one costs no call. */
export class Session {
  readonly #connection: Connection;

  /** Use `client.session()`. */
  constructor(
    connection: Connection,
    readonly id: string,
    /** The name that history and watchers show for its writes. */
    readonly agent: string,
  ) {
    this.#connection = connection;
  }

  /** Creates a scene, under an id that the server makes up unless `sceneId` gives one. */
  async create(
    schema: string,
    content: unknown,
    options: WriteOptions & { sceneId?: string } = {},
  ): Promise<Written> {
    const request = creation(schema, content, options.sceneId);
    return toWritten(await this.#write(this.#scenes.createScene, request, options));
  }

  async patch(
    sceneId: string,
    patch: unknown,
    options: WriteOptions & Patching = {},
  ): Promise<Written> {
    const request = patching(sceneId, patch, options);
    return toWritten(await this.#write(this.#scenes.patchScene, request, options));
  }

  /** Reads a scene as it is, or as it was at `version`, with up to `historyLimit` (0) events. */
  async get<Content = Json>(
    sceneId: string,
    options: Abortable & { version?: number; historyLimit?: number } = {},
  ): Promise<Scene<Content>> {
    const { version, historyLimit = 0 } = options;
    const request = { sessionId: this.id, sceneId, version: counter(version), historyLimit };
    const response = await this.#connection.call(this.#scenes.getScene, request, options);
    return toScene(response.scene as pb.Scene, Number(response.revision));
  }

  /** All scenes, or those of one `schema`, as of one revision, oldest first. */
  async list(
    options: Abortable & { schema?: string; revision?: number } = {},
  ): Promise<SceneHandle[]> {
    const { schema, revision } = options;
    const request = { sessionId: this.id, schema, revision: counter(revision) };
    const pages = await this.#connection.pages(this.#scenes.listScenes, request, options);
    return pages.flatMap((page) => page.handles.map(plain));
  }

  /** Deletes a scene. Its history stays, so `revert` can bring it back. */
  async delete(
    sceneId: string,
    options: WriteOptions & Expecting = {},
  ): Promise<Plain<pb.DeleteSceneResponse>> {
    return plain(await this.#write(this.#scenes.deleteScene, deletion(sceneId, options), options));
  }

  /** Makes several changes in one commit, all or nothing. */
  async apply(
    changes: Change[],
    options: WriteOptions = {},
  ): Promise<Plain<pb.ApplyChangesResponse>> {
    const request = { changes: changes.map(toChange) };
    return plain(await this.#write(this.#scenes.applyChanges, request, options));
  }

  /** All of a scene's events that are kept, or those `after` a version, oldest first. */
  async history(
    sceneId: string,
    options: Abortable & { after?: number } = {},
  ): Promise<SceneEvent[]> {
    const request = { sessionId: this.id, sceneId, afterSequence: counter(options.after) };
    const pages = await this.#connection.pages(this.#scenes.listSceneEvents, request, options);
    return pages.flatMap((page) => page.events.map(plain) as SceneEvent[]);
  }

  /** Restores the content of an earlier version as a new event, also for a deleted scene. */
  async revert(sceneId: string, version: number, options: WriteOptions = {}): Promise<Written> {
    const request = { sceneId, version: BigInt(version) };
    return toWritten(await this.#write(this.#scenes.revertScene, request, options));
  }

  /** Puts every scene back as it was at a revision, in one new commit. */
  async revertSession(
    revision: number,
    options: WriteOptions = {},
  ): Promise<Plain<pb.RevertSessionResponse>> {
    const request = { revision: BigInt(revision) };
    return plain(await this.#write(this.#scenes.revertSession, request, options));
  }

  /** Makes an independent copy of the session as it is, or as it was at `revision`. */
  async fork(
    newSessionId: string,
    options: WriteOptions & { revision?: number } = {},
  ): Promise<Session> {
    const request = { newSessionId, revision: counter(options.revision) };
    await this.#write(this.#scenes.forkSession, request, options);
    return new Session(this.#connection, newSessionId, this.agent);
  }

  /** Drops the history before a revision, or all of it. */
  async compact(
    options: WriteOptions & { beforeRevision?: number } = {},
  ): Promise<Plain<pb.CompactSessionResponse>> {
    const request = { beforeRevision: counter(options.beforeRevision) };
    return plain(await this.#write(this.#scenes.compactSession, request, options));
  }

  /** Removes the session's data from storage, and ends its watches and streams. */
  async deleteSession(options: WriteOptions = {}): Promise<Plain<pb.DeleteSessionResponse>> {
    return plain(await this.#write(this.#scenes.deleteSession, {}, options));
  }

  /** Follows the session through reconnects, until the loop is left or `signal` is aborted. */
  watch(options: WatchOptions = {}): AsyncGenerator<WatchUpdate, void> {
    return watch(this.#connection, this.id, options);
  }

  /** Keeps a live local copy of the session, until it is closed or `signal` is aborted. */
  mirror(options: FollowOptions = {}): Mirror {
    return new Mirror(this.#connection, this.id, options);
  }

  /** Runs a model's text as it is generated, and resumes if the connection is lost. Node only. */
  stream(deltas: Deltas, options: StreamOptions = {}): Run {
    if (!this.#connection.platform.duplex) {
      const message =
        "a browser cannot stream a request; call stream() from your backend, " +
        "or pass the complete text to run()";
      throw new ScenedError("UNIMPLEMENTED", "STREAM_NEEDS_NODE", message);
    }
    const { streamId, echoChat, signal } = options;
    const ids = { sessionId: this.id, agentId: this.agent, streamId: streamId || uniqueId() };
    return new Run(this.#connection, { ...ids, ...tooling(options), echoChat }, deltas, signal);
  }

  /** Checks a complete text, or a stored scene stream, and runs it unless it is malformed. */
  async run(
    text: string | { scene: string },
    options: WriteOptions & ToolOptions & { dryRun?: boolean } = {},
  ): Promise<RunResult> {
    const source =
      typeof text === "string"
        ? { case: "text" as const, value: text }
        : { case: "scene" as const, value: text.scene };
    const request = { ...tooling(options), source, dryRun: options.dryRun };
    return plain(await this.#write(this.#editor.runEditorStream, request, options)) as RunResult;
  }

  /** Calls one tool. Its result is not checked against `Result`. */
  async call<Result = Json>(
    tool: string,
    args: unknown = {},
    options: WriteOptions & ToolOptions = {},
  ): Promise<ToolAnswer<Result>> {
    const argsForm = { case: "argsJson" as const, value: stringifyJson(args) };
    const request = { ...tooling(options), tool, argsForm };
    return plain(await this.#write(this.#editor.callTool, request, options)) as ToolAnswer<Result>;
  }

  /** The stored scene streams, oldest first. */
  async streams(options: Abortable = {}): Promise<Plain<pb.SceneStream>[]> {
    const request = { sessionId: this.id };
    const pages = await this.#connection.pages(this.#editor.listSceneStreams, request, options);
    return pages.flatMap((page) => page.streams.map(plain));
  }

  /** Takes a step back in one new commit, and keeps the changes made since. */
  async undo(options: UndoOptions = {}): Promise<Plain<pb.UndoResponse>> {
    const { stepId, force } = options;
    return plain(await this.#write(this.#editor.undo, { stepId, force }, options));
  }

  /** Takes an undo back. */
  async redo(options: UndoOptions = {}): Promise<Plain<pb.RedoResponse>> {
    const { stepId, force } = options;
    return plain(await this.#write(this.#editor.redo, { stepId, force }, options));
  }

  /** Draws one frame of a composition. */
  render(options: RenderOptions = {}): Promise<Frame> {
    return renderFrame(this.#connection, this.id, options);
  }

  /** Makes a file of a composition, or of a span of it. */
  export(options: ExportOptions = {}): Promise<ExportedFile> {
    return exportTimeline(this.#connection, this.id, options);
  }

  get #scenes() {
    return this.#connection.scenes;
  }

  get #editor() {
    return this.#connection.editor;
  }

  #write<Request extends object, Response>(
    method: (request: Request, options: Abortable) => Promise<Response>,
    request: NoInfer<Request>,
    options: WriteOptions,
  ): Promise<Response> {
    const requestId = options.requestId || uniqueId();
    const ids = { sessionId: this.id, agentId: this.agent, requestId };
    return this.#connection.call(method, Object.assign(request, ids), options);
  }
}

function creation(schema: string | undefined, content: unknown, sceneId: string | undefined) {
  const contentForm = { case: "contentJson" as const, value: stringifyJson(content ?? null) };
  return { schema, sceneId, contentForm };
}

function patching(sceneId: string, patch: unknown, options: Patching) {
  return {
    sceneId,
    patchForm: { case: "patchJson" as const, value: stringifyJson(patch) },
    mode: enumValue(pb.PatchMode, "mode", options.mode),
    expectedVersion: counter(options.expectedVersion),
    baseVersion: counter(options.baseVersion),
  };
}

function deletion(sceneId: string, options: Expecting) {
  return { sceneId, expectedVersion: counter(options.expectedVersion) };
}

function toChange(change: Change): MessageInitShape<typeof pb.ChangeSchema> {
  if ("create" in change) {
    const { schema, content, sceneId } = change.create;
    return { kind: { case: "create", value: creation(schema, content, sceneId) } };
  }
  if ("patch" in change) {
    const { sceneId, patch } = change.patch;
    return { kind: { case: "patch", value: patching(sceneId, patch, change.patch) } };
  }
  if ("delete" in change) {
    return { kind: { case: "delete", value: deletion(change.delete.sceneId, change.delete) } };
  }
  // The server says which change it is, and what it lacks.
  return {};
}

function tooling({ compositionId, playhead, allowedTools, stepId }: ToolOptions) {
  return { compositionId, playhead, allowedTools, stepId };
}
