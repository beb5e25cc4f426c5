// A canvas that draws in the page's colours and type, in CSS pixels.

export class Brush {
  /** @type {Map<string, string>} */
  #variables = new Map();
  /** @type {Map<string, string>} Cutting a label to a width is slow, and is seldom new. */
  #labels = new Map();
  #font = "";

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} repaint Called when the colours have changed.
   */
  constructor(canvas, repaint) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.#variables.clear();
      repaint();
    });
  }

  /**
   * Starts a picture.
   * @param {number} width
   * @param {number} height
   */
  begin(width, height) {
    const { canvas, context } = this;
    const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) {
      Object.assign(canvas, { width: across, height: down });
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    context.setTransform(across / width, 0, 0, down / height, 0, 0);
    context.textBaseline = "middle";
    this.#font = "";
    this.box(this.variable("surface"), 0, 0, width, height);
  }

  /** @param {string} name A variable of theme.css. */
  variable(name) {
    const value =
      this.#variables.get(name) ?? getComputedStyle(this.canvas).getPropertyValue(`--${name}`);
    this.#variables.set(name, value);
    return value;
  }

  /**
   * @param {"fill" | "edge" | "mark" | "text"} part
   * @param {number} hue
   */
  tint(part, hue) {
    return `oklch(${this.variable(`tint-${part}`)} ${hue})`;
  }

  /**
   * @param {string} colour
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  box(colour, x, y, width, height, radius = 0) {
    const { context } = this;
    context.fillStyle = colour;
    if (radius === 0) return context.fillRect(x, y, width, height);
    context.beginPath();
    context.roundRect(x, y, width, height, radius);
    context.fill();
  }

  /**
   * @param {string} colour
   * @param {[number, number][]} corners
   */
  polygon(colour, ...corners) {
    const { context } = this;
    context.fillStyle = colour;
    context.beginPath();
    for (const [x, y] of corners) context.lineTo(x, y);
    context.fill();
  }

  /**
   * Writes one line, ending in an ellipsis if it needs more room.
   * @param {string} text
   * @param {number} x
   * @param {number} y The line's middle.
   * @param {{colour: string, room: number, size?: number, weight?: number}} style
   */
  write(text, x, y, { colour, room, size = 11, weight = 500 }) {
    const font = `${weight} ${size}px ${this.variable("sans")}`;
    if (font !== this.#font) this.context.font = this.#font = font;
    this.context.fillStyle = colour;
    this.context.fillText(this.#fitted(text, Math.min(room, 800) & ~3), x, y);
  }

  /**
   * @param {string} text
   * @param {number} room
   */
  #fitted(text, room) {
    const key = `${this.#font} ${room} ${text}`;
    let label = this.#labels.get(key);
    if (label === undefined) {
      const width = (/** @type {string} */ line) => this.context.measureText(line).width;
      label = text;
      const letters = [...text];
      for (let over = width(label) / room; over > 1 && label; over = width(label) / room) {
        letters.length = Math.max(
          0,
          Math.min(letters.length - 1, Math.floor(letters.length / over)),
        );
        label = letters.length < 2 ? "" : `${letters.join("").trimEnd()}…`;
      }
      if (this.#labels.size > 5000) this.#labels.clear();
      this.#labels.set(key, label);
    }
    return label;
  }
}
