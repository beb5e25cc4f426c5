// Paints one clip: its name, and its keyframes, actions, notes and transitions.

import { actionsOf, clipName, kindOf, swatchOf } from "./content.js";
import { ROW } from "./viewport.js";

/** @import { Brush } from "./brush.js" */
/** @import { Clip } from "./content.js" */
/** @import { Entry } from "./model.js" */
/** @import { Viewport } from "./viewport.js" */

export const INSET = 3;
export const HEIGHT = ROW - 2 * INSET - 1;
/** A narrower clip has no room for details. */
const DETAILED = 28;

/** @param {number} width Thin clips come in thousands, and square corners are quicker. */
export const cornerRadius = (width) => (width < 14 ? 0 : Math.min(6, width / 4));

/**
 * A clip's pixels across, cut to a little more than the canvas.
 * @param {Viewport} view
 * @param {Entry} entry
 */
export function extent(view, entry) {
  const left = Math.round(Math.max(view.x(entry.start), view.names - 16));
  const right = Math.round(Math.min(view.x(entry.end), view.width + 16));
  return { left, width: Math.max(1, right - left - 1) };
}

/**
 * @param {Brush} brush
 * @param {Viewport} view
 * @param {Entry} entry
 * @param {number} top
 */
export function paintClip(brush, view, entry, top) {
  const { clip } = entry;
  const { hue } = kindOf(clip);
  const { left, width } = extent(view, entry);
  const radius = cornerRadius(width);
  brush.box(brush.tint("edge", hue), left, top, width, HEIGHT, radius);
  brush.box(
    brush.tint("fill", hue),
    left + 1,
    top + 1,
    width - 2,
    HEIGHT - 2,
    radius && radius - 1,
  );
  if (width < DETAILED) return;

  /** @type {Strip} */
  const strip = {
    x: (time) => view.x(entry.start + time),
    left: left + 2,
    right: left + width - 2,
    y: top + HEIGHT - 8,
    hue,
  };
  paintTransitions(brush, clip, strip, top);
  const details =
    paintNotes(brush, clip, strip) +
    paintActions(brush, clip, strip) +
    paintKeys(brush, clip, strip);

  // The name stays in sight while the clip's start is scrolled away.
  let x = Math.max(left, view.names) + 7;
  const y = top + (details ? 10 : HEIGHT / 2 + 0.5);
  const swatch = strip.right - x > 60 && swatchOf(clip);
  if (swatch) {
    brush.box(brush.tint("mark", hue), x, y - 5.5, 10, 10, 3);
    brush.box(swatch, x + 1, y - 4.5, 8, 8, 2);
    x += 15;
  }
  const room = strip.right - x;
  if (room > 12) brush.write(clipName(clip), x, y, { colour: brush.tint("text", hue), room });
}

/**
 * The band along a clip's foot.
 * @typedef {object} Strip
 * @property {(time: number) => number} x Places a time that counts from the clip's start.
 * @property {number} left
 * @property {number} right
 * @property {number} y
 * @property {number} hue
 */

/**
 * @param {Brush} brush
 * @param {Clip} clip
 * @param {Strip} strip
 * @param {number} top
 */
function paintTransitions(brush, { transitionIn, transitionOut, duration }, strip, top) {
  const wedge = (/** @type {number} */ edge, /** @type {number} */ tip) => {
    const [from, to] = [edge, tip].map((time) =>
      Math.max(strip.left, Math.min(strip.x(time), strip.right)),
    );
    const foot = top + HEIGHT - 2;
    brush.polygon(brush.tint("edge", strip.hue), [from, top + 2], [to, foot], [from, foot]);
  };
  if (transitionIn) wedge(0, transitionIn.duration / 2);
  if (transitionOut) wedge(duration, duration - transitionOut.duration / 2);
}

/**
 * @param {Brush} brush
 * @param {Clip} clip
 * @param {Strip} strip
 * @returns {number} How many the clip has.
 */
function paintNotes(brush, { notes = [] }, strip) {
  const low = notes.reduce((pitch, note) => Math.min(pitch, note.pitch), 127);
  const high = notes.reduce((pitch, note) => Math.max(pitch, note.pitch), 0);
  const colour = brush.tint("mark", strip.hue);
  const painted = new Set();
  for (const { time, duration, pitch } of notes) {
    const left = Math.round(Math.max(strip.x(time), strip.left));
    const right = Math.min(strip.x(time + duration), strip.right);
    const y = Math.round(strip.y + 2 - (7 * (pitch - low)) / Math.max(1, high - low));
    if (right < left - 1 || painted.has(left * 4096 + y)) continue;
    painted.add(left * 4096 + y);
    brush.box(colour, left, y, Math.max(2, right - left), 3);
  }
  return notes.length;
}

/**
 * @param {Brush} brush
 * @param {Clip} clip
 * @param {Strip} strip
 * @returns {number} How many the clip has.
 */
function paintActions(brush, clip, strip) {
  const actions = actionsOf(clip);
  for (const { action, start, duration } of actions) {
    const left = Math.max(strip.x(start), strip.left);
    const width = Math.min(strip.x(start + duration), strip.right) - left - 1;
    if (width <= 0) continue;
    // A gap, where it starts before the last has ended.
    brush.box(brush.tint("fill", strip.hue), left - 1, strip.y - 5, 3, 11);
    brush.box(brush.tint("edge", strip.hue), left, strip.y - 5, width, 11, 3);
    const colour = brush.tint("text", strip.hue);
    if (width > 20)
      brush.write(action, left + 3, strip.y + 0.5, { colour, room: width - 2, size: 9 });
  }
  return actions.length;
}

/**
 * @param {Brush} brush
 * @param {Clip} clip
 * @param {Strip} strip
 * @returns {number} How many properties have keys.
 */
function paintKeys(brush, clip, strip) {
  const properties = Object.values(clip.keyframes);
  const places = new Set();
  for (const keys of properties) {
    for (const { time } of keys) {
      const x = strip.x(time);
      if (x < strip.left - 4 || x > strip.right + 4) continue;
      // A key on the clip's edge moves inside it.
      places.add(Math.round(Math.max(strip.left + 5, Math.min(x, strip.right - 5))));
    }
  }
  const [colour, y, size] = [brush.tint("mark", strip.hue), strip.y + 1, 4];
  for (const x of places) {
    brush.polygon(colour, [x - size, y], [x, y - size], [x + size, y], [x, y + size]);
  }
  return properties.length;
}
