// Streams a chart into the session "charts", a few characters at a time, as a model would.

import { setTimeout } from "node:timers/promises";
import { connect } from "scened";

const chart = {
  title: "Rain by month (made-up figures)",
  width: 560,
  height: 280,
  data: { values: [] },
  mark: "bar",
  encoding: {
    x: { field: "month", type: "ordinal", sort: null, title: null, axis: { labelAngle: 0 } },
    y: { field: "rain", type: "quantitative", title: "mm" },
  },
};
const months = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const rain = [78, 61, 66, 49, 52, 38, 27, 35, 58, 91, 104, 88];

const scene_id = { $ref: "chart", field: "id" };
const calls = [
  { ref: "chart", tool: "scene_create", args: { schema: "chart.vega-lite", content: chart } },
  ...months.map((month, i) => ({
    tool: "scene_patch",
    args: { scene_id, mode: "append", patch: { "/data/values": [{ month, rain: rain[i] }] } },
  })),
];
const records = [
  { op: "begin", schemaVersion: 1 },
  ...calls.map((call, i) => ({ op: "tool", seq: i + 1, ...call })),
  { op: "end", lastSeq: calls.length },
].map((record) => JSON.stringify(record));
const reply = ["Here is the chart.", "```scened-v1", ...records, "```", ""].join("\n");

async function* tokens() {
  for (let at = 0; at < reply.length; at += 6) yield setTimeout(10, reply.slice(at, at + 6));
}

for await (const event of connect().session("charts", { agent: "analyst" }).stream(tokens())) {
  if (event.type === "record") console.log(event.seq, event.tool, event.status);
  if (event.type === "finished" && event.feedback) throw new Error(event.feedback);
}
