import assert from "node:assert/strict";
import * as file from "node:test";
import { test } from "node:test";
import { connect } from "scened";
import { serve } from "./server.js";
import { relay, runScript, seeded, until } from "./support.js";

const server = await serve(file);
const client = connect({ url: server.url });

function mirrorOf(t, session, options) {
  const mirror = session.mirror(options);
  const updates = [];
  mirror.subscribe((update) => updates.push(update));
  t.after(() => mirror.close());
  return { mirror, updates };
}

async function assertEqualsServer(mirror, session, message) {
  const scenes = await Promise.all((await session.list()).map(({ id }) => session.get(id)));
  const expected = scenes.map(({ id, schema, version, content }) => ({
    id,
    schema,
    version,
    content,
  }));
  assert.deepEqual([...mirror.scenes.values()], expected, message);
}

test("a watch takes a view, a filter and a cursor", async () => {
  const session = client.session("views", { agent: "writer" });
  await session.create("doc", { text: "a" }, { sceneId: "doc" });
  await session.create("doc", null, { sceneId: "other" });
  await session.patch("doc", { "/text": "b" }, { mode: "append" });
  const first = async (options) => {
    for await (const update of session.watch({ sceneIds: ["doc"], ...options })) return update;
  };
  assert.deepEqual(
    (await first()).scenes.map(({ content }) => content),
    [{ text: "ab" }],
  );
  const { revision, events } = await first({ afterRevision: 1 });
  const [{ sceneId, version, agentId, mode, payload }] = events;
  assert.deepEqual(
    [revision, sceneId, version, agentId, mode, payload],
    [3, "doc", 2, "writer", "append", { "/text": "b" }],
  );
  assert.deepEqual((await first({ afterRevision: 1, view: "content" })).events[0].payload, {
    text: "ab",
  });
});

test("a watch neither skips nor repeats across a kill and a clean stop", async (t) => {
  const own = await serve(t);
  const session = connect({ url: own.url }).session("s");
  const writer = (async () => {
    for (let i = 1; i <= 90; i++) {
      await session.create("n", i);
      if (i === 30) await own.restart("SIGKILL");
      if (i === 60) await own.restart("SIGTERM");
    }
  })();
  const seen = [];
  for await (const update of session.watch({ afterRevision: 0 })) {
    if (update.type === "commit" && seen.push(update.events[0].payload) === 90) break;
  }
  await writer;
  assert.deepEqual(
    seen,
    Array.from({ length: 90 }, (_, i) => i + 1),
  );
});

test("a mirror tells of its connection, its commits and its end", async (t) => {
  const own = await serve(t);
  const session = connect({ url: own.url }).session("s", { agent: "writer" });
  const { mirror, updates } = mirrorOf(t, session);
  await mirror.ready;
  await mirror.reach((await session.create("doc", { rows: [] }, { sceneId: "doc" })).revision);
  const scene = mirror.scenes.get("doc");
  await own.restart();
  const patch = { scene_id: "doc", mode: "append", patch: { "/rows": [1] } };
  await mirror.reach((await session.call("scene_patch", patch)).revision);
  assert.deepEqual(scene, { id: "doc", schema: "doc", version: 2, content: { rows: [1] } });

  await session.deleteSession();
  await assert.rejects(mirror.reach(99), { reason: "SESSION_DELETED" });
  assert.deepEqual(
    updates.map(({ type, connected }) => connected ?? type),
    [true, "snapshot", "commit", false, true, "commit", false, "error"],
  );
  assert.deepEqual(updates[2].events[0].operations, [{ op: "add", path: "", value: { rows: [] } }]);
  const [{ type, agentId, origin, operations }] = updates[5].events;
  assert.deepEqual([type, agentId, origin.tool], ["scene.patched", "writer", "scene_patch"]);
  assert.deepEqual(operations, [{ op: "add", path: "/rows/0", value: 1 }]);
});

test("a mirror of some scenes reaches the revisions of others", async () => {
  const session = client.session("narrow");
  // Less than the silence after which any watch gets a progress mark.
  using mirror = session.mirror({ sceneIds: ["mine"], signal: AbortSignal.timeout(25_000) });
  await mirror.ready;
  await mirror.reach((await session.create("doc", {})).revision);
  assert.deepEqual([mirror.revision, mirror.scenes.size], [1, 0]);
});

test("the end of its scope closes a mirror", async () => {
  const mirror = client.session("scoped").mirror();
  {
    using scoped = mirror;
    await scoped.ready;
  }
  assert.equal(mirror.error.reason, "MIRROR_CLOSED");
});

test("a signal closes a mirror", async () => {
  const controller = new AbortController();
  const mirror = client.session("closed").mirror({ signal: controller.signal });
  await mirror.ready;
  controller.abort();
  assert.deepEqual([mirror.connected, mirror.error.reason], [false, "MIRROR_CLOSED"]);
  const { ready } = client.session("closed").mirror({ signal: controller.signal });
  await assert.rejects(ready, { reason: "MIRROR_CLOSED" });
});

test("a listener that throws is reported, and stops neither the mirror nor other listeners", async () => {
  const printed = await runScript(
    `import { connect } from "scened";
     const session = connect().session("listeners");
     const mirror = session.mirror();
     await mirror.ready;
     process.on("uncaughtException", (error) => console.log(error.message));
     mirror.subscribe(() => { throw new Error("thrown"); });
     mirror.subscribe(({ type }) => console.log(type));
     for (const n of [1, 2]) await mirror.reach((await session.create("n", n)).revision);
     mirror.close();`,
    { env: { SCENED_SERVER: server.url } },
  );
  assert.equal(printed, "commit\nthrown\ncommit\nthrown\n");
});

test("a mirror gets a cut snapshot again, and then only what changes", async (t) => {
  const session = client.session("large");
  for (let i = 0; i < 6; i++)
    await session.create("text", "x".repeat(400_000), { sceneId: `s${i}` });
  const link = await relay(t, server);
  link.allowance = 1_000_000;
  const { mirror, updates } = mirrorOf(t, connect({ url: link.url }).session("large"));
  await mirror.ready;
  assert.equal(link.connections, 2);
  assert.equal(updates.filter(({ type }) => type === "snapshot").length, 1);

  const before = link.received;
  await mirror.reach((await session.patch("s0", { "": "y" }, { mode: "append" })).revision);
  assert.ok(link.received - before < 1000);
  await assertEqualsServer(mirror, session);
});

test("a mirror that missed compacted commits starts from a new snapshot", async (t) => {
  const session = client.session("compacted");
  await session.create("doc", 1, { sceneId: "old" });
  const link = await relay(t, server);
  const { mirror, updates } = mirrorOf(t, connect({ url: link.url }).session("compacted"));
  await mirror.ready;
  link.mute = true;
  await session.delete("old");
  await session.create("doc", 2, { sceneId: "new" });
  const { revision } = await session.compact();
  link.cut();
  link.mute = false;
  await mirror.reach(revision);
  assert.deepEqual([updates.at(-1).type, [...mirror.scenes.keys()]], ["snapshot", ["new"]]);
});

test("a mirror whose copy was changed does not claim the commit that it failed at", async (t) => {
  const session = client.session("changed");
  await session.create("doc", { text: "" }, { sceneId: "doc" });
  const { mirror } = mirrorOf(t, session);
  await mirror.ready;
  mirror.scenes.get("doc").content = {};
  const { revision } = await session.patch("doc", { "/text": "a" }, { mode: "append" });
  await until(() => mirror.error);
  await assert.rejects(mirror.reach(revision), { reason: "MIRROR_DIVERGED" });
});

test("a watch that is aborted between two reads lets the program end", async () => {
  await runScript(
    `import { connect } from "scened";
     const controller = new AbortController();
     await connect().session("aborted").watch({ signal: controller.signal }).next();
     controller.abort();`,
    { env: { SCENED_SERVER: server.url }, timeout: 20_000 },
  );
});

test("a watch leaves a connection that has fallen silent", async (t) => {
  const session = client.session("silent");
  const link = await relay(t, server);
  t.mock.timers.enable({ apis: ["setInterval"] });
  const { mirror, updates } = mirrorOf(t, connect({ url: link.url }).session("silent"));
  await mirror.ready;
  // After this call's round trip, the watch is waiting again.
  await session.list();
  t.mock.timers.tick(60_000);
  await session.list();
  assert.equal(updates.length, 2);
  t.mock.timers.tick(40_000);
  await until(() => updates.length === 4);
  assert.deepEqual(
    updates.slice(2).map(({ connected }) => connected),
    [false, true],
  );
});

/** Makes one random change of any kind, which the server may refuse. */
async function changeAtRandom(session, random) {
  const pick = (items) => items[random(items.length)];
  const keys = ["a", "b", "", "0", "-", "a/b", "~1", "é😀", "__proto__", "constructor", "length"];
  const many = (make) => Array.from({ length: random(4) }, make);
  const object = () => Object.fromEntries(many(() => [pick(keys), value()]));
  const scalar = () => pick([null, true, 0.5, 2n ** 63n + BigInt(random(9)), pick(keys)]);
  const value = () => pick([scalar, scalar, scalar, scalar, object, () => many(value)])();
  const id = pick(["x", "y", "__proto__"]);
  const scene = await session.get(id).catch(() => undefined);
  if (!scene)
    return random(2)
      ? session.create(pick(keys), object(), { sceneId: id })
      : session.revert(id, 1);
  const pointer = (inside = scene.content) => {
    if (typeof inside !== "object" || inside === null) return "";
    const key = pick([...Object.keys(inside), ...Object.keys(inside), pick(keys)]);
    const below = Object.hasOwn(inside, key) && random(3) ? pointer(inside[key]) : "";
    return `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}${below}`;
  };
  const operation = () => {
    const op = pick(["add", "add", "remove", "replace", "move", "copy"]);
    return { op, path: pointer(), from: pointer(), value: value() };
  };
  const patch = (mode, make) => () => session.patch(id, make(), { mode });
  const tool = (name, args) => () => session.call(name, args);
  const appended = () => ({ [pointer()]: pick([pick(keys), many(value)]) });
  return pick([
    patch("shallow_merge", object),
    patch("merge_patch", object),
    patch("replace", value),
    ...Array(3).fill(patch("append", appended)),
    ...Array(5).fill(patch("json_patch", () => [operation(), ...many(operation).slice(2)])),
    tool("scene_patch", { scene_id: id, mode: "append", patch: appended() }),
    tool("createSolidClip", { color: "red", start: random(9) }),
    () =>
      session.apply([{ delete: { sceneId: id } }, { create: { sceneId: id, content: value() } }]),
    () => session.undo({ force: true }),
    () => session.revert(id, 1 + random(scene.version)),
    () => (random(2) ? session.revertSession(random(scene.revision)) : session.delete(id)),
  ])();
}

test("a mirror equals the server after any changes, through cut connections", async (t) => {
  const operations = new Set();
  for (let seed = 1; seed <= 6; seed++) {
    const [link, random] = [await relay(t, server), seeded(seed)];
    const session = client.session(`random-${seed}`);
    const { mirror, updates } = mirrorOf(t, connect({ url: link.url }).session(session.id));
    await mirror.ready;
    for (let step = 1; step <= 200; step++) {
      if (random(40) === 0) link.allowance = random(300);
      await changeAtRandom(session, random).catch((error) => {
        assert.match(error.code, /INVALID_ARGUMENT|NOT_FOUND|PRECONDITION|RANGE/, error);
      });
      if (step % 5 > 0) continue;
      await mirror.reach(
        Number((await client.scenes.listScenes({ sessionId: session.id })).revision),
      );
      await assertEqualsServer(mirror, session, `seed ${seed}, step ${step}`);
    }
    assert.ok(mirror.revision > 100 && link.connections > 1, `seed ${seed}`);
    for (const event of updates.flatMap(({ events }) => events ?? [])) {
      for (const { op } of event.operations) operations.add(op);
    }
  }
  assert.deepEqual([...operations].sort(), ["add", "append", "remove", "replace"]);
  assert.deepEqual([Object.keys(Object.prototype), Object.keys(Object)], [[], []]);
});
