// A change in words: who did what, and to what.

import { brief, number } from "../format.js";

/** @import { Timeline } from "../timeline/content.js" */
/** @import { Change } from "./log.js" */

const VERBS = { set: "Changed", insert: "Added", remove: "Removed", append: "Appended to" };

/** @param {string[]} names */
function listOf(names) {
  const [first, ...rest] = new Set(names);
  return `${brief(first ?? "", 120)}${rest.length ? ` and ${number(rest.length)} more` : ""}`;
}

/**
 * The names of the clips, tracks and markers that a change touched, as they are now.
 * @param {Change} change
 * @param {Timeline} timeline
 */
function entitiesOf({ touches }, { clips, tracks, markers }) {
  return touches.flatMap(({ path: [kind, id] }) => {
    if (id === undefined) return [];
    if (kind === "clips") return clips[id]?.name || id;
    if (kind === "tracks") return tracks[id]?.name || id;
    return kind === "markers" ? markers[id]?.label || id : [];
  });
}

/**
 * @param {Change} change
 * @param {Timeline} [timeline] The scene's content, if it is a timeline.
 * @returns {{agent: string, action: string, detail: string}}
 */
export function describe(change, timeline) {
  const { type, tool = "", touches } = change;
  const agent = change.agent || "anonymous";
  if (type !== "patched") {
    return {
      agent,
      action: type === "created" ? "Created the scene" : "Deleted the scene",
      detail: tool,
    };
  }
  if (touches.length === 0) return { agent, action: tool || "Changed nothing", detail: "" };
  if (touches[0].path.length === 0 && touches[0].kind === "set") {
    return { agent, action: "Replaced the content", detail: tool };
  }
  const entities = timeline ? entitiesOf(change, timeline) : [];
  if (timeline && tool) return { agent, action: tool, detail: listOf(entities) };
  const paths = listOf(touches.map(({ path }) => `/${path.join("/")}`));
  const verb =
    VERBS[touches.every(({ kind }) => kind === touches[0].kind) ? touches[0].kind : "set"];
  return { agent, action: `${verb} ${entities.length ? listOf(entities) : paths}`, detail: tool };
}
