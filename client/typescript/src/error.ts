/** The one error type of the layer, and how a failed Connect call becomes one. */

import { BinaryReader } from "@bufbuild/protobuf/wire";
import type { ConnectError } from "@connectrpc/connect";

/** In the order of their numbers. */
const CODES = [
  "OK",
  "CANCELLED",
  "UNKNOWN",
  "INVALID_ARGUMENT",
  "DEADLINE_EXCEEDED",
  "NOT_FOUND",
  "ALREADY_EXISTS",
  "PERMISSION_DENIED",
  "RESOURCE_EXHAUSTED",
  "FAILED_PRECONDITION",
  "ABORTED",
  "OUT_OF_RANGE",
  "UNIMPLEMENTED",
  "INTERNAL",
  "UNAVAILABLE",
  "DATA_LOSS",
  "UNAUTHENTICATED",
] as const;

/** The name of a gRPC status code. */
export type Code = (typeof CODES)[number];

/** A call that was refused, failed, or could not be made. */
export class ScenedError extends Error {
  override readonly name = "ScenedError";

  constructor(
    readonly code: Code,
    /** Stable, such as "VERSION_MISMATCH". Match on this, not on the message. */
    readonly reason: string,
    message: string,
    /** The variable parts of the message, such as `path` or `version`. */
    readonly metadata: Readonly<Record<string, string>> = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function invalid(reason: string, message: string): ScenedError {
  return new ScenedError("INVALID_ARGUMENT", reason, message);
}

/** An answer without a `google.rpc.ErrorInfo`, such as a proxy's, has its code as its reason. */
export function fromStatus(status: ConnectError): ScenedError {
  const code = CODES[status.code];
  let reason: string = code;
  const metadata: Record<string, string> = {};
  for (const detail of status.details) {
    if (!("type" in detail) || detail.type !== "google.rpc.ErrorInfo") continue;
    for (const [number, bytes] of fields(detail.value)) {
      if (number === 1) reason = text(bytes);
      if (number === 3) {
        const entry = new Map(fields(bytes));
        metadata[text(entry.get(1))] = text(entry.get(2));
      }
    }
  }
  return new ScenedError(code, reason, status.rawMessage, metadata);
}

const text = (bytes?: Uint8Array) => new TextDecoder().decode(bytes);

/** The fields of a message in which all are strings or messages. */
function* fields(message: Uint8Array): Generator<[number, Uint8Array]> {
  const reader = new BinaryReader(message);
  while (reader.pos < reader.len) yield [reader.tag()[0], reader.bytes()];
}
