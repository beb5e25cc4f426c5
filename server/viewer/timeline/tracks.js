// The tracks under the preview: scrolling, zoom, and choosing a clip by pointer or keyboard.

import { Rows, byId, h, onKeys, say, set } from "../dom.js";
import { clamp, clock, count } from "../format.js";
import { leftAlone, oncePerFrame } from "../pace.js";
import { Brush } from "./brush.js";
import { clipName, kindOf, trackName } from "./content.js";
import { firstThat } from "./model.js";
import { paint } from "./paint.js";
import { ROW, RULER, Viewport } from "./viewport.js";

/** @import { Entry, Model } from "./model.js" */

const scroller = byId("lanes");
const canvas = byId("lanes-canvas", HTMLCanvasElement);
const needle = byId("needle");
/** Stands for the chosen clip, for screen readers, which announce it when its element is new. */
const options = new Rows(
  byId("chosen-clip"),
  () => set(h("div"), { role: "option", "aria-selected": true }),
  (option, /** @type {{key: string, label: string, position: number, size: number}} */ row) => {
    const id = `clip-${encodeURIComponent(row.key)}`;
    say(set(option, { id, "aria-posinset": row.position, "aria-setsize": row.size }), row.label);
  },
);

const ZOOM_STEP = 1.6;
/** How far from a clip a click may land, in pixels. */
const REACH = 3;

export class Tracks {
  #view = new Viewport();
  #repaint = oncePerFrame(() => this.#paint());
  #brush = new Brush(canvas, this.#repaint);
  /** @type {Model | undefined} */
  #model;
  /** @type {Set<string>} */
  #changed = new Set();
  /** @type {string | undefined} */
  #chosen;
  #time = 0;
  #isLeftAlone = leftAlone(scroller);
  #actions;

  /** @param {{seek: (time: number) => void, choose: () => void}} actions */
  constructor(actions) {
    this.#actions = actions;
    new ResizeObserver(() => this.#paint()).observe(scroller);
    scroller.addEventListener("scroll", () => this.#paint());
    this.#followPointer();

    const step = (/** @type {number} */ clips) => () => this.#walkAlong(clips);
    onKeys(scroller, {
      ArrowLeft: step(-1),
      ArrowRight: step(1),
      Home: step(-Infinity),
      End: step(Infinity),
      ArrowUp: () => this.#walkAcross(-1),
      ArrowDown: () => this.#walkAcross(1),
      Enter: () => this.chosen && actions.seek(this.chosen.start),
      Escape: () => this.#choose(undefined),
    });
    const [closer, further, fit] = [ZOOM_STEP, 1 / ZOOM_STEP, 0].map((by) => () => this.#zoom(by));
    byId("zoom-in").addEventListener("click", closer);
    byId("zoom-out").addEventListener("click", further);
    byId("zoom-fit").addEventListener("click", fit);
    onKeys(byId("timeline"), { "+": closer, "=": closer, "-": further, 0: fit });
  }

  get chosen() {
    return this.#chosen === undefined ? undefined : this.#model?.clips.get(this.#chosen);
  }

  /** Starts afresh, for another timeline. */
  reset() {
    this.#chosen = this.#view.zoom = undefined;
    scroller.scrollTo(0, 0);
  }

  /**
   * @param {Model} model
   * @param {Set<string>} changed The clips of the latest change.
   */
  show(model, changed) {
    this.#model = model;
    this.#changed = changed;
    byId("no-tracks").hidden = model.content.trackOrder.length > 0;
    this.#paint();
    this.#describe();
  }

  /**
   * @param {number} time
   * @param {boolean} sought Scroll to it even if it was out of view before.
   */
  movePlayhead(time, sought) {
    const view = this.#view;
    const x = view.x(time);
    if (!view.shows(time) && (sought || view.shows(this.#time)))
      scroller.scrollLeft += x - view.names - 24;
    this.#time = time;
    needle.hidden = x < view.names || !this.#model?.clips.size;
    needle.style.transform = `translateX(${x}px)`;
  }

  /**
   * Scrolls to the track of a clip that has just changed, unless the user is busy here.
   * @param {Entry} entry
   */
  revealChange(entry) {
    if (this.#isLeftAlone()) this.#scrollToTrack(entry);
  }

  /** @param {Entry} entry */
  #scrollToTrack({ clip }) {
    const y = this.#view.y(this.#model?.content.trackOrder.indexOf(clip.trackId) ?? 0);
    scroller.scrollTop += y - clamp(y, RULER, this.#view.height - ROW);
  }

  #measure() {
    const view = this.#view;
    view.width = scroller.clientWidth;
    view.height = scroller.clientHeight;
    view.span = this.#model?.end || 10;
    const { style } = byId("lanes-size");
    style.width = view.zoom ? `${view.fullWidth}px` : "";
    style.height = `${RULER + ROW * (this.#model?.content.trackOrder.length ?? 0)}px`;
    view.left = scroller.scrollLeft;
    view.top = scroller.scrollTop;
  }

  #paint() {
    this.#measure();
    if (!this.#model || this.#view.width === 0) return;
    paint(this.#brush, this.#view, this.#model, { chosen: this.#chosen, changed: this.#changed });
    this.movePlayhead(this.#time, false);
  }

  /**
   * @param {number} factor
   * @param {number} [x] What stays in place: by default the playhead if it shows, else the middle.
   */
  #zoom(factor, x) {
    const view = this.#view;
    x ??= view.shows(this.#time) ? view.x(this.#time) : (view.names + view.width) / 2;
    const time = view.time(x);
    const scale = view.scale * factor;
    view.zoom = scale > view.fittingScale * 1.001 ? scale : undefined;
    this.#measure();
    scroller.scrollLeft += view.x(time) - x;
    this.#measure();
    this.#repaint();
  }

  #followPointer() {
    const view = this.#view;
    const onRuler = (/** @type {MouseEvent} */ at) => at.offsetY < RULER && at.offsetX > view.names;
    let scrubbing = false;
    canvas.addEventListener("pointerdown", (event) => {
      scrubbing = event.button === 0 && onRuler(event);
      if (!scrubbing) return;
      canvas.setPointerCapture(event.pointerId);
      this.#actions.seek(view.time(event.offsetX));
    });
    canvas.addEventListener("pointermove", (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) {
        return this.#actions.seek(view.time(clamp(event.offsetX, view.names, view.width)));
      }
      const entry = this.#entryAt(event);
      canvas.style.cursor = onRuler(event) ? "ew-resize" : entry ? "pointer" : "";
      canvas.title = entry ? this.#label(entry) : "";
    });
    canvas.addEventListener("click", (event) => {
      if (!scrubbing) this.#choose(this.#entryAt(event));
    });
    const pinch = (/** @type {WheelEvent} */ event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.#zoom(
        Math.exp(-clamp(event.deltaY, -40, 40) / 100),
        Math.max(event.offsetX, view.names),
      );
    };
    canvas.addEventListener("wheel", pinch, { passive: false });
  }

  /**
   * The topmost clip under the pointer.
   * @param {MouseEvent} event
   */
  #entryAt({ offsetX: x, offsetY: y }) {
    const view = this.#view;
    const trackId = this.#model?.content.trackOrder[view.row(y)];
    if (trackId === undefined || y < RULER || x < view.names) return undefined;
    const within = (/** @type {number} */ reach) =>
      this.#model
        ?.lane(trackId)
        .during(view.time(x - reach), view.time(x + reach))
        .sort((a, b) => Number(b.clip.order) - Number(a.clip.order))[0];
    return within(0) ?? within(REACH);
  }

  /** @param {number} clips */
  #walkAlong(clips) {
    const { chosen } = this;
    if (!chosen) return this.#walkAcross(1);
    const { entries } = chosen.lane;
    this.#walkTo(entries[clamp(chosen.lane.indexOf(chosen) + clips, 0, entries.length - 1)]);
  }

  /**
   * Goes to the clip that is nearest in time on the next track that has any.
   * @param {1 | -1} direction
   */
  #walkAcross(direction) {
    const { chosen } = this;
    const order = this.#model?.content.trackOrder ?? [];
    const time = chosen?.start ?? 0;
    const from = chosen ? order.indexOf(chosen.clip.trackId) + direction : 0;
    for (let row = from; row >= 0 && row < order.length; row += chosen ? direction : 1) {
      const entries = this.#model?.lane(order[row]).entries ?? [];
      const index = firstThat(entries.length, (index) => entries[index].end > time);
      const entry = entries[index] ?? entries.at(-1);
      if (entry) return this.#walkTo(entry);
    }
  }

  /** @param {Entry} entry */
  #walkTo(entry) {
    const view = this.#view;
    this.#scrollToTrack(entry);
    if (view.x(entry.end) < view.names + 8 || view.x(entry.start) > view.width - 8) {
      scroller.scrollLeft += view.x(entry.start) - (view.names + view.width) / 2;
    }
    this.#choose(entry);
  }

  /** @param {Entry | undefined} entry */
  #choose(entry) {
    this.#chosen = entry?.id;
    this.#repaint();
    this.#describe();
    this.#actions.choose();
  }

  #describe() {
    const { chosen } = this;
    options.show(
      (chosen ? [chosen] : []).map((entry) => ({
        key: entry.id,
        label: this.#label(entry),
        position: entry.lane.indexOf(entry) + 1,
        size: entry.lane.entries.length,
      })),
    );
    set(scroller, { "aria-activedescendant": chosen && options.element(chosen.id)?.id });
  }

  /** @param {Entry} entry */
  #label({ clip, start, end }) {
    const track = this.#model && trackName(this.#model.content, clip.trackId);
    const keys = Object.values(clip.keyframes).reduce((sum, { length }) => sum + length, 0);
    const span = `${clock(start)} to ${clock(end)}`;
    const what = `${kindOf(clip).label} on ${track}`;
    return `${clipName(clip)}: ${what}, ${span}, ${count(keys, "keyframe")}`;
  }
}
