/** The package in Node: gRPC over HTTP/2. */

import { readFileSync } from "node:fs";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { Client } from "./client.js";
import { Connection, type ConnectOptions } from "./connection.js";

export * from "./exports.js";

/** Notes the server's HTTP/2 greeting. An open socket proves less: it may be expecting TLS. */
class Sessions extends Http2SessionManager {
  greeted = false;
  #latest: unknown;

  override async request(...call: Parameters<Http2SessionManager["request"]>) {
    const stream = await super.request(...call);
    if (stream.session !== this.#latest) {
      this.#latest = stream.session?.once("remoteSettings", () => (this.greeted = true));
    }
    return stream;
  }
}

/** A client of one server. Nothing is sent until the first call. */
export function connect(options: ConnectOptions = {}): Client {
  const { SCENED_SERVER, SCENED_TOKEN, SCENED_CA_CERT } = process.env;
  const { url = SCENED_SERVER, token = SCENED_TOKEN, caFile = SCENED_CA_CERT } = options;
  const ca = caFile ? readFileSync(caFile) : undefined;
  const connection = new Connection({ ...options, url, token, caFile }, (baseUrl, interceptors) => {
    const sessionManager = new Sessions(
      baseUrl,
      { pingIntervalMs: 30_000, idleConnectionTimeoutMs: 60_000 },
      // In megabytes. Past the default of 10, one large scene in flight fails other calls.
      { ca, maxSessionMemory: 4096 },
    );
    return {
      transport: createGrpcTransport({ baseUrl, interceptors, sessionManager }),
      duplex: true,
      greeted: () => sessionManager.greeted,
      advice:
        "start a server with `scened serve`, or name yours in SCENED_SERVER, " +
        "with https:// if it has TLS",
    };
  });
  return new Client(connection);
}
