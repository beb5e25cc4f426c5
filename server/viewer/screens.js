// The middle of the page shows one thing at a time: a timeline, a JSON tree or a message.

import { byId, say } from "./dom.js";

/** @param {"timeline" | "json" | "empty"} shown */
export function showScreen(shown) {
  for (const id of ["timeline", "json", "empty"]) byId(id).hidden = id !== shown;
}

/**
 * @param {string} title
 * @param {string} text
 * @param {{label: string, act: () => void}} [action]
 */
export function showMessage(title, text, action) {
  showScreen("empty");
  say(byId("empty-title"), title);
  say(byId("empty-text"), text);
  const button = byId("empty-action");
  button.hidden = !action;
  button.onclick = action?.act ?? null;
  say(button, action?.label ?? "");
}

/** @param {string} text Above whatever shows. Empty for none. */
export function showBanner(text) {
  byId("banner").hidden = !text;
  say(byId("banner"), text);
}
