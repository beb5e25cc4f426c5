// The address holds what the page shows: `#session=demo&scene=comp-1&version=7`.

/** @typedef {{session?: string, scene?: string, version?: number}} Place */

/** A "+" is itself and not a space, since secrets are often pasted in as base64. */
export const addressFields = () =>
  new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));

/** @returns {Place} */
export function currentPlace() {
  const fields = addressFields();
  const version = Number(fields.get("version"));
  return {
    session: fields.get("session")?.trim() || undefined,
    scene: fields.get("scene")?.trim() || undefined,
    version: Number.isSafeInteger(version) && version > 0 ? version : undefined,
  };
}

/** @param {Place} place */
export function linkTo(place) {
  const given = Object.entries(place).filter(([, value]) => value !== undefined);
  return `#${given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&")}`;
}

/**
 * Changes the address without a step for the Back button, or a `hashchange` event.
 * @param {Place} place
 */
export function notePlace(place) {
  history.replaceState(null, "", linkTo(place));
}
