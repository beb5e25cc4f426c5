// The real binary, from SCENED_BINARY, on a port and in a directory of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export const binary = path.resolve(process.env.SCENED_BINARY ?? "target/debug/scened");

/** The environment without the settings of whoever runs the tests. */
export const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(SCENED_|NODE_TEST_)/.test(name)),
);

export class Server {
  address = "127.0.0.1:0";
  #directory = fs.mkdtempSync(path.join(os.tmpdir(), "scened-test-"));
  #flags;
  #env;
  #process;

  constructor({ flags = [], env = {} } = {}) {
    this.#flags = flags;
    this.#env = env;
  }

  get url() {
    return `http://${this.address}`;
  }

  /** After the first time, on the same port and data. */
  async start() {
    const flags = ["--listen", this.address, "--data-dir", this.#directory, ...this.#flags];
    const child = spawn(binary, ["serve", ...flags], { env: { ...cleanEnv, ...this.#env } });
    this.#process = child;
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    this.address = await new Promise((resolve, reject) => {
      child.stdout.once("data", (line) => resolve(/listening on (\S+)/.exec(line)[1]));
      child.once("error", reject);
      child.once("close", () => reject(new Error(`the server did not start: ${log}`)));
    });
    return this;
  }

  async kill(signal = "SIGKILL") {
    if (this.#process.kill(signal)) await once(this.#process, "exit");
  }

  async restart(signal) {
    await this.kill(signal);
    await this.start();
  }

  async remove() {
    await this.kill();
    fs.rmSync(this.#directory, { recursive: true });
  }
}

/** A running server that ends with the test, or with the file if `scope` is `node:test` itself. */
export async function serve(scope, options) {
  const server = await new Server(options).start();
  scope.after(() => server.remove());
  return server;
}
