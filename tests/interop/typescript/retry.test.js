import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "scened";
import { serve } from "./server.js";
import { relay, until } from "./support.js";

test("a write whose answer is lost happens once, even as a client's first call", async (t) => {
  const server = await serve(t);
  const direct = connect({ url: server.url }).session("s");
  await direct.create("text", "", { sceneId: "log" });
  const link = await relay(t, server);
  link.mute = true;
  const patched = connect({ url: link.url })
    .session("s")
    .patch("log", { "": "a" }, { mode: "append" });
  await until(async () => (await direct.get("log")).version === 2);
  link.mute = false;
  link.cut();
  assert.equal((await patched).version, 2);
  assert.deepEqual([(await direct.get("log")).content, link.connections], ["a", 2]);
});

test("parallel writers lose and repeat nothing across a kill and a clean stop", async (t) => {
  const server = await serve(t);
  const session = connect({ url: server.url }).session("s");
  await session.create("list", [], { sceneId: "list" });
  let [next, done, writing] = [0, 0, true];
  const writers = Array.from({ length: 8 }, async () => {
    for (; writing; done++) await session.patch("list", { "": [next++] }, { mode: "append" });
  });
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    const before = done;
    await until(() => done > before + 50);
    await server.restart(signal);
  }
  writing = false;
  await Promise.all(writers);
  const { content } = await session.get("list");
  assert.deepEqual(
    content.sort((a, b) => a - b),
    [...Array(next).keys()],
  );
});

test("a server that was never there is reported without waiting, and a lost one in the end", async (t) => {
  const server = await serve(t);
  const lost = connect({ url: server.url, retryMs: 200 }).session("s");
  await lost.list();
  await server.kill();
  await assert.rejects(lost.list(), { code: "UNAVAILABLE", reason: "CONNECTION_LOST" });
  await assert.rejects(Array.fromAsync(lost.watch({ retryMs: 200 })), {
    reason: "CONNECTION_LOST",
  });

  const never = connect({ url: server.url, retryMs: Infinity }).session("s");
  const expected = { code: "UNAVAILABLE", reason: "SERVER_UNREACHABLE", message: /scened serve/ };
  await assert.rejects(never.list(), expected);
  await assert.rejects(never.stream(["text"]).finish(), expected);
  await assert.rejects(never.mirror().ready, expected);
});

test("a signal ends a call that is in flight or waiting to retry", async (t) => {
  const server = await serve(t);
  const link = await relay(t, server);
  const session = connect({ url: link.url, retryMs: Infinity }).session("s");
  await session.list();
  const check = async () => {
    const soon = () => ({ signal: AbortSignal.timeout(100) });
    const timedOut = { name: "TimeoutError" };
    await assert.rejects(session.list(soon()), timedOut);
    await assert.rejects(Array.fromAsync(session.watch(soon())), timedOut);
    await assert.rejects(session.stream(["text"], soon()).finish(), timedOut);
    await assert.rejects(session.export(soon()), timedOut);
  };
  link.mute = true;
  await check();
  await server.kill();
  await check();
  await assert.rejects(session.list({ signal: AbortSignal.abort("why") }), (why) => why === "why");
});
