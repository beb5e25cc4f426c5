// The playhead: play, pause and scrub. It moves by the clock, and always rests on a frame.

import { byId, say, set, slide } from "../dom.js";
import { clamp, clock } from "../format.js";

const slider = byId("playhead", HTMLInputElement);
const button = byId("play");

export class Transport {
  /** The user has moved the playhead, so nothing else may. */
  taken = false;
  #frame = 0;
  #rate = 30;
  #end = 0;
  /** @type {{at: number, time: number} | undefined} Where and when playing began. */
  #start;
  #request = 0;
  #moved;

  /** @param {() => void} moved */
  constructor(moved) {
    this.#moved = moved;
    slider.addEventListener("input", () => this.scrub(slider.valueAsNumber / this.#rate));
    button.addEventListener("click", () => this.toggle());
    addEventListener("keydown", (event) => {
      // Space is taken only where it would do nothing else.
      const free = document.activeElement?.matches("body, #main, #main :not(button, [type=radio])");
      if (event.key !== " " || !free || byId("timeline").hidden) return;
      event.preventDefault();
      this.toggle();
    });
  }

  get time() {
    return Math.min(this.#frame, this.#lastFrame) / this.#rate;
  }

  get playing() {
    return this.#start !== undefined;
  }

  /** Nothing shows at the end itself. */
  get #lastFrame() {
    return Math.max(0, Math.ceil(this.#end * this.#rate - 1e-6) - 1);
  }

  /**
   * @param {number} end
   * @param {number} rate
   */
  setLength(end, rate) {
    this.#frame = Math.round((this.#frame * rate) / this.#rate);
    this.#end = end;
    this.#rate = rate;
    this.#draw();
  }

  /**
   * A move by the user.
   * @param {number} time
   */
  scrub(time) {
    this.taken = true;
    if (this.#start) this.#start = { at: performance.now(), time: clamp(time, 0, this.#end) };
    this.moveTo(time);
  }

  /** @param {number} time Between two frames, the later one: a clip shows at its own start. */
  moveTo(time) {
    const frame = clamp(Math.ceil(time * this.#rate - 1e-6), 0, this.#lastFrame);
    if (frame === this.#frame) return;
    this.#frame = frame;
    this.#draw();
    this.#moved();
  }

  toggle() {
    if (this.#start) return this.pause();
    const again = !this.taken || this.#frame >= this.#lastFrame;
    this.#start = { at: performance.now(), time: again ? 0 : this.time };
    this.taken = true;
    this.#tick();
    this.#draw();
  }

  pause() {
    cancelAnimationFrame(this.#request);
    this.#start = undefined;
    this.#draw();
  }

  #tick() {
    if (!this.#start) return;
    this.#request = requestAnimationFrame(() => this.#tick());
    const now = performance.now();
    const time = this.#start.time + (now - this.#start.at) / 1000;
    if (time >= this.#end) this.#start = { at: now, time: 0 };
    this.moveTo(time < this.#end ? Math.floor(time * this.#rate + 1e-6) / this.#rate : 0);
  }

  #draw() {
    const [time, end] = [clock(this.time), clock(this.#end)];
    const value = Math.min(this.#frame, this.#lastFrame);
    slide(slider, { min: 0, max: this.#lastFrame, value, text: `${time} of ${end}` });
    say(byId("time"), time);
    say(byId("length"), end);
    const action = this.playing ? "Pause" : "Play";
    set(button, { "aria-label": action, title: `${action} (Space)` });
  }
}
