// Numbers, times and errors as people read them.

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const times = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {number} value */
export const number = (value) => numbers.format(value);

/**
 * "1 clip", "5,000 clips".
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {(string | false | undefined)[]} parts Those that are empty are left out. */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * "1:05.50", with hours if need be.
 * @param {number} seconds
 */
export function clock(seconds, decimals = 2) {
  const [whole, fraction] = seconds.toFixed(decimals).split(".");
  const total = Number(whole);
  const two = (/** @type {number} */ part) => String(part % 60).padStart(2, "0");
  const minutes = Math.floor(total / 60);
  const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`;
  return `${head}:${two(total)}${fraction ? `.${fraction}` : ""}`;
}

/**
 * The time of day if it is today, else the date.
 * @param {Date} date
 */
export function moment(date) {
  return (date.toDateString() === new Date().toDateString() ? times : dates).format(date);
}

/**
 * The start of a text of any length.
 * @param {string} text
 * @param {number} length
 */
export const brief = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/**
 * An error's message as a sentence.
 * @param {unknown} error
 */
export function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  // A message may start with a name, such as session_id, whose case matters.
  return `${text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())}.`.replace(
    /([.?])\.$/,
    "$1",
  );
}
