import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import * as file from "node:test";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { connect } from "scened";
import { cleanEnv, serve } from "./server.js";
import { block, root, run } from "./support.js";

const browser = await chromium.launch({
  executablePath: (await run(path.join(root, "tests/interop/chromium.sh"), [])).trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-quic"],
});
file.after(() => browser.close());

// A site with an empty page and the checked-in bundle.
const site = http.createServer((request, response) => {
  const script = request.url === "/scened.js";
  response.setHeader("content-type", script ? "text/javascript" : "text/html");
  response.end(script ? fs.readFileSync(path.join(root, "server/viewer/scened.js")) : "");
});
await once(site.listen(0, "127.0.0.1"), "listening");
file.after(() => site.close());
const origin = `http://127.0.0.1:${site.address().port}`;

async function open(t, url) {
  const page = await browser.newPage({ viewport: { width: 900, height: 600 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url);
  return page;
}

/** A page, and a handle on a session in it. */
async function openSession(t, options) {
  const page = await open(t, origin);
  const session = await page.evaluateHandle(async (options) => {
    const { connect } = await import("/scened.js");
    return connect(options).session("s", { agent: "page" });
  }, options);
  return session;
}

const allowed = { flags: ["--allow-origin", origin] };

test("a page writes, reads, runs and exports, and is told that it cannot stream", async (t) => {
  const session = await openSession(t, { url: (await serve(t, allowed)).url });
  const text = block([["createSolidClip", { color: "red", duration: 1 }]], "Red");
  const seen = await session.evaluate(async (session, text) => {
    const failure = async (call) => {
      try {
        await call();
      } catch ({ code, reason }) {
        return `${code} ${reason}`;
      }
    };
    const { id } = await session.create("doc", { big: 2n ** 63n, text: "x".repeat(5 << 20) });
    const { content } = await session.get(id);
    return {
      content: [content.big, content.text.length],
      executed: (await session.run(text)).summary.executed,
      width: (await createImageBitmap(new Blob([(await session.render({ width: 32 })).image])))
        .width,
      otio: new TextDecoder()
        .decode((await session.export({ format: "otio" })).data)
        .includes("OTIO"),
      missing: await failure(() => session.get("none")),
      stream: await failure(() => session.stream([text])),
    };
  }, text);
  assert.deepEqual(seen, {
    content: [2n ** 63n, 5 << 20],
    executed: 1,
    width: 32,
    otio: true,
    missing: "NOT_FOUND SCENE_NOT_FOUND",
    stream: "UNIMPLEMENTED STREAM_NEEDS_NODE",
  });
});

test("a page's mirror and writes outlive the server's restarts", async (t) => {
  const server = await serve(t, allowed);
  const session = await openSession(t, { url: server.url });
  const mirror = await session.evaluateHandle(async (session) => {
    await session.create("text", "", { sceneId: "log" });
    return session.mirror();
  });
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    await mirror.evaluate((mirror) => mirror.ready);
    await server.kill(signal);
    const patched = session.evaluate(
      (session, text) => session.patch("log", { "": text }, { mode: "append" }),
      signal,
    );
    await server.start();
    await mirror.evaluate((mirror, { revision }) => mirror.reach(revision), await patched);
  }
  assert.equal(await mirror.evaluate(({ scenes }) => scenes.get("log").content), "SIGKILLSIGTERM");
});

test("a page whose origin is not allowed is told which flag it needs", async (t) => {
  const session = await openSession(t, { url: (await serve(t)).url });
  const message = await session.evaluate((session) =>
    session.list().catch((error) => error.message),
  );
  assert.ok(message.includes(`--allow-origin ${origin}`), message);
});

test("the Vega-Lite example draws a chart while it streams in", async (t) => {
  const example = path.join(root, "examples/vega-lite");
  const pages = spawn(process.execPath, [path.join(example, "serve.js")], {
    env: { ...cleanEnv, PORT: "0" },
  });
  t.after(() => pages.kill());
  const [address] = /http:\S+/.exec(await once(pages.stdout, "data"));
  const server = await serve(t, { flags: ["--allow-origin", address] });
  const page = await open(t, `${address}/?server=${server.url}`);
  await page.getByText("Waiting for a chart").waitFor();

  const bars = page.locator(".mark-rect path");
  await run(process.execPath, [path.join(example, "stream.js")], {
    env: { SCENED_SERVER: server.url },
  });
  await page.getByText("version 13").waitFor();
  assert.equal(await bars.count(), 12);
  await page.screenshot({ path: path.join(root, "target/vega-lite.png") });

  await server.restart();
  const session = connect({ url: server.url }).session("charts");
  const [{ id }] = await session.list();
  await session.patch(id, { mark: null });
  await page.getByText("Cannot draw the chart").waitFor();
  await session.revert(id, 4);
  await page.getByText("version 15").waitFor();
  assert.equal(await bars.count(), 3);
});
