import assert from "node:assert/strict";
import fs from "node:fs";
import { PassThrough } from "node:stream";
import { test } from "node:test";
import { BLACK, BLUE, FLAGS, RED, block, ref, setUp, withFlags } from "./support.js";
import { callsTo, eventually, previewIs, shows } from "./support.js";

const { server, client, visit } = await setUp();

const painting = (page) => page.locator("#lanes-canvas").evaluate((canvas) => canvas.toDataURL());

/** Clicks on the tracks, at a share of the time that shows and a height from their top. */
async function clickTracks(page, share, y) {
  const { width } = await page.locator("#lanes-canvas").boundingBox();
  const [left, right] = [160, width - 12];
  await page.locator("#lanes-canvas").click({ position: { x: left + share * (right - left), y } });
}

test("a streamed scene builds up record by record, in a session opened before it began", async (t) => {
  const page = await visit(t, "session=live");
  await shows(page, "#empty-title", "Waiting for the first scene");
  await shows(page, "#connection", "Live");

  const text = new PassThrough({ encoding: "utf8" });
  const finished = client.session("live", { agent: "director" }).stream(text).finish();
  const [fence, begin, track, red, blue, keys, marker, ...end] = FLAGS;

  text.write(fence + begin + track);
  await shows(page, "#subtitle", /4 tracks · 0 clips · 0 markers/);
  await previewIs(page, BLACK);

  text.write(red + blue.slice(0, -5));
  await shows(page, "#subtitle", /1 clip · 0 markers/);
  await previewIs(page, RED);
  await shows(page, "#version-event", "director · createSolidClip · Red");

  const oneClip = await painting(page);
  text.write(blue.slice(-5));
  await shows(page, "#subtitle", /2 clips · 0 markers/);
  await previewIs(page, BLUE);
  const twoClips = await painting(page);
  assert.notEqual(twoClips, oneClip);

  text.write(keys);
  await shows(page, "#version-event", "director · addKeyframe · Blue");
  assert.notEqual(await painting(page), twoClips);

  text.end(marker + end.join(""));
  assert.equal((await finished).executed, 5);
  await shows(page, "#markers li", "Cut at 0:02.00");
  await shows(page, "#scene-list a", /Comp 1.*\nScene: Flags/);
  await shows(page, "#session-count", "1");
});

test("the playhead scrubs, plays and pauses", async (t) => {
  await withFlags(client, "play");
  const page = await visit(t, "session=play");
  await previewIs(page, BLUE);
  await page.getByRole("slider", { name: "Playhead" }).fill("15");
  await shows(page, ".clock", "0:00.500:04.00");
  await previewIs(page, RED);
  await clickTracks(page, 0.8, 10);
  await shows(page, "#time", /^0:03\.2/);
  await previewIs(page, BLUE);

  await page.getByRole("button", { name: "Play", exact: true }).click();
  await previewIs(page, RED);
  await previewIs(page, BLUE);
  await page.getByRole("button", { name: "Pause" }).click();
  await page.getByRole("button", { name: "Play", exact: true }).waitFor();
});

test("at most two frames are under way, and the last one asked for shows", async (t) => {
  await withFlags(client, "slow");
  const page = await visit(t, "session=slow");
  await previewIs(page, BLUE);
  const { promise: gate, resolve: release } = Promise.withResolvers();
  await page.route("**/RenderFrame", (route) => gate.then(() => route.continue()));
  const frames = callsTo(page, "RenderFrame");
  for (let frame = 100; frame > 0; frame -= 10) await page.locator("#playhead").fill(`${frame}`);
  await eventually(() => frames.length, 2);
  release();
  await previewIs(page, RED);
  assert.equal(frames.length, 3);
});

test("a frame whose SVG is too heavy for the page comes as pixels", async (t) => {
  const replicator = {
    enabled: true,
    count: { x: 200, y: 100 },
    spacing: { x: 9, y: 9 },
    userLimit: 20_000,
  };
  const appearances = [{ id: "fill", kind: "color-fill", color: { r: 1, g: 0, b: 0 } }];
  const motion = { shape: { size: { w: 12, h: 12 } }, appearances, replicator };
  await client.session("heavy").create("scened.timeline.v1", {
    tracks: { track: { type: "video" } },
    clips: { grid: { trackId: "track", kind: "motion-shape", start: 0, duration: 1, motion } },
  });
  const page = await visit(t, "session=heavy");
  await previewIs(page, RED);
  assert.equal(await page.locator("#picture").evaluate((picture) => picture.naturalWidth), 960);
});

test("what a frame lacks is named", async (t) => {
  const session = await withFlags(client, "lacking");
  const { content } = await session.get("comp-1");
  const id = Object.keys(content.clips).find((id) => content.clips[id].name === "Blue");
  const patch = { clips: { [id]: { blendMode: "dancing-dissolve" } } };
  await session.patch("comp-1", patch, { mode: "merge_patch" });
  const { notDrawn } = await session.render({ time: 2, format: "svg" });
  assert.equal(notDrawn.length, 1);

  const page = await visit(t, "session=lacking");
  await shows(page, "#stage-note", `Not drawn as written:  ${notDrawn[0]}`);
  await page.locator("#playhead").fill("0");
  await shows(page, "#stage-note", "");
});

test("a clip is inspected, follows its edits, and stays under the pointer when zoomed", async (t) => {
  const session = await withFlags(client, "inspect");
  const page = await visit(t, "session=inspect");
  await previewIs(page, BLUE);
  await clickTracks(page, 0.9, 60);
  await shows(page, "#clip-facts", /^Blue.*Colours.*0:02.00 to 0:04.00.*scale.allat 0, 1 s$/);

  const id = await page.locator("#clip-facts code").textContent();
  await session.patch("comp-1", { clips: { [id]: { opacity: 0.5 } } }, { mode: "merge_patch" });
  await shows(page, "#clip-json [data-change=here]", "opacity0.5changed");

  await page.locator("#playhead").fill("0");
  for (let step = 0; step < 3; step++) await page.getByRole("button", { name: "Zoom in" }).click();
  await clickTracks(page, 0.9, 60);
  await shows(page, "#clip-facts h2", "Red");
  await page.getByRole("button", { name: "Zoom to fit" }).click();
  await clickTracks(page, 0.9, 60);
  await shows(page, "#clip-facts h2", "Blue");

  await session.call("deleteClip", { clipId: id });
  await shows(page, "#no-clip", /Choose a clip/);
});

test("history shows past versions and who made them, while the scene moves on", async (t) => {
  const session = await withFlags(client, "past");
  const page = await visit(t, "session=past");
  await previewIs(page, BLUE);
  await page.getByRole("slider", { name: "Version" }).fill("3");
  await shows(page, "#subtitle", /1 clip · 0 markers/);
  await shows(page, "#version-event", "director · createSolidClip · Red");
  await previewIs(page, RED);
  await eventually(() => page.url(), `${server.url}/#session=past&scene=comp-1&version=3`);

  await session.call("addMarker", { time: 1 });
  await shows(page, "#version-label", "Version 3 of 7");
  await page.reload();
  await shows(page, "#version-label", "Version 3 of 7");
  await shows(page, "#subtitle", /1 clip · 0 markers/);
  await page.getByRole("button", { name: "Latest" }).click();
  await shows(page, "#subtitle", /2 clips · 2 markers/);
});

test("a nested composition's edits reach the preview", async (t) => {
  const session = client.session("nested");
  const timeline = (clip) => ({
    tracks: { track: { type: "video" } },
    clips: { clip: { trackId: "track", start: 0, duration: 2, ...clip } },
  });
  const create = (sceneId, clip) =>
    session.create("scened.timeline.v1", timeline(clip), { sceneId });
  await create("inner", { kind: "solid", color: "red" });
  await create("outer", { kind: "composition", compositionId: "inner" });
  const page = await visit(t, "session=nested&scene=outer");
  await previewIs(page, RED);
  await session.patch("inner", { clips: { clip: { color: "blue" } } }, { mode: "merge_patch" });
  await previewIs(page, BLUE);
});

test("each export is saved as a file of its kind", async (t) => {
  await client.session("export").run(
    block("Short", [
      ["createSolidClip", { color: "red", duration: 0.1 }],
      ["createTrack", { type: "midi" }],
      [
        "createMidiClip",
        { trackId: ref(2, "trackId"), start: 0, duration: 0.1, notes: [{ time: 0, pitch: 60 }] },
      ],
    ]).join(""),
  );
  const page = await visit(t, "session=export");
  await page.getByRole("button", { name: "Export" }).click();
  for (const [label, name, start] of [
    ["Animated GIF", "comp-1.gif", /^GIF89a/],
    ["OpenTimelineIO", "comp-1.otio", /^{\s*"OTIO_SCHEMA"/],
    ["MIDI", "comp-1.mid", /^MThd/],
    ["This frame", "comp-1.png", /^\x89PNG/],
  ]) {
    const saved = page.waitForEvent("download");
    await page.getByRole("button", { name: label }).click();
    const download = await saved;
    assert.equal(download.suggestedFilename(), name);
    assert.match(fs.readFileSync(await download.path(), "latin1"), start);
  }
});

test("it carries on after the server is killed and started again", async (t) => {
  const session = await withFlags(client, "restart");
  const page = await visit(t, "session=restart");
  await previewIs(page, BLUE);
  await server.kill();
  await shows(page, "#connection", "Reconnecting");
  await page.locator("#playhead").fill("0");
  await shows(page, "#subtitle", /2 clips · 1 marker/);

  await server.start();
  await session.call("addMarker", { time: 3, label: "After" });
  await shows(page, "#connection", "Live");
  await shows(page, "#markers li", "Cut at 0:02.00\nAfter at 0:03.00");
  await previewIs(page, RED);
});
