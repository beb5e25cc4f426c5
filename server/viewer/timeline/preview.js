// The picture of a timeline at the playhead, drawn by the server. At most two frames are under way,
// and an older one never replaces a newer.

import { byId, say } from "../dom.js";
import { brief, clock, explain } from "../format.js";
import { coalesced } from "../pace.js";
import { codeOf } from "../server.js";

/** @import { Session } from "../scened.js" */

/**
 * A composition at a version, or as it is now.
 * @typedef {{session: Session, compositionId: string, version?: number}} Source
 */

/** The browser would take too long over a larger SVG, so the server makes the pixels instead. */
const HEAVY_SVG_BYTES = 500_000;
const HEAVY_WIDTH = 960;
const TYPES = { svg: "image/svg+xml", png: "image/png" };

/** @param {string} text */
function note(text) {
  byId("stage-note").hidden = !text;
  say(byId("stage-note"), brief(text, 2000));
}

export class Preview {
  /** @type {Source & {time: number} | undefined} */
  #wanted;
  /** @type {"svg" | "png"} */
  #format = "svg";
  #asked = 0;
  #shown = 0;
  #closer = new AbortController();
  #render = coalesced(() => this.#fetch(), 2);

  /**
   * @param {Source} source
   * @param {number} time
   */
  show(source, time) {
    this.#wanted = { ...source, time };
    void this.#render();
  }

  /** Drops the picture, and the frames that are under way. */
  reset() {
    this.#closer.abort();
    this.#closer = new AbortController();
    this.#wanted = undefined;
    this.#format = "svg";
    byId("picture").hidden = true;
    note("");
  }

  async #fetch() {
    if (!this.#wanted) return;
    const { session, ...frame } = this.#wanted;
    const { signal } = this.#closer;
    const [turn, format] = [++this.#asked, this.#format];
    const isNewest = () => turn > this.#shown && !signal.aborted;
    const picture = Object.assign(new Image(), {
      id: "picture",
      alt: `The frame at ${clock(frame.time)}`,
    });
    try {
      const width = format === "png" ? HEAVY_WIDTH : undefined;
      const { image, notDrawn } = await session.render({ ...frame, format, width, signal });
      if (!isNewest()) return;
      if (format === "svg" && image.length > HEAVY_SVG_BYTES) {
        this.#format = "png";
        return void this.#render();
      }
      // As an image, an SVG can neither run nor fetch anything.
      picture.src = URL.createObjectURL(new Blob([image.slice()], { type: TYPES[format] }));
      await picture.decode();
      if (!isNewest()) return URL.revokeObjectURL(picture.src);
      const old = byId("picture", HTMLImageElement);
      old.replaceWith(picture);
      URL.revokeObjectURL(old.src);
      note(notDrawn.length ? `Not drawn as written:  ${notDrawn.join("; ")}` : "");
    } catch (error) {
      URL.revokeObjectURL(picture.src);
      // While the server is away, the last picture stays.
      if (!isNewest() || codeOf(error) === "UNAVAILABLE") return;
      byId("picture").hidden = true;
      note(`No preview. ${explain(error)}`);
    }
    this.#shown = turn;
  }
}
