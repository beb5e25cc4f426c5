// Measures the viewer's frames on long timelines: `tests/interop/viewer.sh BINARY --bench`.
//
// The gap between frames is what a user sees. The page's CPU time for each frame, with its script,
// layout and painting, says how much room is left, and depends less on what else is running.

import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "scened";
import { Server } from "../typescript/server.js";
import { launch } from "./browser.js";

const SIZES = [5000, 50_000];
const TRACKS = 20;
const SECONDS = 4;
const RECORDS_A_SECOND = 200;

function timeline(size) {
  const entries = (length, make) =>
    Object.fromEntries(Array.from({ length }, (_, index) => make(index)));
  const keys = [
    { time: 0, value: 0 },
    { time: 0.5, value: 1 },
    { time: 1.5, value: 0 },
  ];
  const clip = (index) => ({
    trackId: `track-${index % TRACKS}`,
    name: `Clip ${index}`,
    kind: "solid",
    color: `hsl(${(index * 37) % 360} 60% 50%)`,
    start: 2 * Math.floor(index / TRACKS) + (index % TRACKS) / 10,
    duration: 1.8,
    keyframes: { opacity: keys },
  });
  return {
    tracks: entries(TRACKS, (index) => [`track-${index}`, { type: "video" }]),
    clips: entries(size, (index) => [`clip-${index}`, clip(index)]),
  };
}

async function* records() {
  yield '```ms-scene-v1\n{"op":"begin","schemaVersion":1,"scene":"More"}\n';
  const start = performance.now();
  for (let seq = 1; seq <= SECONDS * RECORDS_A_SECOND; seq++) {
    const args = { trackId: `track-${seq % TRACKS}`, color: "teal", start: seq / 10, duration: 1 };
    yield `${JSON.stringify({ op: "tool", seq, tool: "createSolidClip", args })}\n`;
    await sleep(start + (1000 * seq) / RECORDS_A_SECOND - performance.now());
  }
  yield "```\n";
}

/** In the page: acts on every frame for a while, and gives the gaps between frames. */
async function frames({ action, seconds }) {
  const lanes = document.getElementById("lanes");
  const canvas = document.getElementById("lanes-canvas");
  const gaps = [];
  let pictures = 0;
  const observer = new MutationObserver((changes) => (pictures += changes.length));
  observer.observe(document.getElementById("frame"), { childList: true });
  const start = await new Promise(requestAnimationFrame);
  for (let last = start; last - start < 1000 * seconds;) {
    const sway = Math.sin((last - start) / 400);
    if (action === "scroll") lanes.scrollBy(24, 8 * sway);
    if (action === "zoom") {
      const deltaY = last - start < 500 * seconds ? -5 : 5;
      canvas.dispatchEvent(new WheelEvent("wheel", { ctrlKey: true, deltaY, clientX: 700 }));
    }
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  observer.disconnect();
  return { gaps, pictures };
}

async function measure(page, action) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpu = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
  };
  const before = await cpu();
  const { gaps, pictures } = await page.evaluate(frames, { action, seconds: SECONDS });
  const used = (await cpu()) - before;
  gaps.sort((a, b) => a - b);
  const round = (value) => Number(value.toFixed(1));
  return {
    "median gap, ms": round(gaps[gaps.length >> 1]),
    "95% gap, ms": round(gaps[Math.floor(0.95 * gaps.length)]),
    "CPU a frame, ms": round(used / gaps.length),
    "previews a second": round(pictures / SECONDS),
  };
}

// With room for both sessions, so that no measurement waits for one to be loaded again.
const server = await new Server({ flags: ["--cache-bytes", "2GiB"] }).start();
const browser = await launch();
try {
  for (const size of SIZES) {
    const session = connect({ url: server.url }).session(`clips-${size}`);
    await session.create("scened.timeline.v1", timeline(size), { sceneId: "comp-1" });
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    page.setDefaultTimeout(300_000);
    const start = performance.now();
    await page.goto(`${server.url}/#session=${session.id}`);
    await page.locator("#picture").waitFor();
    console.log(
      `${size} clips: the first preview after ${Math.round(performance.now() - start)} ms`,
    );
    await page.getByText("Created the scene").first().waitFor();

    const results = { idle: await measure(page) };
    results["scrolling, all in view"] = await measure(page, "scroll");
    results.zooming = await measure(page, "zoom");
    const streamed = session.stream(records()).finish();
    results["receiving records"] = await measure(page);
    await streamed;

    await page.locator("#lanes").press("0");
    await page.locator("#playhead").fill("0");
    // Until a clip is wide enough for its name and keyframes, which is the most painting.
    const pixelsASecond = (lanes, span) => lanes.scrollWidth / span;
    while ((await page.locator("#lanes").evaluate(pixelsASecond, (2 * size) / TRACKS)) < 20) {
      await page.keyboard.press("+");
    }
    await page.locator("#play").click();
    results.playing = await measure(page);
    await page.locator("#play").click();
    results["scrolling, zoomed in"] = await measure(page, "scroll");
    console.table(results);
    await page.close();
  }
} finally {
  await browser.close();
  await server.remove();
}
