import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { BLUE, block, eventually, open, previewIs, ref, setUp, shows } from "./support.js";
import { withFlags } from "./support.js";

const { server, browser, client, visit } = await setUp();

const MARKUP = `"'></text></svg><img src=x onerror=alert(1)><u>&amp;</u>`;

/** Waits until an element shows the markup as text, and checks that none became an element. */
async function staysText(page, selector) {
  const texts = () => page.locator(selector).filter({ visible: true }).allTextContents();
  await eventually(async () => (await texts()).some((text) => text.includes(MARKUP)), true);
  assert.equal(await page.locator("u, img[src=x]").count(), 0);
}

test("markup in a timeline's names and text stays text", async (t) => {
  const session = client.session("timeline", { agent: MARKUP });
  await session.run(
    block("Markup", [
      ["createTrack", { type: "video", name: MARKUP }],
      ["createTextClip", { trackId: ref(1, "trackId"), name: MARKUP, text: MARKUP }],
      ["addMarker", { time: 1, label: MARKUP }],
    ]).join(""),
  );
  await session.patch("comp-1", { name: MARKUP });
  const page = await visit(t, "session=timeline");
  const places = ["#title", "#scene-list", "#markers", "#version-event", "#changes small"];
  for (const selector of places) await staysText(page, selector);
  assert.equal(await page.title(), `${MARKUP} · scened`);
  await page.locator("#picture").waitFor();
  await page.locator("#lanes").press("ArrowDown");
  for (const selector of ["#lanes", "#clip-facts h2", "#clip-facts dd", "#clip-json"]) {
    await staysText(page, selector);
  }
});

test("markup in a scene's schema, keys and values stays text", async (t) => {
  const session = client.session("json");
  await session.create(MARKUP, { [MARKUP]: MARKUP }, { sceneId: "notes" });
  const page = await visit(t, "session=json");
  for (const selector of ["#subtitle", "#scene-list", "#content .key", "#content .string"]) {
    await staysText(page, selector);
  }
  await session.patch("notes", { "/text": "" }, { mode: "append" });
  await session.patch("notes", { "/text": MARKUP }, { mode: "append" });
  await staysText(page, "#content mark");
  await session.patch("notes", { [MARKUP]: null }, { mode: "merge_patch" });
  for (const selector of ["#content .badge", "#changes b"]) await staysText(page, selector);
});

test("markup in the address and in a run's report stays text", async (t) => {
  const page = await visit(t, `session=report&scene=${encodeURIComponent(MARKUP)}`);
  for (const selector of ["#title", "#empty-text"]) await staysText(page, selector);
  const records = [
    ["addMarker", { time: 1, label: MARKUP }],
    ["addMarker", { time: 1, "<u>": 1 }],
  ];
  await page.getByLabel("A model’s reply").fill(block("Markup", records).join(""));
  await page.keyboard.press("Control+Enter");
  await shows(page, "[aria-label=Failed] p", /<u>/);
  await staysText(page, "[aria-label=Ran]");
  await page.goto(`${server.url}/#session=${encodeURIComponent(MARKUP)}`);
  await staysText(page, "#session-list");
});

test("the policy is sent, and stops an inline script", async (t) => {
  const page = await visit(t, "");
  assert.equal(
    page.headers["content-security-policy"],
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; " +
      "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  );
  await page.evaluate(() => {
    const script = Object.assign(document.createElement("script"), { text: "globalThis.ran = 1" });
    document.body.append(script);
  });
  assert.equal(await page.evaluate(() => globalThis.ran), undefined);
  // Which also shows that the other tests would notice a violation.
  await eventually(() => page.faults.splice(0), ["violation: script-src-elem inline"]);
});

test("every file of the viewer is embedded", async () => {
  const folder = new URL("../../../server/viewer/", import.meta.url);
  const names = fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => /\.(js|css|svg)$/.test(name));
  assert.ok(names.includes("main.js"));
  for (const name of names) {
    const response = await fetch(`${server.url}/${name}`);
    assert.equal(await response.text(), fs.readFileSync(new URL(name, folder), "utf8"), name);
  }
});

test("it works behind a proxy, under a path", async (t) => {
  const proxy = http.createServer((request, response) => {
    const { url, method, headers } = request;
    if (!url.startsWith("/tools/scened/")) return response.writeHead(404).end();
    const forwarded = http.request(server.url + url.slice("/tools/scened".length), {
      method,
      headers,
    });
    forwarded.on("response", (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    forwarded.on("error", () => response.destroy());
    response.on("close", () => forwarded.destroy());
    request.pipe(forwarded);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  await withFlags(client, "proxied");
  const address = `http://127.0.0.1:${proxy.address().port}/tools/scened/#session=proxied`;
  await previewIs(await open(t, browser, address), BLUE);
});
