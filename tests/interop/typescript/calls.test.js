import assert from "node:assert/strict";
import * as file from "node:test";
import { test } from "node:test";
import { connect, JsonText, ScenedError } from "scened";
import { serve } from "./server.js";
import { block, runScript } from "./support.js";

const server = await serve(file);
const client = connect({ url: server.address });

test("a scene is created, patched, read, reverted and deleted", async () => {
  const session = client.session("life", { agent: "writer" });
  const created = await session.create("doc", { title: "Rain", body: "" }, { sceneId: "report" });
  assert.deepEqual(created, {
    id: "report",
    sessionId: "life",
    schema: "doc",
    version: 1,
    revision: 1,
  });
  await session.patch("report", { "/body": "Wet" }, { mode: "append" });
  await session.patch("report", { title: null }, { mode: "merge_patch", expectedVersion: 2 });

  const scene = await session.get("report", { historyLimit: 1 });
  assert.deepEqual([scene.content, scene.version, scene.revision], [{ body: "Wet" }, 3, 3]);
  assert.ok(scene.updatedAt instanceof Date);
  assert.deepEqual(
    scene.history.map((event) => event.mode),
    ["merge_patch"],
  );
  assert.equal((await session.get("report", { version: 1 })).content.title, "Rain");
  const [event] = await session.history("report", { after: 1 });
  assert.deepEqual([event.sequence, event.agentId, event.patch], [2, "writer", { "/body": "Wet" }]);

  await assert.rejects(session.delete("report", { expectedVersion: 0 }), { code: "ABORTED" });
  assert.deepEqual(await session.delete("report"), { deleted: true, revision: 4 });
  assert.deepEqual(await session.list(), []);
  assert.equal((await session.list({ revision: 2 }))[0].version, 2);
  assert.equal((await session.revert("report", 2)).version, 5);
});

test("changes commit together, and sessions are reverted, forked, compacted and deleted", async () => {
  const session = client.session("whole");
  const applied = await session.apply([
    { create: { sceneId: "a", schema: "list", content: [1] } },
    { create: { sceneId: "b" } },
    { patch: { sceneId: "a", mode: "json_patch", patch: [{ op: "add", path: "/-", value: 2 }] } },
    { delete: { sceneId: "b" } },
  ]);
  assert.deepEqual([applied.revision, applied.handles.map((h) => h.version)], [1, [1, 1, 2, 2]]);
  await assert.rejects(session.apply([{ crate: {} }]), { reason: "INVALID_CHANGES" });
  assert.deepEqual(await session.revertSession(0), { revision: 2 });

  const fork = await session.fork("whole-copy", { revision: 1 });
  assert.deepEqual((await fork.get("a")).content, [1, 2]);
  assert.deepEqual(await fork.list({ schema: "other" }), []);
  await session.compact();
  await assert.rejects(session.get("a", { version: 1 }), { reason: "HISTORY_COMPACTED" });

  const ids = async () => (await client.sessions()).map(({ sessionId }) => sessionId);
  assert.ok((await ids()).includes("whole-copy"));
  assert.deepEqual(await fork.deleteSession(), { deleted: true });
  assert.ok(!(await ids()).includes("whole-copy"));
});

test("large integers, odd keys and key order survive", async () => {
  const session = client.session("exact");
  const content = { id: 2n ** 64n - 1n, low: -(2n ** 63n), ["__proto__"]: { é: "😀" }, x: 0.1 };
  const { id } = await session.create("", content);
  assert.deepEqual((await session.get(id)).content, content);
  await assert.rejects(session.patch(id, { id: 2n ** 70n + 1n }), { reason: "NUMBER_NOT_EXACT" });

  await session.patch(id, [1e20, 2 ** 60, 2 ** 66, 1e300], { mode: "replace" });
  assert.deepEqual((await session.get(id)).content, [1e20, 2 ** 60, 2 ** 66, 1e300]);
  await session.patch(id, new JsonText('{"2":1.0,"1":2}'), { mode: "replace" });
  assert.equal((await session.get(id)).contentJson, '{"2":1.0,"1":2}');
});

test("an error has its code, reason and metadata", async () => {
  const [ann, bob] = ["ann", "bøb"].map((agent) => client.session("clash", { agent }));
  const { id } = await ann.create("doc", { title: "" });
  await bob.patch(id, { title: "B" });
  const error = await ann.patch(id, { title: "A" }, { baseVersion: 1 }).catch((error) => error);
  assert.ok(error instanceof ScenedError);
  assert.deepEqual([error.code, error.reason], ["ABORTED", "PATH_CONFLICT"]);
  assert.equal(error.metadata.path, "/title");
  assert.ok(Object.values(error.metadata).includes("bøb"));
});

test("a bad argument is refused at once, and says why", async () => {
  const session = client.session("bad");
  await assert.rejects(session.patch("a", {}, { mode: "merge" }), {
    reason: "UNKNOWN_ENUM_VALUE",
    message: /merge_patch/,
  });
  await assert.rejects(session.patch("a", undefined), { reason: "INVALID_JSON" });
  await assert.rejects(session.get("a", { version: -1 }), { reason: "MALFORMED_REQUEST" });
  await assert.rejects(client.session("../a").list(), { reason: "INVALID_ID" });
  for (const url of ["ftp://a", "50051"]) {
    assert.throws(() => connect({ url }), { reason: "INVALID_URL" });
  }
});

test("a caller's own request id makes a repeat harmless", async () => {
  const session = client.session("repeat");
  const first = await session.create("doc", 1, { requestId: "once" });
  assert.deepEqual(await session.create("doc", 1, { requestId: "once" }), first);
  assert.notEqual((await session.create("doc", 1)).id, (await session.create("doc", 1)).id);
});

test("lists follow their pages", async () => {
  const session = client.session("pages");
  const numbers = Array.from({ length: 2500 }, (_, i) => i);
  await session.apply(numbers.map((i) => ({ create: { sceneId: `s${i}` } })));
  await session.apply(numbers.map((i) => ({ patch: { sceneId: "s0", patch: i } })));
  assert.deepEqual(
    (await session.list()).map(({ id }) => id),
    numbers.map((i) => `s${i}`),
  );
  assert.deepEqual(
    (await session.history("s0", { after: 1 })).map(({ patch }) => patch),
    numbers,
  );
});

test("a scene far above 4 MiB travels both ways, beside other calls", async () => {
  const session = client.session("large");
  const text = "x".repeat(16 << 20);
  let creating = true;
  const created = session.create("text", text).finally(() => (creating = false));
  while (creating) await session.list();
  assert.ok((await session.get((await created).id)).content === text);
});

test("texts run, tools are called, and steps are undone", async () => {
  const session = client.session("editor", { agent: "director" });
  const calls = [
    ["createSolidClip", { color: "navy" }],
    ["addMarker", { tme: 1 }],
  ];
  const dry = await session.run(block(calls, "Sky"), { dryRun: true });
  assert.deepEqual(
    dry.records.map(({ status }) => status),
    ["executed", "failed"],
  );
  assert.deepEqual(await session.list(), []);
  const narrow = await session.run(block(calls, "Sky"), { allowedTools: ["addMarker"] });
  assert.equal(narrow.accepted, false);

  const { records, summary } = await session.run(block(calls, "Sky"));
  assert.deepEqual(records[0].created.clips, [records[0].result.clipId]);
  assert.match(summary.feedback, /time/);
  assert.deepEqual(
    (await session.streams()).map(({ scene }) => scene),
    ["Sky"],
  );
  assert.equal((await session.run({ scene: "Sky" })).summary.executed, 1);

  const markers = async () => Object.values((await session.get("comp-1")).content.markers);
  const { stepId } = await session.call("addMarker", { time: 2 });
  assert.equal((await markers())[0].time, 2);
  assert.equal((await session.undo()).stepId, stepId);
  assert.equal((await markers()).length, 0);
  await session.redo({ stepId });
  assert.equal((await markers()).length, 1);
});

test("tools and formats are described", async () => {
  const tool = (await client.tools()).find(({ name }) => name === "addMarker");
  assert.equal(tool.inputSchema.type, "object");
  const { contract, prompt } = await client.protocol("scened-v1");
  assert.match(prompt, /scene_patch/);
  assert.ok((await client.session("example").run(contract.example)).accepted);
});

test("a timeline is drawn and exported", async () => {
  const session = client.session("film");
  await session.call("createSolidClip", { color: "#123456", duration: 1 });
  const start = (bytes, length) => Buffer.from(bytes).toString("latin1", 0, length);
  const png = await session.render({ time: 0.5, width: 64 });
  assert.deepEqual([start(png.image, 4), png.width, png.notDrawn], ["\x89PNG", 64, []]);
  assert.match(start((await session.render({ format: "svg" })).image), /#123456/);

  const progress = [];
  const onProgress = (share) => progress.push(share);
  const gif = await session.export({ format: "gif", width: 32, fps: 5, onProgress });
  assert.deepEqual([start(gif.data, 6), gif.data.at(-1), progress.at(-1)], ["GIF89a", 0x3b, 1]);
  assert.match(JSON.parse(start((await session.export()).data)).OTIO_SCHEMA, /^Timeline/);
  await assert.rejects(session.export({ compositionId: "none" }), { code: "NOT_FOUND" });
});

test("a program finds its server in SCENED_SERVER, and exits by itself however its calls end", async () => {
  const printed = await runScript(
    `import { connect } from "scened";
     const session = connect().session("exit");
     await session.create("doc", 1);
     for await (const update of session.watch()) break;
     const mirror = session.mirror();
     await mirror.ready;
     mirror.close();
     async function* stalled() { yield "Hello"; await new Promise(() => {}); }
     for await (const event of session.stream(stalled())) break;
     await connect().session(".bad").stream(stalled()).finish().catch((error) => {
       console.log(error.code);
     });`,
    { env: { SCENED_SERVER: server.address } },
  );
  assert.equal(printed, "INVALID_ARGUMENT\n");
});
