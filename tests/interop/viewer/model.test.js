// The index of clips, which needs no browser, against a plain scan.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Model } from "../../../server/viewer/timeline/model.js";

test("after any edits, the index finds what a scan finds", () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const content = { clips: {}, markers: {} };
  let model = new Model(content);
  for (let step = 0; step < 3000; step++) {
    const touches = Array.from({ length: 1 + below(3) }, () => {
      const id = `clip-${below(60)}`;
      const fields = { trackId: `track-${below(3)}`, start: below(50), duration: 1 + below(20) };
      if (below(4) === 0) delete content.clips[id];
      else content.clips[id] = Object.assign(content.clips[id] ?? {}, fields);
      return { path: step % 500 ? ["clips", id] : ["clips"], kind: "set" };
    });
    model = model.after(content, touches);

    const [track, from, length] = [`track-${below(3)}`, below(70), below(10)];
    const clips = Object.entries(content.clips);
    const scanned = clips.filter(
      ([, { trackId, start, duration }]) =>
        trackId === track && start <= from + length && start + duration >= from,
    );
    const found = model.lane(track).during(from, from + length);
    assert.deepEqual(found.map(({ id }) => id).sort(), scanned.map(([id]) => id).sort());
    assert.equal(model.end, Math.max(0, ...clips.map(([, clip]) => clip.start + clip.duration)));
  }
});
