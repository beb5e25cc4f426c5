/**
 * Applies the operations of the server's DELTA view, in place.
 *
 * Invariant: a path reaches only own properties, so no key can touch a prototype.
 */

import { ScenedError } from "./error.js";
import type { Json } from "./json.js";

/** An RFC 6902 operation, or `append`, which adds text to the end of a string. */
export type Operation =
  | { op: "add" | "replace"; path: string; value: Json }
  | { op: "remove"; path: string }
  | { op: "append"; path: string; value: string };

type Container = Json[] | Record<string, Json>;

/** Changes `holder.content`. The operation's value becomes part of it. */
export function applyOperation(holder: { content: Json }, operation: Operation): void {
  const member = (container: Container, key: string): Json => {
    if (!Object.hasOwn(container, key)) throw diverged(operation);
    return (container as Record<string, Json>)[key] as Json;
  };
  let parent: Container = holder;
  let key = "content";
  for (const token of operation.path.split("/").slice(1)) {
    const child = member(parent, key);
    if (typeof child !== "object" || child === null) throw diverged(operation);
    parent = child;
    key = token.includes("~") ? token.replaceAll("~1", "/").replaceAll("~0", "~") : token;
  }
  switch (operation.op) {
    case "add":
      if (!Array.isArray(parent)) set(parent, key, operation.value);
      else parent.splice(key === "-" ? parent.length : Number(key), 0, operation.value);
      return;
    case "replace":
      return set(parent, key, operation.value);
    case "append":
      return set(parent, key, (member(parent, key) as string) + operation.value);
    case "remove":
      if (Array.isArray(parent)) parent.splice(Number(key), 1);
      else Reflect.deleteProperty(parent, key);
      return;
    default:
      throw diverged(operation);
  }
}

function set(parent: Container, key: string, value: Json): void {
  if (key !== "__proto__") {
    (parent as Record<string, Json>)[key] = value;
  } else {
    const plainData = { value, writable: true, enumerable: true, configurable: true };
    Object.defineProperty(parent, key, plainData);
  }
}

function diverged({ op, path }: Operation): ScenedError {
  const message = `cannot ${op} at "${path}" in the mirror; copy its content before changing it`;
  return new ScenedError("FAILED_PRECONDITION", "MIRROR_DIVERGED", message, { path });
}
