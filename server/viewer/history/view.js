// The history slider, and the list of the changes around it.

import { Rows, bringIntoView, byId, fill, h, onKeys, say, set, slide, tinted } from "../dom.js";
import { clamp, dotted, moment, number } from "../format.js";
import { describe } from "./describe.js";

/** @import { Timeline } from "../timeline/content.js" */
/** @import { Cursor } from "./cursor.js" */

/** @typedef {ReturnType<typeof describe>} Words */
/** @typedef {Words & {version: number, selected: boolean, time: string}} Line */

/** The pixels of the list to show around the chosen change. */
const CONTEXT = 50;

const bar = byId("history-bar");
const slider = byId("version", HTMLInputElement);
const list = byId("changes");
const rows = new Rows(list, () => set(h("div"), { role: "option" }), drawLine);

/** @type {Cursor | undefined} */
let cursor;
/** The newest version in the list, which stays put while the chosen one is within it. */
let top = 0;
let revealed = 0;

/** @param {string} agent */
function hueOf(agent) {
  return [...agent].reduce((hue, letter) => (hue * 31 + letter.charCodeAt(0) * 47) % 360, 0);
}

/**
 * @param {HTMLElement} element
 * @param {Line} line
 */
function drawLine(element, { version, selected, agent, action, detail, time }) {
  set(element, {
    id: `change-${version}`,
    "aria-selected": selected,
    "aria-busy": !action,
    title: dotted(action, agent, detail),
  });
  const avatar = tinted(h("span", "avatar", [...agent][0]), hueOf(agent));
  fill(
    element,
    set(avatar, { "aria-hidden": true }),
    h("p", "", h("b", "cut", action), h("small", "", `v${version}`)),
    h("p", "", h("small", "cut", dotted(agent, detail)), h("small", "", time)),
  );
}

/**
 * @param {Cursor} cursor
 * @param {Timeline | undefined} timeline
 */
function drawBar({ log, version, pinned }, timeline) {
  const change = log.at(version);
  const { agent = "", action = "", detail = "" } = change ? describe(change, timeline) : {};
  const label = `Version ${number(version)} of ${number(log.latest)}`;
  slide(slider, {
    min: log.oldest,
    max: log.latest,
    value: version,
    text: dotted(label, agent, action, detail),
  });
  say(byId("version-label"), label);

  bar.classList.toggle("past", pinned !== undefined);
  const gone = version < log.firstEvent && "Older history was compacted";
  fill(
    byId("version-event"),
    gone || h("b", "", agent),
    change && !gone && ` · ${dotted(action, detail)}`,
  );
  set(byId("to-latest"), { "aria-disabled": pinned === undefined });
}

/**
 * @param {Cursor} cursor
 * @param {Timeline | undefined} timeline
 */
function drawList({ log, version }, timeline) {
  const { latest, firstEvent, pageSize } = log;
  if (version > top || version <= top - pageSize) top = version + (pageSize >> 1);
  top = clamp(top, Math.min(firstEvent + pageSize - 1, latest), latest);
  const bottom = Math.max(firstEvent, top - pageSize + 1);
  log.want(bottom, top);

  const versions = Array.from({ length: top - bottom + 1 }, (_, index) => top - index);
  rows.show(
    versions.map((at) => {
      const change = log.at(at);
      const words = change ? describe(change, timeline) : { agent: "", action: "", detail: "" };
      const time = change ? moment(change.time) : "";
      return { key: String(at), version: at, selected: at === version, time, ...words };
    }),
  );
  const selected = rows.element(String(version));
  set(list, { "aria-activedescendant": selected?.id });
  list.hidden = versions.length === 0;
  byId("newer").hidden = top >= latest;
  byId("older").hidden = bottom <= firstEvent;
  const compacted = firstEvent > 1 && bottom <= firstEvent;
  const start = `History begins at version ${number(log.oldest)}.`;
  const note = `${start} What came before was compacted away, which frees disk space.`;
  say(byId("history-note"), compacted ? note : "");
  if (selected && revealed !== version) bringIntoView(byId("history-panel"), selected, CONTEXT);
  revealed = version;
}

/**
 * @param {Cursor} [shown]
 * @param {Timeline} [timeline] The scene's content, if it is a timeline.
 */
export function showHistory(shown, timeline) {
  if (shown !== cursor) top = revealed = 0;
  cursor = shown;
  bar.hidden = !cursor;
  if (!cursor) return;
  drawBar(cursor, timeline);
  drawList(cursor, timeline);
}

const step = (/** @type {number} */ by) => () => cursor?.seek(cursor.version + by);

slider.addEventListener("input", () => cursor?.seek(slider.valueAsNumber));
byId("to-latest").addEventListener("click", step(Infinity));
byId("newer").addEventListener("click", () => cursor?.seek(top + 1));
byId("older").addEventListener("click", () => cursor?.seek(top - cursor.log.pageSize));
list.addEventListener("click", ({ target }) => {
  const key = rows.keyAt(target);
  if (key) cursor?.seek(Number(key));
});
onKeys(list, {
  ArrowUp: step(1),
  ArrowDown: step(-1),
  PageUp: step(10),
  PageDown: step(-10),
  Home: step(Infinity),
  End: step(-Infinity),
});
