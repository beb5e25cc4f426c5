// Paints the part of the tracks that is in view: the work follows the canvas, not the timeline.

import { brief, clock, dotted } from "../format.js";
import { kindOf, trackName } from "./content.js";
import { firstThat } from "./model.js";
import { HEIGHT, INSET, cornerRadius, extent, paintClip } from "./paint-clip.js";
import { ROW, RULER } from "./viewport.js";

/** @import { Brush } from "./brush.js" */
/** @import { Entry, Lane, Model } from "./model.js" */
/** @import { Viewport } from "./viewport.js" */

/** A narrower clip is a plain bar. Those that crowd each other share one, up to BAR wide. */
const SHAPED = 8;
const BAR = 3;
/** A change to more clips than this is not marked on each. */
const MOST_MARKED = 200;
/** The least room between two times on the ruler. */
const TICK_ROOM = 64;
const STEPS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

/**
 * @param {Brush} brush
 * @param {Viewport} view
 * @param {Model} model
 * @param {{chosen: string | undefined, changed: Set<string>}} marked Clips, by id.
 */
export function paint(brush, view, model, { chosen, changed }) {
  brush.begin(view.width, view.height);
  const { trackOrder } = model.content;
  const first = Math.max(0, view.row(RULER));
  const rows = trackOrder
    .slice(first, view.row(view.height) + 1)
    .map((id, index) => ({ id, y: view.y(first + index) }));
  const ticks = ticksIn(view);

  for (const { x } of ticks) brush.box(brush.variable("hover"), x, RULER, 1, view.height);
  for (const { id, y } of rows) {
    brush.box(brush.variable("hover"), 0, y + ROW - 1, view.width, 1);
    const { visible, muted } = model.content.tracks[id];
    brush.context.globalAlpha = visible && !muted ? 1 : 0.45;
    paintLane(brush, view, model.lane(id), y + INSET);
    brush.context.globalAlpha = 1;
  }
  /** @param {string | undefined} id */
  const inView = (id) => {
    const entry = model.clips.get(id ?? "");
    const row = rows.find((row) => row.id === entry?.clip.trackId);
    const shows =
      entry && row && view.x(entry.end) > view.names && view.x(entry.start) < view.width;
    return shows ? [{ entry, top: row.y + INSET }] : [];
  };
  for (const { entry, top } of changed.size > MOST_MARKED ? [] : [...changed].flatMap(inView)) {
    outline(brush, view, entry, top, "change-bright");
  }
  for (const { entry, top } of inView(chosen)) {
    // On top, so that the keyboard can show a clip that others cover.
    if (extent(view, entry).width >= SHAPED) paintClip(brush, view, entry, top);
    outline(brush, view, entry, top, "accent-text");
  }
  paintRuler(brush, view, ticks);
  paintMarkers(brush, view, model);
  paintNames(brush, view, model, rows);
}

/**
 * @param {Brush} brush
 * @param {Viewport} view
 * @param {Lane} lane
 * @param {number} top
 */
function paintLane(brush, view, lane, top) {
  const [origin, scale] = [view.x(0), view.scale];
  /** @type {Entry[]} */
  const shaped = [];
  /** @type {{entry: Entry, left: number, right: number}[]} */
  const bars = [];
  for (const entry of lane.during(view.time(view.names), view.time(view.width))) {
    const left = Math.round(origin + entry.start * scale);
    const right = Math.max(left + 1, Math.round(origin + entry.end * scale) - 1);
    const last = bars[bars.length - 1];
    if (right - left >= SHAPED) shaped.push(entry);
    else if (!last || left > last.right) bars.push({ entry, left, right });
    else if (last.right - last.left < BAR) last.right = Math.max(last.right, right);
    else if (right > last.right + 1) bars.push({ entry, left: last.right + 1, right });
  }

  // From the top down, to leave out the clips that others hide altogether.
  const covered = new Uint8Array(view.width + 1);
  const showing = shaped
    .sort((a, b) => Number(b.clip.order) - Number(a.clip.order))
    .filter((entry) => {
      const { left, width } = extent(view, entry);
      const columns = covered.subarray(left, left + width);
      return columns.includes(0) && columns.fill(1);
    })
    .reverse();
  for (const entry of showing) paintClip(brush, view, entry, top);

  const paths = Map.groupBy(bars, ({ entry }) => kindOf(entry.clip).hue);
  for (const [hue, group] of paths) {
    brush.context.fillStyle = brush.tint("edge", hue);
    for (const { left, right } of group) brush.context.fillRect(left, top, right - left, HEIGHT);
  }
}

/**
 * @param {Brush} brush
 * @param {Viewport} view
 * @param {Entry} entry
 * @param {number} top
 * @param {string} colour
 */
function outline(brush, view, entry, top, colour) {
  const { context } = brush;
  const { left, width } = extent(view, entry);
  context.strokeStyle = brush.variable(colour);
  context.lineWidth = 2;
  context.beginPath();
  context.roundRect(left, top, width, HEIGHT, cornerRadius(width));
  context.stroke();
}

/** @param {Viewport} view */
function ticksIn(view) {
  const least = (TICK_ROOM * (view.span < 3600 ? 1 : 1.5)) / view.scale;
  const step =
    STEPS.find((step) => step >= least) ?? 3600 * 2 ** Math.ceil(Math.log2(least / 3600));
  const first = Math.max(0, Math.floor(view.time(view.names) / step));
  const length = Math.ceil(view.time(view.width) / step) - first;
  const decimals = step >= 1 ? 0 : step >= 0.1 ? 1 : 2;
  return Array.from({ length }, (_, index) => {
    const time = (first + index) * step;
    return { x: Math.round(view.x(time)), label: clock(time, decimals) };
  });
}

/**
 * @param {Brush} brush
 * @param {Viewport} view
 * @param {{x: number, label: string}[]} ticks
 */
function paintRuler(brush, view, ticks) {
  brush.box(brush.variable("surface"), 0, 0, view.width, RULER);
  brush.box(brush.variable("line"), 0, RULER - 1, view.width, 1);
  for (const { x, label } of ticks) {
    brush.box(brush.variable("line-strong"), x, 6, 1, 10);
    const style = { colour: brush.variable("muted"), room: 200, size: 10, weight: 400 };
    if (x + label.length * 6 < view.width) brush.write(label, x + 5, 11.5, style);
  }
}

/**
 * @param {Brush} brush
 * @param {Viewport} view
 * @param {Model} model
 */
function paintMarkers(brush, view, { markers }) {
  const after = (/** @type {number} */ x) =>
    firstThat(markers.length, (index) => view.x(markers[index].time) >= x);
  for (let index = after(view.names); index < markers.length;) {
    const { time, label, color } = markers[index];
    const x = Math.round(view.x(time)) + 0.5;
    if (x > view.width) break;
    index = Math.max(index + 1, after(x + 4));
    const y = RULER - 16;
    for (const [colour, grow] of /** @type {const} */ ([
      [brush.variable("line-strong"), 1],
      [color, 0],
    ])) {
      const [left, right] = [x - 3.5 - grow, x + 3.5 + grow];
      brush.polygon(
        colour,
        [left, y - grow],
        [right, y - grow],
        [right, y + 7],
        [x, y + 11 + grow],
        [left, y + 7],
      );
    }
    const room = Math.min(view.x(markers[index]?.time ?? Infinity) - 6, view.width) - x - 9;
    const style = { colour: brush.variable("text"), room, size: 10.5 };
    if (room > 12) brush.write(brief(label, 200), x + 9, y + 5.5, style);
  }
}

/**
 * @param {Brush} brush
 * @param {Viewport} view
 * @param {Model} model
 * @param {{id: string, y: number}[]} rows
 */
function paintNames(brush, view, model, rows) {
  const { content } = model;
  const room = view.names - 20;
  brush.box(brush.variable("surface"), 0, RULER, view.names, view.height);
  for (const { id, y } of rows) {
    const { type, visible, muted, solo, locked } = content.tracks[id];
    const kind = type === "midi" && "MIDI";
    const state = dotted(
      kind,
      !visible && "Hidden",
      muted && "Muted",
      solo && "Solo",
      locked && "Locked",
    );
    const middle = y + ROW / 2;
    const empty = model.lane(id).entries.length === 0;
    const name = { colour: brush.variable(empty ? "muted" : "text"), room, size: 12 };
    brush.write(trackName(content, id), 14, state ? middle - 6 : middle, name);
    const small = { colour: brush.variable("muted"), room, size: 10, weight: 400 };
    if (state) brush.write(state, 14, middle + 8, small);
    brush.box(brush.variable("hover"), 0, y + ROW - 1, view.names, 1);
  }
  brush.box(brush.variable("surface"), 0, 0, view.names, RULER - 1);
  brush.box(brush.variable("line"), 0, RULER - 1, view.names, 1);
  brush.box(brush.variable("line"), view.names - 1, 0, 1, view.height);
  brush.write("Tracks", 14, RULER / 2, { colour: brush.variable("muted"), room, size: 12 });
}
