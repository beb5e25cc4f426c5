// What the viewer reads of a timeline's JSON, which docs/timeline.schema.json describes in full.

import { brief } from "../format.js";

export const TIMELINE_SCHEMA = "scened.timeline.v1";

/**
 * @typedef {object} Timeline
 * @property {string} name
 * @property {number} width
 * @property {number} height
 * @property {number} frameRate
 * @property {string[]} trackOrder
 * @property {Record<string, Track>} tracks
 * @property {Record<string, {time: number, label: string, color: string}>} markers
 * @property {Record<string, Clip>} clips
 */

/**
 * @typedef {object} Track
 * @property {string} type
 * @property {string} name
 * @property {boolean} visible
 * @property {boolean} muted
 * @property {boolean} solo
 * @property {boolean} locked
 */

/**
 * @typedef {object} Clip
 * @property {string} trackId
 * @property {string} kind
 * @property {string} name
 * @property {number} start
 * @property {number} duration
 * @property {number} order
 * @property {string} [color]
 * @property {string} [compositionId]
 * @property {{text: string}} [text]
 * @property {{appearances: Paint[]}} [motion]
 * @property {{type: string, duration: number}} [transitionIn]
 * @property {{type: string, duration: number}} [transitionOut]
 * @property {{time: number, duration: number, pitch: number}[]} [notes]
 * @property {Record<string, {time: number}[]>} keyframes
 * @property {{type: string, name?: string, actions?: Action[]}[]} effects
 */

/** @typedef {{r: number, g: number, b: number}} Rgb */
/** @typedef {{stops: {color: Rgb}[]}} Gradient */
/** @typedef {{kind: string, visible: boolean, color?: Rgb, gradient?: Gradient}} Paint */
/** @typedef {{action: string, start: number, duration: number}} Action */

/** @type {Record<string, {label: string, hue: number}>} */
const KINDS = {
  solid: { label: "Solid", hue: 245 },
  text: { label: "Text", hue: 305 },
  "motion-shape": { label: "Shape", hue: 190 },
  "motion-adjustment": { label: "Adjustment", hue: 50 },
  "motion-null": { label: "Null", hue: 275 },
  composition: { label: "Composition", hue: 215 },
  midi: { label: "MIDI", hue: 150 },
  audio: { label: "Audio", hue: 130 },
  figure: { label: "Figure", hue: 355 },
};

/** @param {Clip} clip */
export function kindOf(clip) {
  const figure = clip.effects.some((effect) => effect.type === "stick-figure");
  return KINDS[figure ? "figure" : clip.kind];
}

/**
 * The colour by which a solid or a shape is known.
 * @param {Clip} clip
 */
export function swatchOf(clip) {
  if (kindOf(clip) === KINDS.solid) return clip.color;
  const paints = clip.motion?.appearances.filter((paint) => paint.visible) ?? [];
  const paint = paints.findLast(({ kind }) => kind !== "stroke") ?? paints[0];
  const colour = paint?.gradient?.stops[0].color ?? paint?.color;
  return colour && `color(srgb ${colour.r} ${colour.g} ${colour.b})`;
}

/** @param {Clip} clip */
export const clipName = (clip) => brief(clip.name || clip.text?.text || kindOf(clip).label, 200);

/**
 * @param {Timeline} timeline
 * @param {string} id
 */
export const trackName = (timeline, id) => brief(timeline.tracks[id]?.name || id, 200);

/** @param {Clip} clip */
export const actionsOf = (clip) => clip.effects.flatMap((effect) => effect.actions ?? []);
