// What the layer costs over bare stubs, which also pay for JSON in and out.
//
//   SCENED_BINARY=target/release/scened node tests/interop/typescript/bench.js [ROUNDS]
//
// The sides take turns in short rounds, and the figure is this process's CPU time.

import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { connect } from "scened";
import { EditorService, SceneService } from "scened/proto";
import { Server } from "./server.js";
import { block } from "./support.js";

const WARM_UP_ROUNDS = 10;
const rounds = Number(process.argv[2] ?? 60);

async function benchmark(url) {
  const sessionId = "bench";
  const agentId = "agent";
  const session = connect({ url }).session(sessionId, { agent: agentId });
  const transport = createGrpcTransport({ baseUrl: url });
  const scenes = createClient(SceneService, transport);
  const editor = createClient(EditorService, transport);

  const rows = (length) =>
    Array.from({ length }, (_, i) => ({ id: i, label: `row ${i}`, y: i / 8 }));
  const patch = { status: "running", rows: rows(5) };
  await session.create("doc", patch, { sceneId: "small" });
  await session.create("doc", rows(10_000), { sceneId: "large" });
  const text = block(rows(100).map((patch) => ["scene_patch", { scene_id: "streamed", patch }]));
  await session.create("doc", {}, { sceneId: "streamed" });
  async function* tokens() {
    for (let at = 0; at < text.length; at += 16) yield text.slice(at, at + 16);
  }

  const read = (sceneId, calls) => ({
    calls,
    layer: () => session.get(sceneId),
    async bare() {
      const { scene } = await scenes.getScene({ sessionId, sceneId, historyLimit: 0 });
      return JSON.parse(scene.contentForm.value);
    },
  });
  const jobs = {
    patch: {
      calls: 100,
      layer: () => session.patch("small", patch),
      bare() {
        const patchForm = { case: "patchJson", value: JSON.stringify(patch) };
        return scenes.patchScene({ sessionId, agentId, sceneId: "small", patchForm });
      },
    },
    "read, 200 B": read("small", 100),
    "read, 420 kB": read("large", 5),
    "stream, 100 records": {
      calls: 2,
      async layer() {
        let result;
        for await (const event of session.stream(tokens())) {
          if (event.type === "record") result = event.result;
        }
        return result.version;
      },
      async bare() {
        async function* requests() {
          yield { sessionId, agentId };
          for await (const value of tokens()) yield { delta: { case: "text", value } };
        }
        let result;
        for await (const { event } of editor.streamEditor(requests())) {
          if (event.case === "record") result = JSON.parse(event.value.resultForm.value);
        }
        return result.version;
      },
    },
  };
  const table = {};
  for (const [name, job] of Object.entries(jobs)) table[name] = await compare(job);
  console.table(table);
}

async function compare(job) {
  const micros = { bare: [], layer: [] };
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    for (const side of round % 2 ? ["bare", "layer"] : ["layer", "bare"]) {
      const before = process.cpuUsage();
      for (let call = 0; call < job.calls; call++) await job[side]();
      const { user, system } = process.cpuUsage(before);
      if (round >= 0) micros[side].push((user + system) / job.calls);
    }
  }
  const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  const [bare, layer] = [mean(micros.bare), mean(micros.layer)];
  const squares = micros.layer.map((value, i) => (value - micros.bare[i] - (layer - bare)) ** 2);
  const percent = (value) => Number(((100 * value) / bare).toFixed(1));
  return {
    "bare µs": Math.round(bare),
    "layer µs": Math.round(layer),
    "overhead %": percent(layer - bare),
    "standard error": percent(Math.sqrt(mean(squares) / rounds)),
  };
}

const server = await new Server().start();
try {
  await benchmark(server.url);
} finally {
  await server.remove();
}
