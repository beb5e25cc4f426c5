/**
 * JSON text to values and back.
 *
 * Invariant: no integer is rounded. One that a `number` cannot hold is a `bigint`.
 */

import { invalid } from "./error.js";
import { uniqueId } from "./id.js";

export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

// ESLint reads the code with TypeScript 6, which has no type for it.
const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };

/** Sixteen digits or more, and no part of a longer number. */
const LONG_INTEGER = /(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;

/** Stands for a whole content, patch or set of arguments, and is sent as it is. */
export class JsonText {
  constructor(readonly text: string) {}

  toJSON(): never {
    throw invalid(
      "INVALID_JSON",
      "a JsonText cannot be part of a value; use parseJson on its text",
    );
  }
}

/** `JSON.stringify`, but it writes a `bigint`, and refuses NaN and the infinities. */
export function stringifyJson(value: unknown): string {
  if (value instanceof JsonText) return value.text;
  try {
    const text = JSON.stringify(value) as string | undefined;
    if (text !== undefined && isOrdinary(value)) return text;
  } catch {
    // Any cause but a bigint is thrown again below.
  }
  const text = JSON.stringify(value, (key, part: unknown) => {
    if (typeof part === "bigint") return rawJSON(String(part));
    if (typeof part !== "number" || isOrdinary(part)) return part;
    // Written in full, 2 ** 60 would end in three zeros, and be kept as that other integer.
    if (Number.isFinite(part)) return rawJSON(part.toExponential());
    // It would be written as null, which in a merge patch removes the key.
    throw invalid("INVALID_JSON", `"${key}" is ${part}, which JSON lacks; use null or a string`);
  }) as string | undefined;
  if (text === undefined) throw invalid("INVALID_JSON", `${typeof value} has no JSON form`);
  return text;
}

/** `JSON.parse`, but an integer beyond `Number.MAX_SAFE_INTEGER` becomes a `bigint`. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  if (isOrdinary(value)) return value;
  // The digits travel in marked strings, since a reviver takes two to three times as long.
  const mark = `${uniqueId()}:`;
  let [read, inString] = [0, false];
  const marked = text.replace(LONG_INTEGER, (digits, start: number) => {
    for (; read < start; read++) {
      if (text[read] === "\\") read++;
      else if (text[read] === '"') inString = !inString;
    }
    return inString || isOrdinary(Number(digits)) ? digits : `"${mark}${digits}"`;
  });
  return marked.length === text.length ? value : unmark(JSON.parse(marked) as Json, mark);
}

/** Turns marked strings into bigints, in place. */
function unmark(value: Json, mark: string): Json {
  if (typeof value === "string" && value.startsWith(mark)) return BigInt(value.slice(mark.length));
  if (Array.isArray(value)) {
    value.forEach((item, index) => (value[index] = unmark(item, mark)));
  } else if (typeof value === "object" && value !== null) {
    for (const key of Object.keys(value)) value[key] = unmark(value[key] as Json, mark);
  }
  return value;
}

/** Whether the built-in functions are sure to be exact. Their hooks are several times slower. */
function isOrdinary(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null) return true;
  if (Array.isArray(value)) return value.every(isOrdinary);
  const members = value as Record<string, unknown>;
  if (typeof members.toJSON === "function") return value instanceof Date;
  for (const key in members) if (!isOrdinary(members[key])) return false;
  return true;
}
