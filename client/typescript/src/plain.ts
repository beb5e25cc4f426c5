/**
 * Protobuf messages as plain objects, and options as protobuf values.
 *
 * One rule serves every message, so a field that is added to the contract needs no code here.
 */

import type { Message } from "@bufbuild/protobuf";
import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { invalid } from "./error.js";
import { type Json, parseJson } from "./json.js";
import * as pb from "./proto.js";

/** The values of an enum in lower case, such as "merge_patch". */
export type Name<Enum> = Lowercase<Exclude<keyof Enum & string, "UNSPECIFIED">>;

export type PatchMode = Name<typeof pb.PatchMode>;

/**
 * A message with numbers for its counters, dates for its times and names for its enums. A JSON
 * field `x` is there twice: as a value, and as the text `xJson`.
 */
export type Plain<M> = {
  [K in keyof M as K extends `$${string}` | `${string}Form` ? never : K]: Field<M[K]>;
} & { [K in keyof M as K extends `${infer X}Form` ? X : never]: Json } & {
  [K in keyof M as K extends `${infer X}Form` ? `${X}Json` : never]: string;
};

type Field<V> = V extends bigint
  ? number
  : V extends Uint8Array
    ? Uint8Array<ArrayBuffer>
    : V extends Timestamp
      ? Date
      : V extends Message
        ? Plain<V>
        : V extends (infer Item)[]
          ? Field<Item>[]
          : number extends V
            ? V
            : V extends pb.PatchMode
              ? PatchMode | undefined
              : V extends pb.RecordStatus
                ? Name<typeof pb.RecordStatus>
                : V;

/** Makes fields required that the server always sets. */
export type With<T, K extends keyof T> = Omit<T, K> & { [P in K]-?: NonNullable<T[P]> };

type Enum = Record<string, string | number>;

const ENUMS: Record<string, Enum | undefined> = { mode: pb.PatchMode, status: pb.RecordStatus };

export function plain<M extends Message>(message: M): Plain<M> {
  const result: Record<string, unknown> = {};
  for (const key in message) {
    if (key.startsWith("$")) continue;
    const value = message[key];
    const names = ENUMS[key];
    if (key.endsWith("Form")) {
      // The layer never asks for a `Value`, so this is text, or absent.
      const text = (value as { value?: string }).value ?? "null";
      const name = key.slice(0, -"Form".length);
      result[name] = parseJson(text);
      result[`${name}Json`] = text;
    } else if (names) {
      result[key] = value ? String(names[value as number] ?? value).toLowerCase() : undefined;
    } else {
      result[key] = field(value);
    }
  }
  return result as Plain<M>;
}

function field(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  if (typeof value !== "object" || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(field);
  const message = value as Message;
  return message.$typeName === "google.protobuf.Timestamp"
    ? timestampDate(message as Timestamp)
    : plain(message);
}

/** The number of the enum value that the option `what` names. */
export function enumValue(values: Enum, what: string, name: string | undefined): number {
  if (name === undefined) return 0;
  const value = values[name.toUpperCase()];
  if (typeof value === "number") return value;
  const names = Object.keys(values).filter((key) => Number(values[key]) > 0);
  const message = `${what} "${name}" is not one of ${names.join(", ").toLowerCase()}`;
  throw invalid("UNKNOWN_ENUM_VALUE", message);
}

/** A version or revision for a request. */
export function counter(value: number | undefined): bigint | undefined {
  return value === undefined ? undefined : BigInt(value);
}
