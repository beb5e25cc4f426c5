// What to call a scene, and the page's heading.

import { byId, say } from "./dom.js";
import { brief } from "./format.js";

/**
 * A scene's own title or name if it has one, else its id.
 * @param {{id: string, content: unknown}} scene
 */
export function sceneTitle({ id, content }) {
  const { title, name } = Object(content);
  const own = [title, name].find((text) => typeof text === "string" && /\S/.test(text));
  return brief(own ?? id, 200);
}

/**
 * @param {string} title
 * @param {string} subtitle
 */
export function showHeading(title, subtitle) {
  say(byId("title"), title);
  say(byId("subtitle"), subtitle);
  byId("subtitle").title = subtitle;
  document.title = `${title} · scened`;
}
