/**
 * The text of a stream so far, which each connection sends from its start.
 *
 * Invariant: the source is read once, by one reader at a time, and what it yields is kept
 * whether or not the connection that asked for it is still there.
 */

import { invalid } from "./error.js";

/** Text, or UTF-8, cut anywhere. Models' SDKs give null or undefined for a chunk without text. */
export type Delta = string | Uint8Array | null | undefined;

export type Deltas = Iterable<Delta> | AsyncIterable<Delta>;

const MESSAGE_BYTES = 256 << 10;

const encoder = new TextEncoder();

export class Transcript {
  /** Set if the source threw, which ends the text. */
  failure: { error: unknown } | undefined;
  readonly #source: Iterator<Delta> | AsyncIterator<Delta>;
  #bytes = new Uint8Array(4096);
  #length = 0;
  /** The first half of a surrogate pair, which UTF-8 cannot hold without the second. */
  #half = "";
  #reading: Promise<void> | undefined;
  #ended = false;

  constructor(deltas: Deltas) {
    const source = typeof deltas === "string" || deltas instanceof Uint8Array ? [deltas] : deltas;
    this.#source =
      Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : source[Symbol.iterator]();
  }

  /** `first`, then messages with all of the text: what is known at once, the rest as it comes. */
  async *messages<First>(first: First) {
    yield first;
    for (let sent = 0; sent < this.#length || !this.#ended;) {
      if (sent === this.#length) {
        await (this.#reading ??= this.#read());
        continue;
      }
      const value = this.#bytes.subarray(sent, Math.min(this.#length, sent + MESSAGE_BYTES));
      sent += value.length;
      yield { delta: { case: "data" as const, value } };
    }
  }

  /** Tells a source with more to give that it is not wanted, so that a model stops generating. */
  close(): void {
    if (this.#ended && !this.failure) return;
    this.#ended = true;
    // Not awaited: a generator answers only after its pending delta, which may never come.
    Promise.resolve(this.#source.return?.()).catch(() => undefined);
  }

  async #read(): Promise<void> {
    try {
      // In an async function of its own, so that even a source that throws at once is awaited.
      const next = await (async () => this.#source.next())();
      if (next.done) this.#ended = true;
      else this.#add(next.value);
    } catch (error) {
      this.failure = { error };
      this.#ended = true;
    }
    if (this.#ended) this.#addText(this.#half);
    this.#reading = undefined;
  }

  #add(delta: Delta): void {
    if (typeof delta === "string") {
      const text = this.#half + delta;
      const last = text.charCodeAt(text.length - 1);
      this.#half = last >= 0xd800 && last <= 0xdbff ? text.slice(-1) : "";
      this.#addText(this.#half ? text.slice(0, -1) : text);
    } else if (delta instanceof Uint8Array) {
      this.#room(delta.length).set(delta);
      this.#length += delta.length;
    } else if (delta !== null && delta !== undefined) {
      const message = `a delta must be a string or bytes, not ${typeof delta}; yield each chunk's text`;
      throw invalid("INVALID_DELTA", message);
    }
  }

  #addText(text: string): void {
    const room = this.#room(3 * text.length);
    this.#length += encoder.encodeInto(text, room).written;
  }

  /** The free end of the buffer, with at least this many bytes. */
  #room(bytes: number): Uint8Array {
    if (this.#length + bytes > this.#bytes.length) {
      const grown = new Uint8Array(2 * this.#length + bytes);
      grown.set(this.#bytes.subarray(0, this.#length));
      this.#bytes = grown;
    }
    return this.#bytes.subarray(this.#length);
  }
}
