// The secret or token of a server that needs one. It lives in this tab's sessionStorage, and never
// stays in the address.

import { byId } from "./dom.js";
import { addressFields, currentPlace, notePlace } from "./place.js";

const KEY = "scened.credential";

/** Moves a credential from the address into storage, and says whether there was one. */
function takeFromAddress() {
  const given = addressFields().get("token");
  if (given === null) return false;
  notePlace(currentPlace());
  sessionStorage.setItem(KEY, given.trim());
  return true;
}

/**
 * What a token says of itself. That only shapes the page: the server decides what it may do.
 * @param {string} token
 * @returns {{session?: string, readOnly: boolean}}
 */
function claimsOf(token) {
  try {
    const claims = JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
    return { session: claims.session?.toString(), readOnly: claims.read_only === true };
  } catch {
    // A secret is no token, and may do anything.
    return { readOnly: false };
  }
}

takeFromAddress();
const stored = sessionStorage.getItem(KEY) ?? "";
/** A header cannot carry anything else, so anything else is as good as refused. */
export const credential = /^[ -~]+$/.test(stored) ? stored : undefined;
export const access = claimsOf(stored);

/** @param {string} reason Why the server refused. */
export function askForCredential(reason) {
  sessionStorage.removeItem(KEY);
  const problem = byId("sign-in-error");
  problem.hidden = !stored;
  problem.textContent = credential ? reason : "A credential has only ASCII characters.";
  byId("sign-in", HTMLDialogElement).showModal();
}

// All that the page holds was read under the old credential, so a new one starts it afresh.
addEventListener("hashchange", () => takeFromAddress() && location.reload());
byId("sign-in-form").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(KEY, byId("credential", HTMLInputElement).value.trim());
  location.reload();
});
byId("sign-in").addEventListener("cancel", (event) => event.preventDefault());
byId("sign-out").hidden = !stored;
byId("sign-out").addEventListener("click", () => {
  sessionStorage.removeItem(KEY);
  location.reload();
});
