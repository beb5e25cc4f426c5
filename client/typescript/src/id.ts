/** Ids that no other caller will choose. */

let prefix: string | undefined;
let count = 0;

/** Not `randomUUID`, which a page served over plain HTTP lacks. */
export function uniqueId(): string {
  prefix ??= Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("");
  return `${prefix}-${(count++).toString(36)}`;
}
