// A server and a browser for one file of tests, and a small scene to show in them.

import * as test from "node:test";
import { connect } from "scened";
import { serve } from "../typescript/server.js";
import { launch, open } from "./browser.js";

export * from "./browser.js";

export const [BLACK, RED, BLUE] = [
  [0, 0, 0],
  [255, 0, 0],
  [0, 0, 255],
];

export async function setUp(secret) {
  const server = await serve(test, { env: secret && { SCENED_SECRET: secret } });
  const browser = await launch();
  test.after(() => browser.close());
  const client = connect({ url: server.url, token: secret });
  const visit = (t, fields, options) => open(t, browser, `${server.url}/#${fields}`, options);
  return { server, browser, client, visit };
}

export const ref = (seq, field) => ({ $ref: `s${seq}`, field });

/** The lines of a block with these `[tool, args]` records. */
export function block(scene, records) {
  const objects = [
    { op: "begin", schemaVersion: 1, scene },
    ...records.map(([tool, args], index) => ({ op: "tool", seq: index + 1, tool, args })),
    { op: "end", lastSeq: records.length },
  ];
  return ["```ms-scene-v1", ...objects.map((object) => JSON.stringify(object)), "```"].map(
    (line) => `${line}\n`,
  );
}

const trackId = ref(1, "trackId");

/** Two seconds of red, then two of blue. */
export const FLAGS = block("Flags", [
  ["createTrack", { type: "video", name: "Colours" }],
  ["createSolidClip", { trackId, name: "Red", color: "red", start: 0, duration: 2 }],
  ["createSolidClip", { trackId, name: "Blue", color: "blue", start: 2, duration: 2 }],
  [
    "addKeyframe",
    {
      clipId: ref(3, "clipId"),
      keys: {
        "scale.all": [
          [0, 1],
          [1, 2],
        ],
      },
    },
  ],
  ["addMarker", { time: 2, label: "Cut" }],
]);

/** Runs FLAGS in a new session, and returns the session. */
export async function withFlags(client, id) {
  const session = client.session(id, { agent: "director" });
  await session.run(FLAGS.join(""));
  return session;
}
