// Which part of the tracks shows, and where a time or a track lies on the canvas.

import { clamp } from "../format.js";

export const RULER = 40;
export const ROW = 38;
/** The room on either side of the clips. */
const MARGIN = 12;
/** Browsers cannot scroll an element that is much wider. */
const WIDEST = 16_000_000;
const MOST_PIXELS_A_SECOND = 3000;

export class Viewport {
  width = 0;
  height = 0;
  left = 0;
  top = 0;
  /** The seconds that can be scrolled through. */
  span = 1;
  /** @type {number | undefined} Pixels a second. While it is undefined, everything fits. */
  zoom;

  /** The width of the column of track names. */
  get names() {
    return this.width < 560 ? 92 : 148;
  }

  get fittingScale() {
    return Math.max(1, this.width - this.names - 2 * MARGIN) / this.span;
  }

  /** Pixels a second. */
  get scale() {
    const closest = Math.min(MOST_PIXELS_A_SECOND, WIDEST / this.span);
    return clamp(this.zoom ?? 0, this.fittingScale, closest);
  }

  get fullWidth() {
    return Math.round(this.names + 2 * MARGIN + this.span * this.scale);
  }

  /** @param {number} time */
  x(time) {
    return this.names + MARGIN + time * this.scale - this.left;
  }

  /** @param {number} time */
  shows(time) {
    return this.x(time) >= this.names && this.x(time) <= this.width;
  }

  /** @param {number} x */
  time(x) {
    return (x - this.x(0)) / this.scale;
  }

  /** @param {number} row */
  y(row) {
    return RULER + row * ROW - this.top;
  }

  /** @param {number} y */
  row(y) {
    return Math.floor((y - this.y(0)) / ROW);
  }
}
