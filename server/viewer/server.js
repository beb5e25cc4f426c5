// The server that this page came from, and the sign of whether it is in reach.

import { credential } from "./credential.js";
import { byId, say } from "./dom.js";
import { ScenedError, connect } from "./scened.js";

export const client = connect({ url: new URL(".", location.href).href, token: credential });

/** How long to wait before asking again for what failed. */
export const RETRY_MS = 1500;

/** @param {unknown} error */
export const codeOf = (error) => (error instanceof ScenedError ? error.code : undefined);

const LABELS = {
  connecting: "Connecting",
  live: "Live",
  reconnecting: "Reconnecting",
  stopped: "Not connected",
};

/** @param {keyof typeof LABELS} state */
export function showConnection(state) {
  byId("connection").dataset.state = state;
  say(byId("connection"), LABELS[state]);
}
