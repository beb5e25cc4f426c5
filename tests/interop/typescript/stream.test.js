import assert from "node:assert/strict";
import { Readable } from "node:stream";
import * as file from "node:test";
import { test } from "node:test";
import { connect } from "scened";
import { serve } from "./server.js";
import { block, relay, seeded, until } from "./support.js";

const server = await serve(file);
const client = connect({ url: server.url });

const create = (content) => ["scene_create", { scene_id: "doc", schema: "doc", content }];
const append = (value) => [
  "scene_patch",
  { scene_id: "doc", mode: "append", patch: { "": value } },
];
const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
const chat = (events) =>
  ofType(events, "chat")
    .map(({ text }) => text)
    .join("");

test("deltas of any kind may be cut anywhere, also inside a surrogate pair", async () => {
  const text = `Héllo 😀\n${block([create("a😀𝄞é")])}Bye 😀`;
  const bytes = [...Buffer.from(text)].map((byte) => Uint8Array.of(byte));
  const sources = {
    whole: text,
    units: text.split(""),
    gaps: text.split("").flatMap((unit) => [unit, "", null, undefined]),
    bytes: Readable.from(bytes),
    body: new Response(text).body,
  };
  for (const [name, deltas] of Object.entries(sources)) {
    const session = client.session(name);
    const events = await Array.fromAsync(session.stream(deltas, { echoChat: true }));
    assert.equal((await session.get("doc")).content, "a😀𝄞é", name);
    assert.equal(chat(events), "Héllo 😀\n[Scenes: 1 step]\nBye 😀", name);
  }
});

test("a record's result comes before the next delta is given", async () => {
  const text = block([create([]), append([1])]);
  const cut = text.indexOf('{"op":"tool","seq":2');
  const types = [];
  async function* deltas() {
    yield text.slice(0, cut);
    await until(() => types.includes("record"));
    yield text.slice(cut);
  }
  const run = client.session("live").stream(deltas());
  for await (const { type } of run) types.push(type);
  assert.deepEqual(types, [
    "started",
    "blockStarted",
    "record",
    "record",
    "blockFinished",
    "finished",
  ]);
  assert.equal((await run).executed, 2);
});

test("one delta may be larger than a request", async (t) => {
  const small = await serve(t, { flags: ["--max-request-bytes", String(1 << 20)] });
  const text = `${"é".repeat(1 << 20)}\n${block([create(1)])}`;
  assert.equal((await connect({ url: small.url }).session("s").stream([text])).executed, 1);
});

test("a source that throws keeps what it gave, and its error reaches the caller", async () => {
  const session = client.session("throws");
  const failure = new Error("the model's connection broke");
  function* deltas() {
    yield block([create("kept")]).split('{"op":"end"')[0];
    throw failure;
  }
  await assert.rejects(session.stream(deltas()).finish(), (error) => error === failure);
  assert.equal((await session.get("doc")).content, "kept");
  await assert.rejects(session.stream([{ choices: [] }]).finish(), { reason: "INVALID_DELTA" });
});

test("leaving the loop stops the source", async () => {
  let stopped = false;
  function* endless() {
    try {
      for (;;) yield "more ";
    } finally {
      stopped = true;
    }
  }
  const run = client.session("left").stream(endless(), { echoChat: true });
  for await (const event of run) if (event.type === "chat") break;
  assert.ok(stopped);
  await assert.rejects(run.finish(), { name: "AbortError" });
});

test("a caller's own stream id runs a text once, and refuses another", async () => {
  const session = client.session("own-id");
  const stream = (value) =>
    session.stream(block([create([]), append([value])]), { streamId: "turn" });
  assert.equal((await stream(1)).revision, (await stream(1)).revision);
  await assert.rejects(stream(2).finish(), { code: "ABORTED" });
  assert.deepEqual((await session.get("doc")).content, [1]);
});

/** Streams a text with good, failing and broken records, calling `disturb` between its deltas. */
async function story(session, random, disturb) {
  const numbers = [...Array(40).keys()];
  const rows = numbers.map((n) => (n % 9 === 8 ? append(n) : append([n, "😀"])));
  const clips = numbers.slice(0, 8).map((start) => ["createSolidClip", { color: "red", start }]);
  const broken = block([create([]), ...rows]).replace('"seq":20,', '"seq":20,,\n');
  const text = `First 😀 some rows.\n${broken}Then 😀 clips.\n${block(clips, "Clips")}Done.`;
  async function* deltas() {
    for (let at = 0; at < text.length;) {
      await disturb(at / text.length);
      yield text.slice(at, (at += 1 + random(30)));
    }
  }
  const events = await Array.fromAsync(session.stream(deltas(), { echoChat: true }));
  assert.equal(events[0].stepId, events.at(-1).stepId);
  const outline = events
    .filter(({ type }) => type !== "chat")
    .map(({ type, block, seq, status, executed, failed, complete, feedback }) => {
      return { type, block, seq, status, executed, failed, complete, feedback: Boolean(feedback) };
    });
  const doc = (await session.get("doc")).content;
  const clipCount = Object.keys((await session.get("comp-1")).content.clips).length;
  return { outline, chat: chat(events), doc, clipCount };
}

const calm = await story(client.session("calm"), seeded(1), () => {});

test("the undisturbed story has records of every status", () => {
  const statuses = new Set(ofType(calm.outline, "record").map(({ status }) => status));
  assert.deepEqual([[...statuses].sort(), calm.clipCount], [["executed", "failed", "skipped"], 8]);
});

for (const signal of ["SIGKILL", "SIGTERM"]) {
  test(`a stream gives the same events and scenes across restarts by ${signal}`, async (t) => {
    const own = await serve(t);
    const session = connect({ url: own.url }).session("s");
    await session.list();
    const restarts = [0.002, 0.3, 0.6, 0.9];
    const disturb = async (share) => {
      if (share < (restarts[0] ?? 1)) return;
      restarts.shift();
      // A call in between lets the stream catch up.
      await session.list();
      await own.restart(signal);
    };
    assert.deepEqual(await story(session, seeded(2), disturb), calm);
    assert.deepEqual(restarts, []);
  });
}

test("a stream gives the same events and scenes wherever its answers are cut", async (t) => {
  for (let seed = 1; seed <= 10; seed++) {
    const [link, random] = [await relay(t, server), seeded(seed)];
    const session = connect({ url: link.url }).session(`cut-${seed}`);
    const disturb = () => {
      if (link.allowance === Infinity && random(25) === 0) link.allowance = random(1500);
    };
    assert.deepEqual(await story(session, random, disturb), calm, `seed ${seed}`);
    assert.ok(link.connections > 1, `seed ${seed}`);
  }
});
