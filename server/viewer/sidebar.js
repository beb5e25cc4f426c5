// The lists of sessions and scenes.

import { access, askForCredential } from "./credential.js";
import { Rows, byId, fill, h, icon, say, set } from "./dom.js";
import { count, explain, number } from "./format.js";
import { sleep } from "./pace.js";
import { currentPlace, linkTo } from "./place.js";
import { RETRY_MS, client, codeOf, showConnection } from "./server.js";
import { TIMELINE_SCHEMA } from "./timeline/content.js";
import { sceneTitle } from "./titles.js";

/** @import { MirroredScene, SessionSummary } from "./scened.js" */

/**
 * @typedef {object} Link
 * @property {string} href
 * @property {string} name
 * @property {string} [symbol]
 * @property {string} [detail]
 * @property {string} aside
 * @property {"page" | "true"} [current]
 */

/** The filter finds the rest. */
const MOST_LISTED = 200;
const FILTERED_FROM = 12;

const sessionFilter = byId("session-filter", HTMLInputElement);
const sceneFilter = byId("scene-filter", HTMLInputElement);
const sessionRows = linkList("session-list");
const sceneRows = linkList("scene-list");

/** @type {SessionSummary[] | undefined} */
let sessions;
let problem = "";
/** @type {{scenes?: ReadonlyMap<string, MirroredScene>, shown?: string}} */
let open = {};

/** @param {string} id */
function linkList(id) {
  const draw = (/** @type {HTMLElement} */ item, /** @type {Link} */ link) => {
    const anchor = set(item.children[0], { href: link.href, "aria-current": link.current });
    const label = h(
      "span",
      "label cut",
      h("span", "cut", link.name),
      link.detail && h("small", "cut", link.detail),
    );
    fill(anchor, link.symbol && icon(link.symbol), label, h("small", "", link.aside));
  };
  return new Rows(byId(id), () => h("li", "", h("a")), draw);
}

/**
 * The first items that a filter lets through, the open one among them, and a note on the rest.
 * @template Item
 * @param {Item[]} items
 * @param {HTMLInputElement} filter
 * @param {(item: Item) => string} textOf
 * @param {(item: Item) => boolean} isOpen
 */
function listed(items, filter, textOf, isOpen) {
  const wanted = filter.value.trim().toLowerCase();
  const found = wanted
    ? items.filter((item) => textOf(item).toLowerCase().includes(wanted))
    : items;
  const shown = found.filter((item, index) => index < MOST_LISTED || isOpen(item));
  const rest = found.length - shown.length;
  return { shown, note: rest > 0 ? `Type above to find the other ${number(rest)}.` : "" };
}

function drawSessions() {
  const { session } = currentPlace();
  const all = (sessions ?? []).map(({ sessionId: id, sceneCount, problem }) => ({
    id,
    aside: problem ? "damaged" : count(sceneCount, "scene"),
  }));
  if (session && !all.some(({ id }) => id === session)) all.unshift({ id: session, aside: "" });
  const { shown, note } = listed(
    all,
    sessionFilter,
    ({ id }) => id,
    ({ id }) => id === session,
  );
  sessionRows.show(
    shown.map(({ id, aside }) => ({
      key: id,
      href: linkTo({ session: id }),
      name: id,
      aside: id === session && open.scenes ? count(open.scenes.size, "scene") : aside,
      current: id === session ? "true" : undefined,
    })),
  );
  const typed = sessionFilter.value.trim();
  const offer = typed && !note && `Press Enter to open “${typed}”.`;
  say(
    byId("session-note"),
    problem || offer || note || (sessions && !all.length ? "None yet." : ""),
  );
  say(byId("session-count"), sessions?.length ? number(sessions.length) : "");
}

function drawScenes() {
  const { session } = currentPlace();
  const all = [...(open.scenes?.values() ?? [])];
  const textOf = (/** @type {MirroredScene} */ scene) =>
    `${sceneTitle(scene)} ${scene.id} ${scene.schema}`;
  const { shown, note } = listed(all, sceneFilter, textOf, ({ id }) => id === open.shown);
  sceneRows.show(
    shown.map((scene) => ({
      key: scene.id,
      href: linkTo({ session, scene: scene.id }),
      name: sceneTitle(scene),
      symbol:
        scene.schema === TIMELINE_SCHEMA
          ? "timeline"
          : scene.schema === "ms-scene-v1"
            ? "stream"
            : "json",
      detail: scene.schema || "no schema",
      aside: `v${scene.version}`,
      current: scene.id === open.shown ? "page" : undefined,
    })),
  );
  byId("scenes").hidden = all.length === 0;
  byId("scene-search").hidden = all.length < FILTERED_FROM && !sceneFilter.value;
  say(byId("scene-note"), shown.length === 0 ? "No scene matches." : note);
  say(byId("scene-count"), number(all.length));
}

/**
 * @param {ReadonlyMap<string, MirroredScene>} [scenes] Those of the open session.
 * @param {string} [shown]
 */
export function showScenes(scenes, shown) {
  if (!scenes) sceneFilter.value = "";
  open = { scenes, shown };
  drawSessions();
  drawScenes();
}

/** Sessions cannot be watched, so this asks now and then, and less often if that is slow. */
export async function followSessions() {
  byId("open-session").hidden = Boolean(access.session);
  while (!access.session) {
    const start = performance.now();
    try {
      if (!document.hidden) {
        const latest = await client.sessions({
          signal: AbortSignal.timeout(sessions ? 10_000 : 60_000),
        });
        sessions = latest.sort((a, b) => Number(b.updatedAt ?? 0) - Number(a.updatedAt ?? 0));
      }
      problem = "";
    } catch (error) {
      if (codeOf(error) === "UNAUTHENTICATED") return askForCredential(explain(error));
      const unreachable = codeOf(error) === undefined || codeOf(error) === "UNAVAILABLE";
      problem = unreachable ? "The server does not answer." : explain(error);
    }
    if (!currentPlace().session) showConnection(problem ? "reconnecting" : "live");
    drawSessions();
    await sleep(RETRY_MS + (problem ? 0 : Math.min(10 * (performance.now() - start), 15_000)));
  }
}

sessionFilter.addEventListener("input", drawSessions);
sceneFilter.addEventListener("input", drawScenes);
byId("open-session").addEventListener("submit", (event) => {
  event.preventDefault();
  const session = sessionFilter.value.trim();
  if (!session) return;
  sessionFilter.value = "";
  location.hash = linkTo({ session });
  drawSessions();
});
// On a narrow screen the sidebar is a drawer, which closes once it has been used.
addEventListener("hashchange", () => byId("sidebar").togglePopover(false));
