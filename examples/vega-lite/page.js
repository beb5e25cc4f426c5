// Draws the newest Vega-Lite scene of the session "charts", again after every commit.

import { connect } from "scened";
import { parse, View } from "vega";
import { compile } from "vega-lite";

const url = new URLSearchParams(location.search).get("server") ?? undefined;
const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? undefined;
const mirror = connect({ url, token }).session("charts").mirror();

// A model wrote the chart, so it may not make this page fetch or link to anything.
const refuse = (uri) => Promise.reject(new Error(`not loading ${uri}`));
const loader = { load: refuse, sanitize: refuse };

let view;

/** Returns what to say about it. */
async function draw() {
  if (mirror.error) return mirror.error.message;
  if (!mirror.connected) return "Reconnecting…";
  const scene = [...mirror.scenes.values()].findLast(({ schema }) => schema === "chart.vega-lite");
  view?.finalize();
  if (!scene) {
    document.querySelector("#chart").replaceChildren();
    return "Waiting for a chart…";
  }
  // A copy, because Vega marks the rows that it is given.
  const { id, version, content } = structuredClone(scene);
  view = new View(parse(compile(content).spec), { loader, renderer: "svg", container: "#chart" });
  await view.runAsync();
  return `${id}, version ${version}`;
}

// Commits that come faster than the page can draw share one drawing.
let due = false;
let drawing = Promise.resolve();
mirror.subscribe(() => {
  if (due) return;
  due = true;
  drawing = drawing.then(async () => {
    await new Promise(requestAnimationFrame);
    due = false;
    const status = await draw().catch((error) => `Cannot draw the chart: ${error.message}`);
    document.querySelector("#status").textContent = status;
  });
});
