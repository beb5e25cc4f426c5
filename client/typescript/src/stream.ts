/**
 * A `StreamEditor` call that outlives its connections.
 *
 * Invariant: the caller gets each event once. A resumed call answers the text from its start, so
 * the events that were already given are counted and passed over.
 */

import type { MessageInitShape } from "@bufbuild/protobuf";
import { ConnectError } from "@connectrpc/connect";
import { type Connection, Retry } from "./connection.js";
import { type Plain, plain } from "./plain.js";
import type * as pb from "./proto.js";
import { type Deltas, Transcript } from "./transcript.js";

export type RecordResult = Plain<pb.RecordResult>;
export type Problem = Plain<pb.Problem>;
export type BlockSummary = Plain<pb.BlockSummary>;
export type RunSummary = Plain<pb.RunSummary>;

export type StreamEvent =
  | { type: "started"; stepId: string }
  | ({ type: "blockStarted" | "blockFinished" } & BlockSummary)
  | ({ type: "record" } & RecordResult)
  | ({ type: "problem" } & Problem)
  | { type: "chat"; text: string }
  | ({ type: "finished" } & RunSummary);

type Opening = MessageInitShape<typeof pb.StreamEditorRequestSchema>;

/**
 * Iterate over it for the events, or await it for the summary; it starts with either. Leaving
 * the loop early cancels the stream, and keeps what has run.
 */
export class Run implements AsyncIterable<StreamEvent>, PromiseLike<RunSummary> {
  readonly #events: AsyncGenerator<StreamEvent, void>;
  #outcome: { summary: RunSummary } | { error: unknown } | undefined;

  /** Use `session.stream()`. */
  constructor(connection: Connection, opening: Opening, deltas: Deltas, signal?: AbortSignal) {
    this.#events = this.#run(connection, opening, new Transcript(deltas), signal);
  }

  [Symbol.asyncIterator](): AsyncIterator<StreamEvent, void> {
    return this.#events;
  }

  /** Passes over the remaining events, and returns the summary. */
  async finish(): Promise<RunSummary> {
    while (!(await this.#events.next()).done);
    if (!this.#outcome) throw new DOMException("the stream was left before its end", "AbortError");
    if ("error" in this.#outcome) throw this.#outcome.error;
    return this.#outcome.summary;
  }

  then<A = RunSummary, B = never>(
    onSummary?: ((summary: RunSummary) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    return this.finish().then(onSummary, onError);
  }

  async *#run(
    connection: Connection,
    opening: Opening,
    transcript: Transcript,
    signal: AbortSignal | undefined,
  ): AsyncGenerator<StreamEvent, void> {
    const retry = new Retry(connection, signal);
    const given = new Tally();
    try {
      while (!this.#outcome) {
        const { options, cancel } = retry.attempt();
        given.rewind();
        let failure: unknown;
        try {
          const responses = connection.editor.streamEditor(transcript.messages(opening), options);
          for await (const response of responses) {
            const event = given.news(response.event);
            if (!event) continue;
            signal?.throwIfAborted();
            retry.progressed();
            // A server that lost the stream before its first record would make up another step.
            if (event.type === "started") opening = { ...opening, stepId: event.stepId };
            if (response.event.case === "finished") {
              this.#outcome = { summary: plain(response.event.value) };
            }
            yield event;
          }
          failure = new ConnectError("the stream ended without a summary");
        } catch (error) {
          failure = error;
        } finally {
          cancel();
        }
        if (!this.#outcome) await retry.after(failure);
      }
      if (transcript.failure) throw transcript.failure.error;
    } catch (error) {
      this.#outcome = { error };
      throw error;
    } finally {
      transcript.close();
    }
  }
}

/** Counts events of each type, and chat by its characters, since it is cut as the text was. */
class Tally {
  readonly #counts = new Map<string, { given: number; seen: number }>();

  rewind(): void {
    for (const count of this.#counts.values()) count.seen = 0;
  }

  /** As much of the event as has not been given before. */
  news(event: pb.StreamEditorResponse["event"]): StreamEvent | undefined {
    if (event.case === undefined) return undefined;
    let count = this.#counts.get(event.case);
    if (!count) this.#counts.set(event.case, (count = { given: 0, seen: 0 }));
    count.seen += event.case === "chat" ? event.value.length : 1;
    const fresh = count.seen - count.given;
    if (fresh <= 0) return undefined;
    count.given = count.seen;
    if (event.case === "chat") return { type: "chat", text: event.value.slice(-fresh) };
    return Object.assign(plain(event.value), { type: event.case }) as StreamEvent;
  }
}
