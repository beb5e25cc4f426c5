// The panel that shows what the chosen clip holds.

import { byId, fill, h, set, tinted } from "../dom.js";
import { brief, clock, count, number } from "../format.js";
import { linkTo } from "../place.js";
import { Tree } from "../tree/view.js";
import { actionsOf, clipName, kindOf, trackName } from "./content.js";

/** @import { Child } from "../dom.js" */
/** @import { Touch } from "../history/touches.js" */
/** @import { Timeline } from "./content.js" */
/** @import { Entry } from "./model.js" */

/** The JSON below has the rest. */
const MOST_LISTED = 40;

const tree = new Tree(byId("clip-json"), 1);
let shownId = "";

/**
 * @param {string} title
 * @param {[string, Child][]} facts Those without a value are left out.
 */
function section(title, facts) {
  const given = facts.filter(([, value]) => value);
  const terms = given
    .slice(0, MOST_LISTED)
    .flatMap(([name, value]) => [h("dt", "", brief(name, 80)), h("dd", "", value)]);
  if (given.length === 0) return [];
  const heading =
    given.length > MOST_LISTED
      ? `${title}, first ${MOST_LISTED} of ${number(given.length)}`
      : title;
  return [heading && h("h3", "", heading), h("dl", "", ...terms)];
}

/**
 * @param {string} session
 * @param {Timeline} timeline
 * @param {Entry} entry
 */
function facts(session, timeline, { id, clip, start, end }) {
  const { label, hue } = kindOf(clip);
  const { compositionId: scene, transitionIn, transitionOut } = clip;
  const link = scene && set(h("a", "link", scene), { href: linkTo({ session, scene }) });
  const transition = (/** @type {typeof transitionIn} */ it) =>
    it && `${it.type}, ${number(it.duration)} s`;
  return [
    h("header", "", h("h2", "cut", clipName(clip)), tinted(h("span", "chip", label), hue)),
    ...section("", [
      ["Track", trackName(timeline, clip.trackId)],
      ["Time", `${clock(start)} to ${clock(end)}`],
      ["Duration", `${number(clip.duration)} s`],
      ["Text", clip.text && brief(clip.text.text, 400)],
      ["Notes", clip.notes && number(clip.notes.length)],
      ["Plays", link],
      ["Transition in", transition(transitionIn)],
      ["Transition out", transition(transitionOut)],
      ["Effects", brief(clip.effects.map((effect) => effect.type).join(", "), 400)],
      ["Id", h("code", "", id)],
    ]),
    ...section(
      "Keyframes",
      Object.entries(clip.keyframes).map(([property, keys]) => {
        const times =
          keys.length > 6
            ? count(keys.length, "key")
            : `at ${keys.map((key) => number(key.time)).join(", ")} s`;
        return [property, times];
      }),
    ),
    ...section(
      "Actions",
      actionsOf(clip).map(({ action, start, duration }) => [
        action,
        `${number(start)} to ${number(start + duration)} s`,
      ]),
    ),
  ];
}

/**
 * @param {string} session
 * @param {Timeline} timeline
 * @param {Entry | undefined} entry
 * @param {Touch[]} touches The timeline's latest change.
 */
export function inspect(session, timeline, entry, touches) {
  byId("clip").hidden = !entry;
  byId("no-clip").hidden = Boolean(entry);
  if (!entry) return;
  if (entry.id !== shownId) tree.reset();
  shownId = entry.id;
  // Drawing the same again would take the focus and the selection.
  const next = h("div", "", ...facts(session, timeline, entry));
  if (!next.isEqualNode(byId("clip-facts").firstChild)) fill(byId("clip-facts"), next);
  const own = touches.filter(
    ({ path }) => path.length > 2 && path[0] === "clips" && path[1] === entry.id,
  );
  tree.show(
    entry.clip,
    own.map((touch) => ({ ...touch, path: touch.path.slice(2) })),
  );
}
