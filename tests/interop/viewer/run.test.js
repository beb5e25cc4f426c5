import assert from "node:assert/strict";
import { test } from "node:test";
import { FLAGS, setUp, shows } from "./support.js";

const { client, visit } = await setUp();

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

test("pasted text is tried, run and undone, with each record's result", async (t) => {
  const page = await visit(t, "session=pasted");
  await page.getByLabel("A model’s reply").fill(FLAGS.join("").replace('"label"', '"lable"'));
  await press(page, "Dry run");
  await shows(page, "#run-summary", "4 records would run, and 1 would fail.");
  assert.deepEqual(await client.session("pasted").list(), []);

  await press(page, "Run");
  await shows(page, "#subtitle", /2 clips · 0 markers/);
  await shows(page, "#run-summary", "4 records ran, and 1 failed.");
  await shows(page, "[aria-label=Failed] li", /^addMarker#5 failed.*did you mean "label"/);
  await shows(page, "[aria-label=Ran] small", [1, 2, 3, 4].map((n) => `#${n} executed`).join("\n"));
  await page.getByText("Feedback for the model").click();
  await shows(page, "#run-report pre", /lable/);

  await press(page, "Undo this run");
  await shows(page, "#run-summary", "The run is undone.");
  const scenes = await client.session("pasted").list({ schema: "ms-scene-v1" });
  assert.deepEqual(scenes, []);
});

test("malformed text runs nothing, and its problems are listed", async (t) => {
  const page = await visit(t, "session=malformed");
  await page.getByLabel("A model’s reply").fill(FLAGS.join("").replace('"Cut"', '"Cut",'));
  await press(page, "Run");
  await shows(page, "#run-summary", /^Nothing ran/);
  await shows(page, "[aria-label=Problems] li", /^Fatal.*line 7/);
  assert.deepEqual(await client.session("malformed").list(), []);
});

test("a newcomer gets from the first page to a timeline in three clicks", async (t) => {
  const page = await visit(t, "");
  await press(page, "Open a playground");
  await press(page, "Try an example");
  await page.waitForFunction(() => document.activeElement.id === "run");
  await press(page, "Run");
  await shows(page, "#run-summary", /^\d+ records ran\.$/);
  await page.locator("#picture").waitFor();
});
