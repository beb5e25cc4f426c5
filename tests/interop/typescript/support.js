// What several test files need besides a server.

import { execFile } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { cleanEnv } from "./server.js";

export const root = path.resolve(import.meta.dirname, "../../..");

/** Runs a program to its end, which it must reach by itself. Returns what it printed. */
export async function run(program, args, { cwd = root, env, timeout = 50_000 } = {}) {
  const options = { cwd, env: { ...cleanEnv, ...env }, timeout };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`, { cause: error });
  });
  return stdout;
}

export const runScript = (source, options) =>
  run(process.execPath, ["--input-type=module", "--eval", source], options);

export function temporaryDirectory(scope, parent = os.tmpdir()) {
  const directory = fs.mkdtempSync(path.join(parent, "scened-test-"));
  scope.after(() => fs.rmSync(directory, { recursive: true }));
  return directory;
}

export async function until(condition) {
  for (const deadline = Date.now() + 30_000; !(await condition()); await setTimeout(10)) {
    if (Date.now() > deadline) throw new Error(`still false: ${condition}`);
  }
}

/** A fenced block with a record for each `[tool, args]`. */
export function block(calls, scene) {
  const records = [
    { op: "begin", schemaVersion: 1, scene },
    ...calls.map(([tool, args], i) => ({ op: "tool", seq: i + 1, tool, args })),
    { op: "end", lastSeq: calls.length },
  ];
  const lines = records.map((record) => JSON.stringify(record));
  return [`\`\`\`${scene ? "ms-scene-v1" : "scened-v1"}`, ...lines, "```", ""].join("\n");
}

/** Integers below a bound, the same for the same seed. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return (bound) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % bound;
  };
}

/** Stands between a client and a test's server, and breaks their connections on request. */
export async function relay(scope, server) {
  const sockets = new Set();
  const link = {
    /** The bytes of answers that may still pass before the connection is cut. */
    allowance: Infinity,
    /** Drops all that the server sends after its first HTTP/2 frame, and stays open. */
    mute: false,
    connections: 0,
    received: 0,
    cut: () => sockets.forEach((socket) => socket.destroy()),
  };
  const listener = net.createServer({ noDelay: true }, (near) => {
    const [host, port] = server.address.split(":");
    const far = net.connect({ host, port: Number(port), noDelay: true });
    link.connections++;
    near.pipe(far);
    far.on("data", (bytes) => {
      const first = far.bytesRead === bytes.length;
      if (link.mute && first) near.write(bytes.subarray(0, 9 + bytes.readUIntBE(0, 3)));
      if (link.mute) return;
      link.received += bytes.length;
      if (bytes.length <= link.allowance) near.write(bytes);
      else near.end(bytes.subarray(0, link.allowance), () => near.destroy());
      link.allowance = near.writableEnded ? Infinity : link.allowance - bytes.length;
      if (near.writableEnded) far.pause();
    });
    for (const socket of [near, far]) {
      sockets.add(socket);
      // Its "close" follows.
      socket.on("error", () => {});
      socket.on("close", () => {
        sockets.delete(socket);
        near.destroy();
        far.destroy();
      });
    }
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  scope.after(() => {
    listener.close();
    link.cut();
  });
  return Object.assign(link, { url: `http://127.0.0.1:${listener.address().port}` });
}
