// The handle that shares the height between the preview and the tracks.

import { byId, onKeys, set } from "../dom.js";
import { clamp } from "../format.js";

const divider = byId("divider");
const [LEAST, MOST, STEP] = [15, 65, 5];

const share = () => Number(divider.getAttribute("aria-valuenow"));

/** @param {number} percent The tracks' share of the window's height. */
function resize(percent) {
  const kept = clamp(percent, LEAST, MOST);
  set(divider, { "aria-valuemin": LEAST, "aria-valuemax": MOST, "aria-valuenow": kept.toFixed(1) });
  byId("tracks").style.setProperty("--share", String(kept));
}

export function offerDivider() {
  resize(40);
  let grabbed = 0;
  const height = (/** @type {PointerEvent} */ event) => (100 * event.clientY) / innerHeight;
  divider.addEventListener("pointerdown", (event) => {
    divider.setPointerCapture(event.pointerId);
    grabbed = share() + height(event);
  });
  divider.addEventListener("pointermove", (event) => {
    if (divider.hasPointerCapture(event.pointerId)) resize(grabbed - height(event));
  });
  onKeys(divider, {
    ArrowUp: () => resize(share() + STEP),
    ArrowDown: () => resize(share() - STEP),
  });
}
