// The export menu: saves the timeline, at the version that shows, as a file.

import { byId, say, set } from "../dom.js";
import { brief, explain } from "../format.js";

/** @import { Source } from "./preview.js" */

const EXTENSIONS = { gif: "gif", otio: "otio", midi: "mid", png: "png" };
/** @typedef {keyof typeof EXTENSIONS} Format */

const menu = byId("export-menu");
const bar = byId("export-bar", HTMLProgressElement);
/** @type {AbortController | undefined} */
let running;

/**
 * @param {Source & {time: number}} source
 * @param {Format} format
 * @param {AbortSignal} signal
 */
async function make({ session, time, ...timeline }, format, signal) {
  if (format === "png") {
    const { image, notDrawn } = await session.render({ ...timeline, time, format, signal });
    return { data: image, notDrawn };
  }
  const onProgress = (/** @type {number} */ share) => (bar.value = share);
  return session.export({ ...timeline, format, onProgress, signal });
}

/**
 * @param {Source & {time: number}} source
 * @param {Format} format
 */
async function save(source, format) {
  running?.abort();
  const own = (running = new AbortController());
  const version = source.version ? `-v${source.version}` : "";
  const name = `${source.compositionId}${version}.${EXTENSIONS[format]}`;
  bar.removeAttribute("value");
  byId("export-progress").hidden = false;
  let outcome;
  try {
    say(byId("export-note"), `Making ${name}…`);
    const { data, notDrawn } = await make(source, format, own.signal);
    const href = URL.createObjectURL(
      new Blob([data.slice()], { type: "application/octet-stream" }),
    );
    set(document.createElement("a"), { href, download: name }).click();
    // Nothing tells when the browser has finished with it.
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    outcome = `Saved ${name}.${notDrawn.length ? ` Not in it: ${notDrawn.join("; ")}` : ""}`;
  } catch (error) {
    outcome = own.signal.aborted ? "Cancelled." : explain(error);
  }
  if (own !== running) return;
  byId("export-progress").hidden = true;
  say(byId("export-note"), brief(outcome, 2000));
}

/** @param {() => Source & {time: number} | undefined} current What shows now. */
export function offerExports(current) {
  for (const button of menu.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      const source = current();
      if (button.id === "export-cancel") running?.abort();
      else if (source) void save(source, /** @type {Format} */ (button.value));
    });
  }
}
