/** The package in browsers: gRPC-Web over `fetch`. */

import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { Client } from "./client.js";
import { Connection, type ConnectOptions } from "./connection.js";

export * from "./exports.js";

/** A client of one server. Nothing is sent until the first call. */
export function connect(options: ConnectOptions = {}): Client {
  const origin = (globalThis.location as Location | undefined)?.origin ?? "ORIGIN";
  const connection = new Connection(options, (baseUrl, interceptors) => ({
    transport: createGrpcWebTransport({ baseUrl, interceptors }),
    duplex: false,
    // `fetch` fails in the same way for a refused origin, a closed port and a broken connection.
    greeted: () => false,
    advice: `start a server with \`scened serve --allow-origin ${origin}\``,
  }));
  return new Client(connection);
}
