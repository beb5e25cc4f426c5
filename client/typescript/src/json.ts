/**
 * JSON text to values and back.
 *
 * Invariant: no integer is rounded. One that a `number` cannot hold is a `bigint`.
 */

import { invalid } from "./error.js";
import { uniqueId } from "./id.js";

export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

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
  let text: string | undefined;
  try {
    text = JSON.stringify(value);
  } catch {
    // Any cause but a bigint is thrown again below.
  }
  if (text === undefined || mayHoldBigint(text)) text = stringifyLargeNumbers(value);
  // They were written as null, which in a merge patch removes the key.
  const path = text.includes("null") ? findNonFinite(value) : undefined;
  if (path !== undefined) {
    const message = `the number at "${path}" is not finite; JSON needs null or a string there`;
    throw invalid("INVALID_JSON", message);
  }
  return text;
}

function stringifyLargeNumbers(value: unknown): string {
  const mark = uniqueId();
  const marked = JSON.stringify(value, (_, part: unknown) => {
    if (typeof part === "bigint") return `${mark}:${part}`;
    // Written in full, 2 ** 60 would end in three zeros, and be kept as that other integer.
    const unsafe = Number.isInteger(part) && !Number.isSafeInteger(part);
    return unsafe ? `${mark}:${(part as number).toExponential()}` : part;
  }) as string | undefined;
  if (marked === undefined) throw invalid("INVALID_JSON", `${typeof value} has no JSON form`);
  return marked.replace(new RegExp(`"${mark}:([^"]+)"`, "g"), "$1");
}

function findNonFinite(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : "";
  if (typeof value !== "object" || value === null || "toJSON" in value) return undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const below = findNonFinite((value as Record<string, unknown>)[key]);
    if (below !== undefined) return `/${key}${below}`;
  }
  return undefined;
}

/** `JSON.parse`, but an integer beyond `Number.MAX_SAFE_INTEGER` becomes a `bigint`. */
export function parseJson(text: string): Json {
  if (!mayHoldBigint(text)) return JSON.parse(text) as Json;
  // Node 20 does not show a reviver the digits, so they travel to it in marked strings.
  const mark = `${uniqueId()}:`;
  let inString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    const big = !inString && /^-?[1-9]\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return big ? `"${mark}${token}"` : token;
  });
  return JSON.parse(marked, (_, part: unknown) =>
    typeof part === "string" && part.startsWith(mark) ? BigInt(part.slice(mark.length)) : part,
  ) as Json;
}

/** The digits of 2^53. */
const BIG_DIGITS = 16;

/** Looks at every 16th character, which no long number can avoid, to cost little beside parsing. */
function mayHoldBigint(text: string): boolean {
  for (let at = BIG_DIGITS - 1; at < text.length; at += BIG_DIGITS) {
    if (!isDigit(text, at)) continue;
    let start = at;
    while (start > 0 && isDigit(text, start - 1)) start--;
    while (at < text.length && isDigit(text, at)) at++;
    const before = text[start - 1];
    if (at - start >= BIG_DIGITS && before !== "." && before !== '"') return true;
  }
  return false;
}

function isDigit(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code >= 48 && code <= 57;
}
