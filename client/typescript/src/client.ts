/** The calls that concern no one session. */

import type { Client as Stub } from "@connectrpc/connect";
import type { Abortable, Connection } from "./connection.js";
import { type Json, parseJson } from "./json.js";
import { type Plain, plain } from "./plain.js";
import type * as pb from "./proto.js";
import { Session } from "./session.js";

export type SessionSummary = Plain<pb.SessionSummary>;
export type Tool = Plain<pb.Tool> & { inputSchema: Json };
export type StreamProtocol = Plain<pb.GetStreamProtocolResponse> & { contract: Json };

/** A server. It connects on first use, and an idle connection keeps no program running. */
export class Client {
  readonly url: string;
  /** The generated stub, with the token but none of the layer. */
  readonly scenes: Stub<typeof pb.SceneService>;
  /** The generated stub, with the token but none of the layer. */
  readonly editor: Stub<typeof pb.EditorService>;
  readonly #connection: Connection;

  /** Use `connect()`. */
  constructor(connection: Connection) {
    this.url = connection.url;
    this.scenes = connection.scenes;
    this.editor = connection.editor;
    this.#connection = connection;
  }

  /** A session, which need not exist yet. History and watchers show `agent` for its writes. */
  session(id: string, options: { agent?: string } = {}): Session {
    return new Session(this.#connection, id, options.agent ?? "");
  }

  /** All sessions, in order of id. */
  async sessions(options: Abortable = {}): Promise<SessionSummary[]> {
    const pages = await this.#connection.pages(this.scenes.listSessions, {}, options);
    return pages.flatMap((page) => page.sessions.map(plain));
  }

  /** Every tool, with the JSON Schema of its arguments. */
  async tools(options: Abortable = {}): Promise<Tool[]> {
    const { tools } = await this.#connection.call(this.editor.listTools, {}, options);
    return tools.map((tool) => ({ ...plain(tool), inputSchema: parseJson(tool.inputSchemaJson) }));
  }

  /** Describes a stream format, by default "ms-scene-v1". Its `prompt` is for a system prompt. */
  async protocol(format?: string, options: Abortable = {}): Promise<StreamProtocol> {
    const answer = await this.#connection.call(this.editor.getStreamProtocol, { format }, options);
    return { ...plain(answer), contract: parseJson(answer.contractJson) };
  }
}
