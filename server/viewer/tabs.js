// The tabs of the side panel.

import { byId, onKeys, set } from "./dom.js";

const NAMES = /** @type {const} */ (["history", "clip", "run"]);
/** @typedef {typeof NAMES[number]} Tab */

/** @type {Tab[]} */
let offered = [];
/** @type {Tab} The user's choice, which outlasts scenes that do not offer it. */
let wanted = "history";

const shown = () => (offered.includes(wanted) ? wanted : offered[0]);

function draw() {
  byId("panel").hidden = offered.length === 0;
  for (const name of NAMES) {
    const selected = name === shown();
    const tab = set(byId(`${name}-tab`), {
      "aria-selected": selected,
      tabindex: selected ? 0 : -1,
    });
    tab.hidden = !offered.includes(name);
    byId(`${name}-panel`).hidden = !selected;
  }
}

/** @param {Tab[]} tabs */
export function offerTabs(tabs) {
  if (tabs.join() === offered.join()) return;
  offered = tabs;
  draw();
}

/** @param {Tab} tab */
export function openTab(tab) {
  wanted = tab;
  draw();
}

/** @param {number} index Counts round. */
function focusTab(index) {
  openTab(offered.at(index % offered.length) ?? wanted);
  byId(`${wanted}-tab`).focus();
}

for (const name of NAMES) {
  const tab = byId(`${name}-tab`);
  tab.addEventListener("click", () => openTab(name));
  // A panel in use is chosen, and stays when more tabs are offered.
  byId(`${name}-panel`).addEventListener("focusin", () => openTab(name));
  onKeys(tab, {
    ArrowLeft: () => focusTab(offered.indexOf(name) - 1),
    ArrowRight: () => focusTab(offered.indexOf(name) + 1),
    Home: () => focusTab(0),
    End: () => focusTab(-1),
  });
}
