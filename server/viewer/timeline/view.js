// A timeline on the page: ties its preview, playhead, tracks and inspector together.

import { Rows, byId, h } from "../dom.js";
import { brief, clock, count, dotted, number } from "../format.js";
import { openTab } from "../tabs.js";
import { offerDivider } from "./divider.js";
import { offerExports } from "./export.js";
import { inspect } from "./inspector.js";
import { Model, touchedClips } from "./model.js";
import { Preview } from "./preview.js";
import { Tracks } from "./tracks.js";
import { Transport } from "./transport.js";

/** @import { Touch } from "../history/touches.js" */
/** @import { Timeline } from "./content.js" */
/** @import { Source } from "./preview.js" */

const MOST_MARKERS_READ = 200;
const SILENT_KINDS = ["midi", "audio", "motion-null"];

/** @type {{source: Source, model: Model, latest: Touch[]} | undefined} */
let shown;

const preview = new Preview();
const transport = new Transport(() => {
  tracks.movePlayhead(transport.time, transport.taken && !transport.playing);
  refreshPreview();
});
const tracks = new Tracks({
  seek: (time) => transport.scrub(time),
  choose() {
    if (tracks.chosen) openTab("clip");
    showClip();
  },
});
const markers = new Rows(
  byId("markers"),
  () => h("li"),
  (item, /** @type {{text: string}} */ { text }) => (item.textContent = text),
);
offerDivider();
offerExports(() => shown && { ...shown.source, time: transport.time });

export function refreshPreview() {
  if (shown) preview.show(shown.source, transport.time);
}

function showClip() {
  if (shown) inspect(shown.source.session.id, shown.model.content, tracks.chosen, shown.latest);
}

/**
 * Goes to where the picture has just changed, as far as the user has not gone elsewhere.
 * @param {Model} model
 * @param {Touch[]} touches
 */
function followWork(model, touches) {
  const entries = [...touchedClips(touches)].map((id) => model.clips.get(id));
  const entry = entries.findLast((entry) => entry && !SILENT_KINDS.includes(entry.clip.kind));
  if (!entry) return;
  tracks.revealChange(entry);
  const misses = transport.time <= entry.start || transport.time >= entry.end;
  if (misses && !transport.taken) transport.moveTo((entry.start + entry.end) / 2);
}

/**
 * @param {Source} source
 * @param {Timeline} content
 * @param {Touch[]} unseen What has changed in `content` since it was last shown.
 * @param {Touch[]} latest The change that made this version.
 * @returns {string} The timeline's figures, in a line.
 */
export function showTimeline(source, content, unseen, latest) {
  if (
    shown &&
    (shown.source.session !== source.session || shown.source.compositionId !== source.compositionId)
  ) {
    closeTimeline();
  }
  const before = shown?.model;
  const model = before?.after(content, unseen) ?? new Model(content);
  shown = { source, model, latest };

  byId("timeline").style.setProperty("--aspect", String(content.width / content.height));
  transport.setLength(model.end, content.frameRate);
  // Many timelines open on black.
  if (!transport.taken && model !== before) transport.moveTo(model.end / 2);
  tracks.show(model, touchedClips(latest));
  tracks.movePlayhead(transport.time, false);
  followWork(model, unseen);
  markers.show(
    model.markers.slice(0, MOST_MARKERS_READ).map(({ label, time }, index) => ({
      key: String(index),
      text: `${brief(label, 200) || "Marker"} at ${clock(time)}`,
    })),
  );
  showClip();
  if (model !== before || unseen.length > 0) refreshPreview();

  return dotted(
    count(content.trackOrder.length, "track"),
    count(model.clips.size, "clip"),
    count(model.markers.length, "marker"),
    `${content.width} × ${content.height}`,
    `${number(content.frameRate)} fps`,
  );
}

export function closeTimeline() {
  if (!shown) return;
  shown = undefined;
  transport.pause();
  transport.taken = false;
  tracks.reset();
  preview.reset();
}
