import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { BLUE, FLAGS, RED, eventually, previewIs, setUp, shows, withFlags } from "./support.js";

const { client, visit } = await setUp();

/** Presses Tab until an element has the focus. */
async function tabTo(page, selector) {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
  }
  assert.fail(`Tab does not reach ${selector}`);
}

async function type(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

test("everything works by keyboard", async (t) => {
  const page = await visit(t, "");
  await tabTo(page, "#session-filter");
  await type(page, ..."keys", "Enter");
  await shows(page, "#empty-title", "Waiting for the first scene");
  await tabTo(page, "#run-text");
  await page.keyboard.insertText(FLAGS.join(""));
  await type(page, "Control+Enter");
  await shows(page, "#run-summary", "5 records ran.");
  await shows(page, "#subtitle", /2 clips · 1 marker/);

  await tabTo(page, "#lanes");
  await type(page, "ArrowDown", "Enter");
  await shows(
    page,
    "#lanes [role=option]",
    "Red: Solid on Colours, 0:00.00 to 0:02.00, 0 keyframes",
  );
  await previewIs(page, RED);
  await type(page, "ArrowRight", "Enter");
  await shows(page, "#clip-facts h2", "Blue");
  await previewIs(page, BLUE);
  const zoomed = () => page.locator("#lanes").evaluate((it) => it.scrollWidth > it.clientWidth);
  await type(page, "+");
  await eventually(zoomed, true);
  await type(page, "0");
  await eventually(zoomed, false);
  await type(page, "Space");
  await previewIs(page, RED);
  await type(page, "Space");
  await page.getByRole("button", { name: "Play", exact: true }).waitFor();

  await tabTo(page, "#version");
  await type(page, "ArrowLeft");
  await shows(page, "#subtitle", /2 clips · 0 markers/);
  await tabTo(page, "#clip-tab");
  await type(page, "ArrowLeft");
  await tabTo(page, "#changes");
  await type(page, "ArrowDown", "ArrowDown");
  await shows(page, "#subtitle", /1 clip /);
  await type(page, "Home");

  await tabTo(page, "[name=mode]");
  await type(page, "ArrowRight");
  await page.locator("#content").waitFor();
  await tabTo(page, "#content");
  await type(page, "ArrowDown");
  await shows(page, "#content [aria-selected=true]", 'name"Comp 1"');
  await type(page, "ArrowLeft", "ArrowLeft");
  assert.equal(await page.locator("#content [role=treeitem]").count(), 1);

  await tabTo(page, "#scene-list li:last-child a");
  await type(page, "Enter");
  await shows(page, "#title", "Scene: Flags");
});

test("on a phone nothing overflows, and the lists are in a drawer", async (t) => {
  await withFlags(client, "phone");
  const page = await visit(t, "session=phone", { viewport: { width: 320, height: 640 } });
  await previewIs(page, BLUE);
  const spills = (element) => element.scrollWidth > element.clientWidth;
  for (const part of ["html", "#main"])
    assert.equal(await page.locator(part).evaluate(spills), false);
  await page.getByRole("button", { name: "Sessions and scenes" }).click();
  await page.getByRole("link", { name: "Scene: Flags" }).click();
  await shows(page, "#title", "Scene: Flags");
  await page.locator("#sidebar").waitFor({ state: "hidden" });
});

for (const colorScheme of ["light", "dark"]) {
  test(`axe finds no fault in roles, labels or contrast, in ${colorScheme}`, async (t) => {
    const page = await visit(t, `session=${colorScheme}`, { colorScheme, reducedMotion: "reduce" });
    await page.evaluate(axe.source);
    const audit = async () => {
      const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
      const places = violations.flatMap(({ nodes }) => nodes);
      assert.deepEqual(
        places.map(({ target, failureSummary }) => `${target}: ${failureSummary}`),
        [],
      );
    };
    await page.getByLabel("A model’s reply").fill(FLAGS.join("").replace('"label"', '"lable"'));
    await audit();
    await page.keyboard.press("Control+Enter");
    await shows(page, "#run-summary", /1 failed/);
    await shows(page, "#subtitle", /2 clips/);
    await audit();
    await page.locator("#lanes").press("ArrowDown");
    await page.getByRole("button", { name: "Export" }).click();
    await audit();
    await page.getByRole("tab", { name: "History" }).click();
    await page.getByRole("radio", { name: "JSON" }).check();
    await page.locator("#version").fill("4");
    await shows(page, "#content [data-change=here]", /^clip-/);
    await audit();
  });
}
