import assert from "node:assert/strict";
import { test } from "node:test";
import { callsTo, eventually, setUp, shows } from "./support.js";

const { client, visit } = await setUp();

const CHANGED = "#content [data-change=here]";

/** A scene "notes" whose `count` is its version. */
async function counting(id, versions) {
  const session = client.session(id, { agent: "counter" });
  await session.create("count", { count: 1 }, { sceneId: "notes" });
  const patch = (index) => ({ patch: { sceneId: "notes", patch: { count: index + 2 } } });
  await session.apply(Array.from({ length: versions - 1 }, (_, index) => patch(index)));
  return session;
}

test("the latest change is marked in every patch mode, live and in history", async (t) => {
  const session = client.session("modes", { agent: "writer" });
  const content = { text: "Rain", rows: [1], style: { size: 1, "a/b": 2 } };
  await session.create("doc", content, { sceneId: "notes" });
  const page = await visit(t, "session=modes");
  await shows(page, "#version-event", "writer · Created the scene");

  const steps = [
    ["append", { "/text": "fall" }, 'text"Rainfall"appended', "Appended to /text"],
    ["append", { "/rows": [7, 8] }, "17added\n28added", "(Added|Appended to) /rows"],
    ["shallow_merge", { big: 2n ** 63n + 1n }, "big9223372036854775809changed", "Changed /big"],
    ["merge_patch", { style: { "a/b": 3 } }, "a/b3changed", "Changed /style/a/b"],
    [
      "json_patch",
      [{ op: "remove", path: "/style/size" }],
      "style{a/b: 3}removed size",
      "Removed /style/size",
    ],
    ["replace", "done", '"done"changed', "Replaced the content"],
  ];
  const check = async ([, , marked, words]) => {
    await shows(page, "#version-event", new RegExp(`^writer · ${words}`));
    await shows(page, CHANGED, marked);
  };
  for (const step of steps) {
    await session.patch("notes", step[1], { mode: step[0] });
    await check(step);
  }
  await page.reload();
  await check(steps.at(-1));
  for (const [index, step] of steps.entries()) {
    await page.locator("#version").fill(`${index + 2}`);
    await check(step);
  }
  await page.locator("#version").fill("2");
  await shows(page, "#content mark", "fall");
});

test("a large scene makes few rows, and opens the way to its change", async (t) => {
  const session = client.session("large");
  const rows = Array.from({ length: 50_000 }, (_, id) => ({ id }));
  await session.create("table", { rows, text: "a".repeat(1_000_000) }, { sceneId: "notes" });
  const page = await visit(t, "session=large");
  await shows(page, "#content", /10,000 … 19,999.*998,500 characters/);
  const patch = [{ op: "replace", path: "/rows/31415/id", value: "found" }];
  await session.patch("notes", patch, { mode: "json_patch" });
  await shows(page, CHANGED, 'id"found"changed');
  assert.ok((await page.getByRole("treeitem").count()) < 300);
});

test("a long history is fetched only where it shows", async (t) => {
  await counting("long", 10_000);
  const page = await visit(t, "session=long");
  await shows(page, "#version-event", "counter · Changed /count");
  const pages = callsTo(page, "ListSceneEvents");
  await page.locator("#version").fill("5000");
  await shows(page, CHANGED, "count5000changed");
  await shows(page, "#changes [aria-selected=true]", /Changed \/countv5000counter/);
  assert.equal(pages.length, 1);
  assert.ok((await (await pages[0].response()).body()).length < 10_000);

  await page.getByRole("button", { name: "Older changes" }).click();
  await shows(page, CHANGED, "count4980changed");
  await page.getByRole("option", { name: "v4977" }).click();
  await shows(page, CHANGED, "count4977changed");
});

test("compacted history is explained, also if it goes while the page is open", async (t) => {
  const session = await counting("compacted", 100);
  for (const count of [101, 102]) await session.patch("notes", { count });
  const page = await visit(t, "session=compacted");
  await shows(page, "#changes [role=option]:last-child", /Changed \/countv63/);
  await session.compact({ beforeRevision: 3 });
  await page.locator("#version").fill("10");
  await shows(page, "#version-label", "Version 100 of 102");
  await shows(page, "#history-note", /begins at version 100.*compacted/);
  await shows(page, "#content", /count100/);

  await session.compact();
  await page.reload();
  await shows(page, "#history-note", /begins at version 102/);
  await shows(page, "#content", /count102/);
});

test("a deleted scene keeps its history, and a deleted session is watched on", async (t) => {
  const session = await counting("deleted", 2);
  const page = await visit(t, "session=deleted&scene=notes");
  await shows(page, CHANGED, "count2changed");
  await session.delete("notes");
  await shows(page, "#empty-title", "This scene was deleted");
  await page.locator("#version").fill("2");
  await shows(page, CHANGED, "count2changed");

  await session.deleteSession();
  await shows(page, "#empty-title", "No such scene yet");
  await session.create("count", { count: "again" }, { sceneId: "notes" });
  await shows(page, "#content", /again/);
  await shows(page, "#version-event", "counter · Created the scene");
});

test("a hidden tab gives its connection back, and catches up when it shows", async (t) => {
  const session = await counting("hidden", 2);
  const page = await visit(t, "session=hidden");
  await shows(page, CHANGED, "count2changed");
  const hide = (value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };
  const ended = page.waitForEvent("requestfailed", (call) => call.url().endsWith("/WatchScenes"));
  await page.evaluate(hide, true);
  await ended;
  await session.patch("notes", { count: 3 });
  await page.evaluate(hide, false);
  await shows(page, CHANGED, "count3changed");
});

test("sessions and scenes are listed as they appear, and found by name", async (t) => {
  const page = await visit(t, "");
  await shows(page, "#connection", "Live");
  const create = (index) => ({ create: { content: { title: `Chart ${index}` } } });
  await client.session("many").apply(Array.from({ length: 250 }, (_, index) => create(index)));
  await page.getByRole("link", { name: "many 250 scenes" }).click();
  await shows(page, "#title", "Chart 0");
  await shows(page, "#scene-note", "Type above to find the other 50.");
  await page.getByLabel("Find a scene").fill("chart 249");
  await page.getByRole("link", { name: "Chart 249" }).click();
  await eventually(() => page.title(), "Chart 249 · scened");
  await page.goBack();
  await shows(page, "#title", "Chart 0");

  await page.getByLabel("Find or open a session").fill("not an id");
  await page.keyboard.press("Enter");
  await shows(page, "#empty", /cannot be opened.*is not a valid id/s);
  await shows(page, "#connection", "Not connected");
});
