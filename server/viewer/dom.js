// Small helpers for the page. Text enters the page only as text nodes, never as markup.

/**
 * The element of index.html with this id.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`index.html lacks #${id}`);
  return /** @type {T} */ (element);
}

/** @typedef {Node | string | false | undefined} Child */

/**
 * A new element.
 * @param {string} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function h(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children, leaving out those that are false or absent.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * Sets attributes, and removes those that are undefined.
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string | number | boolean | undefined>} attributes
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) element.removeAttribute(name);
    else if (element.getAttribute(name) !== String(value)) element.setAttribute(name, `${value}`);
  }
  return element;
}

/**
 * Sets an element's text if it differs, so that a selection stays and nothing is announced twice.
 * @param {Element} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} name A symbol of index.html. */
export function icon(name) {
  const svg = (/** @type {string} */ tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag);
  const picture = set(svg("svg"), { class: "icon", "aria-hidden": true });
  picture.append(set(svg("use"), { href: `#icon-${name}` }));
  return picture;
}

/**
 * @param {HTMLElement} element
 * @param {number} hue
 */
export function tinted(element, hue) {
  element.style.setProperty("--hue", String(hue));
  return element;
}

/**
 * Moves a slider, with the filled part of its track and what a screen reader says.
 * @param {HTMLInputElement} slider
 * @param {{min: number, max: number, value: number, text: string}} state
 */
export function slide(slider, { min, max, value, text }) {
  set(slider, { min, max, "aria-valuetext": text });
  slider.valueAsNumber = value;
  slider.style.setProperty("--share", String(max > min ? (value - min) / (max - min) : 0));
}

/**
 * Scrolls an element's panel, and never the page, just far enough to show it.
 * @param {HTMLElement} panel
 * @param {Element} element
 * @param {number} margin
 */
export function bringIntoView(panel, element, margin) {
  const [outer, inner] = [panel.getBoundingClientRect(), element.getBoundingClientRect()];
  const [above, below] = [inner.top - outer.top - margin, inner.bottom - outer.bottom + margin];
  if (above < 0 && below < 0) panel.scrollTop += Math.max(above, below);
  else if (above > 0 && below > 0) panel.scrollTop += Math.min(above, below);
}

/**
 * Handles plain keys by name, and leaves the browser's shortcuts alone.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    action(event);
  });
}

/**
 * A list whose rows keep their elements, and so their focus and selection, from one update to the
 * next.
 * @template Row
 */
export class Rows {
  /** @type {Map<string, {element: HTMLElement, looks: string}>} */
  #known = new Map();

  /**
   * @param {HTMLElement} parent
   * @param {() => HTMLElement} create
   * @param {(element: HTMLElement, row: Row) => void} draw Called when a row is new or differs.
   */
  constructor(parent, create, draw) {
    this.parent = parent;
    this.create = create;
    this.draw = draw;
  }

  /** @param {(Row & {key: string})[]} rows Plain data. */
  show(rows) {
    const focused = document.activeElement;
    const keys = new Set(rows.map((row) => row.key));
    for (const [key, { element }] of this.#known) {
      if (keys.has(key)) continue;
      element.remove();
      this.#known.delete(key);
    }
    let next = this.parent.firstElementChild;
    for (const row of rows) {
      const known = this.#known.get(row.key);
      const element = known?.element ?? this.create();
      const looks = JSON.stringify(row);
      if (looks !== known?.looks) {
        this.draw(element, row);
        this.#known.set(row.key, { element, looks });
      }
      if (element === next) next = element.nextElementSibling;
      else this.parent.insertBefore(element, next);
    }
    // Moving an element takes its focus.
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus();
  }

  /** @param {string} key */
  element(key) {
    return this.#known.get(key)?.element;
  }

  /** @param {EventTarget | null} target An element in a row. */
  keyAt(target) {
    if (!(target instanceof Node)) return undefined;
    return [...this.#known].find(([, { element }]) => element.contains(target))?.[0];
  }
}
