// The package as a user gets it: packed, and installed outside this repository.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import * as file from "node:test";
import { test } from "node:test";
import { build } from "esbuild";
import { serve } from "./server.js";
import { root, run, temporaryDirectory } from "./support.js";

const cwd = temporaryDirectory(file);
// Without its scripts, which would rebuild the files that other tests are reading.
const pack = ["pack", "--workspace=scened", "--ignore-scripts", "--pack-destination", cwd];
const tarball = (await run("npm", pack)).trim();
fs.writeFileSync(path.join(cwd, "package.json"), '{"type": "module"}');
await run("npm", ["install", "--no-audit", "--prefer-offline", `./${tarball}`], { cwd });

for (const page of ["docs/typescript.md", "client/typescript/README.md"]) {
  test(`the examples of ${page} compile, and print what their comments say`, async (t) => {
    const blocks = fs.readFileSync(path.join(root, page), "utf8").matchAll(/^(`+)ts\n(.*?)^\1$/gms);
    const source = Array.from(blocks, (block) => block[2]).join("\n");
    const comments = source.matchAll(/console\.log\(.*; \/\/ (.*\n)/g);
    const expected = Array.from(comments, (comment) => comment[1]).join("");
    assert.notEqual(expected, "");

    fs.writeFileSync(path.join(cwd, "main.ts"), source);
    const tsc = path.join(root, "node_modules/.bin/tsc");
    await run(tsc, ["--strict", "--module", "nodenext", "main.ts"], { cwd, timeout: 200_000 });
    const env = { SCENED_SERVER: (await serve(t)).url };
    assert.equal(await run(process.execPath, ["main.js"], { cwd, env }), expected);
  });
}

test("a bundler picks the browser build, which needs nothing of Node", async () => {
  const contents = 'export * from "scened"; export { PatchMode } from "scened/proto";';
  const stdin = { contents, resolveDir: cwd };
  const { metafile } = await build({ stdin, bundle: true, write: false, metafile: true });
  const inputs = Object.keys(metafile.inputs).join("\n");
  assert.match(inputs, /scened\/dist\/browser\.js/);
  assert.doesNotMatch(inputs, /connect-node/);
});
