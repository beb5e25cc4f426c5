/** The package in Node: gRPC over HTTP/2. */

import { readFileSync } from "node:fs";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { Client } from "./client.js";
import { Connection, type ConnectOptions } from "./connection.js";

export * from "./exports.js";

/** The codes with which Node reports the loss of a connection that it had made. */
const BROKEN = /^(ECONNRESET|EPIPE|ERR_STREAM_|ERR_HTTP2_(STREAM|INVALID|SESSION|GOAWAY))/;

/** A client of one server. Nothing is sent until the first call. */
export function connect(options: ConnectOptions = {}): Client {
  const { url = process.env.SCENED_SERVER, token = process.env.SCENED_TOKEN, caFile } = options;
  const connection = new Connection(
    { ...options, url, token },
    {
      transport: (baseUrl, interceptors) =>
        createGrpcTransport({
          baseUrl,
          interceptors,
          pingIntervalMs: 30_000,
          idleConnectionTimeoutMs: 60_000,
          nodeOptions: {
            ca: caFile === undefined ? undefined : readFileSync(caFile),
            // In megabytes. Past the default of 10, one large scene in flight fails other calls.
            maxSessionMemory: 4096,
          },
        }),
      duplex: true,
      wasConnected: ({ cause }) => {
        const code = (cause as NodeJS.ErrnoException | undefined)?.code;
        return code === undefined || BROKEN.test(code);
      },
      advice: "start a server with `scened serve`, or name yours in SCENED_SERVER",
    },
  );
  return new Client(connection);
}
