// One open session: follows it, picks the scene to show, and redraws the page at most once a frame.

import { access } from "./credential.js";
import { byId } from "./dom.js";
import { Follower } from "./follower.js";
import { dotted } from "./format.js";
import { Cursor } from "./history/cursor.js";
import { showHistory } from "./history/view.js";
import { oncePerFrame } from "./pace.js";
import { notePlace } from "./place.js";
import { aimRuns, insertExample } from "./run.js";
import { showBanner, showMessage, showScreen } from "./screens.js";
import { client } from "./server.js";
import { showScenes } from "./sidebar.js";
import { offerTabs } from "./tabs.js";
import { TIMELINE_SCHEMA } from "./timeline/content.js";
import { closeTimeline, refreshPreview, showTimeline } from "./timeline/view.js";
import { sceneTitle, showHeading } from "./titles.js";
import { Tree } from "./tree/view.js";

/** @import { Place } from "./place.js" */
/** @import { MirroredScene, MirrorUpdate } from "./scened.js" */
/** @import { Timeline } from "./timeline/content.js" */

/** Browsers limit how often the address may change. */
const ADDRESS_DELAY_MS = 300;

const tree = new Tree(byId("content"), 4);
const modes = byId("modes");

/** @param {MirroredScene | undefined} scene */
const timelineOf = (scene) =>
  scene?.schema === TIMELINE_SCHEMA
    ? /** @type {Timeline} */ (/** @type {unknown} */ (scene.content))
    : undefined;

export class Workspace {
  /** @type {Place} */
  #place = {};
  /** @type {Cursor | undefined} */
  #cursor;
  /** What the tree shows, so that it is not drawn again for other scenes' changes. */
  #drawn = /** @type {unknown[]} */ ([]);
  #previewIsStale = false;
  #addressTimer = 0;
  #closer = new AbortController();
  #redraw = oncePerFrame(() => this.#closer.signal.aborted || this.#draw());
  #follower;

  /** @param {string} id */
  constructor(id) {
    const { signal } = this.#closer;
    this.session = client.session(id, { agent: "viewer" });
    this.#follower = new Follower(this.session, (update) => this.#hear(update), signal);
    modes.addEventListener("change", this.#redraw, { signal });
  }

  /** @param {Place} place */
  go(place) {
    clearTimeout(this.#addressTimer);
    this.#place = place;
    this.#chooseScene();
    this.#cursor?.seek(place.version);
    this.#redraw();
  }

  close() {
    clearTimeout(this.#addressTimer);
    this.#closer.abort();
    this.#cursor?.close();
    this.#cursor = undefined;
    closeTimeline();
  }

  /** @param {MirrorUpdate} update */
  #hear(update) {
    if (update.type === "snapshot") {
      this.#cursor?.close();
      this.#cursor = undefined;
    } else if (update.type === "commit") {
      for (const event of update.events) {
        if (event.sceneId === this.#cursor?.id) this.#cursor.hear(event);
        // The timeline that shows may play that one.
        else if (event.schema === TIMELINE_SCHEMA) this.#previewIsStale = true;
      }
    } else if (update.type === "connection" && update.connected) {
      this.#previewIsStale = true;
      this.#cursor?.seek(this.#cursor.pinned);
    }
    this.#redraw();
  }

  /** The scene that the address names, else the first timeline, else the first scene. */
  #chooseScene() {
    const { scenes } = this.#follower;
    const all = this.#place.scene ? [] : [...(scenes?.values() ?? [])];
    const id = this.#place.scene ?? (all.find(timelineOf) ?? all[0])?.id;
    if (id === this.#cursor?.id) return;
    this.#cursor?.close();
    const scene = id === undefined ? undefined : scenes?.get(id);
    this.#cursor = scene && new Cursor(this.session, scene, this.#redraw);
    this.#cursor?.seek(this.#place.version);
    if (this.#drawn[0] !== id) tree.reset();
    this.#drawn = [id];
  }

  #draw() {
    this.#notePinned();
    this.#chooseScene();
    const { scenes, problem } = this.#follower;
    const cursor = this.#cursor;
    const live = cursor && scenes?.get(cursor.id);
    showScenes(scenes, cursor?.id);
    showBanner(scenes ? problem : "");
    aimRuns({ session: this.session, compositionId: timelineOf(live) && live?.id });

    const scene = cursor?.past ? cursor.past.scene : live;
    const timeline = timelineOf(scene);
    const drawn = modes.querySelector(":checked")?.getAttribute("value") === "timeline" && timeline;
    modes.hidden = !timeline;
    if (!drawn) closeTimeline();
    offerTabs(
      drawn ? ["history", "clip", "run"] : cursor ? ["history", "run"] : scenes ? ["run"] : [],
    );
    showHistory(cursor, timelineOf(live) ?? timeline);

    const unseen = cursor?.takeUnseen() ?? [];
    if (!cursor || !scene) return this.#explainAbsence();
    const change = cursor.log.at(scene.version);
    const latest = change?.type === "patched" ? change.touches : [];
    if (drawn) {
      showScreen("timeline");
      const source = {
        session: this.session,
        compositionId: scene.id,
        version: cursor.past?.version,
      };
      const figures = showTimeline(source, drawn, cursor.past ? [] : unseen, latest);
      if (this.#previewIsStale) refreshPreview();
      this.#previewIsStale = false;
      showHeading(sceneTitle(scene), dotted(scene.id, figures));
    } else {
      showScreen("json");
      const now = [scene.id, scene.content, scene.version, change];
      if (now.some((part, index) => part !== this.#drawn[index])) tree.show(scene.content, latest);
      this.#drawn = now;
      const title = sceneTitle(scene);
      showHeading(title, dotted(title !== scene.id && scene.id, scene.schema));
    }
  }

  #explainAbsence() {
    const { scenes, problem } = this.#follower;
    const { id } = this.session;
    const { scene } = this.#place;
    const past = this.#cursor?.past;
    showHeading(scene ?? id, scene ? `In session ${id}` : "Session");
    if (!scenes && problem) return showMessage("This session cannot be opened", problem);
    if (!scenes) return showMessage("Opening the session", "A large one takes a moment.");
    if (past?.problem) return showMessage(`Version ${past.version} cannot be read`, past.problem);
    if (this.#cursor) {
      return showMessage(
        "This scene was deleted",
        "Move the history slider back to see what it held.",
      );
    }
    if (scene) {
      return showMessage(
        "No such scene yet",
        `This session has no scene “${scene}”. It will show here once it is created.`,
      );
    }
    const example = access.readOnly ? undefined : { label: "Try an example", act: insertExample };
    showMessage(
      "Waiting for the first scene",
      `Whatever is written to “${id}” shows here as it lands.`,
      example,
    );
  }

  /** Keeps the version in the address. A past version also ties the page to its scene. */
  #notePinned() {
    const cursor = this.#cursor;
    if (!cursor) return;
    // A compaction may have taken it.
    if ((cursor.pinned ?? Infinity) < cursor.log.oldest) cursor.seek(cursor.pinned);
    if (cursor.pinned === this.#place.version) return;
    this.#place = { session: this.session.id, scene: cursor.id, version: cursor.pinned };
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => notePlace(this.#place), ADDRESS_DELAY_MS);
  }
}
