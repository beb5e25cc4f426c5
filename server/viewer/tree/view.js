// A JSON value as a tree that opens and closes, with the latest change marked.

import { Rows, bringIntoView, fill, h, onKeys, set } from "../dom.js";
import { clamp } from "../format.js";
import { leftAlone } from "../pace.js";
import { Folds, layOut } from "./rows.js";

/** @import { Row } from "./rows.js" */
/** @import { Touch } from "../history/touches.js" */

/** The pixels to show around a change. */
const CONTEXT = 72;
let serial = 0;

/**
 * @param {HTMLElement} element
 * @param {Row} row
 */
function drawRow(element, row) {
  set(element, {
    "aria-level": row.depth + 1,
    "aria-expanded": row.open,
    "data-change": row.change,
  });
  element.style.setProperty("--depth", String(row.depth));
  fill(
    element,
    row.name && h("span", row.indexed ? "index" : "key", row.name),
    ...row.runs.map(([kind, text]) => text && h(kind === "fresh" ? "mark" : "span", kind, text)),
    row.badge && h("span", "badge", row.badge),
  );
}

export class Tree {
  #element;
  #openDepth;
  #list;
  #folds = new Folds();
  /** @type {Row[]} */
  #rows = [];
  /** @type {{content: unknown, touches: Touch[]}} */
  #shown = { content: null, touches: [] };
  #active = "";
  #isLeftAlone;

  /**
   * @param {HTMLElement} element
   * @param {number} openDepth The levels that start open.
   */
  constructor(element, openDepth) {
    this.#element = element;
    this.#openDepth = openDepth;
    this.#isLeftAlone = leftAlone(element);
    const create = () => set(h("div"), { role: "treeitem", id: `row-${serial++}` });
    this.#list = new Rows(element, create, drawRow);

    element.addEventListener("click", (event) => {
      const key = this.#list.keyAt(event.target);
      if (key === undefined) return;
      this.#activate(key);
      // A drag that selects text is not meant to fold it.
      if (getSelection()?.type !== "Range") this.#toggle();
    });
    const step = (/** @type {number} */ rows) => () => {
      const index = this.#rows.findIndex((row) => row.key === this.#active);
      this.#walkTo(this.#rows[clamp(index + rows, 0, this.#rows.length - 1)]?.key);
    };
    onKeys(element, {
      ArrowUp: step(-1),
      ArrowDown: step(1),
      PageUp: step(-20),
      PageDown: step(20),
      Home: step(-Infinity),
      End: step(Infinity),
      ArrowLeft: () => (this.#row?.open ? this.#toggle() : this.#walkTo(this.#row?.parent)),
      ArrowRight: () => (this.#row?.open === false ? this.#toggle() : this.#row?.open && step(1)()),
      Enter: () => this.#toggle(),
      " ": () => this.#toggle(),
    });
  }

  /** Forgets what was open, for another value. */
  reset() {
    this.#folds = new Folds();
    this.#active = "";
    this.#element.scrollTop = 0;
  }

  /**
   * @param {unknown} content
   * @param {Touch[]} touches The latest change.
   */
  show(content, touches) {
    this.#shown = { content, touches };
    this.#draw();
    const changed = this.#element.querySelector("[data-change=here]");
    if (changed && this.#isLeftAlone()) {
      bringIntoView(this.#element, changed.querySelector("mark") ?? changed, CONTEXT);
    }
  }

  get #row() {
    return this.#rows.find((row) => row.key === this.#active);
  }

  #draw() {
    this.#rows = layOut(this.#shown.content, this.#shown.touches, this.#folds, this.#openDepth);
    this.#list.show(this.#rows);
    this.#activate(this.#row ? this.#active : "");
  }

  /** @param {string} key */
  #activate(key) {
    this.#list.element(this.#active)?.removeAttribute("aria-selected");
    this.#active = key;
    this.#list.element(key)?.setAttribute("aria-selected", "true");
    set(this.#element, { "aria-activedescendant": this.#list.element(key)?.id });
  }

  /** @param {string | undefined} key */
  #walkTo(key) {
    if (key === undefined) return;
    this.#activate(key);
    this.#list.element(key)?.scrollIntoView({ block: "nearest" });
  }

  #toggle() {
    const open = this.#row?.open;
    if (open === undefined) return;
    this.#folds.chosen.set(this.#active, !open);
    // The rows around it may be open only for the latest change, and must now stay so.
    for (const row of this.#rows) {
      if (row.open && this.#active.startsWith(row.key)) this.#folds.usual.set(row.key, true);
    }
    this.#draw();
  }
}
