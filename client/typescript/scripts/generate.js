// Writes the generated files that are checked in: the stubs, and the viewer's bundle of the
// client. With --check it writes nothing, and fails if any of them is out of date.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { build } from "esbuild";

const root = path.resolve(import.meta.dirname, "../../..");
const stubs = "client/typescript/src/gen";
const check = process.argv.includes("--check");

const read = (...parts) => fs.readFileSync(path.resolve(root, ...parts), "utf8");

function put(file, text) {
  const target = path.join(root, file);
  if (!check) {
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(target, text);
  } else if (!fs.existsSync(target) || read(file) !== text) {
    console.error(`${file} is out of date; run: npm run generate`);
    process.exitCode = 1;
  }
}

function generateStubs() {
  const out = fs.mkdtempSync(path.join(os.tmpdir(), "scened-stubs-"));
  const plugin = { local: "protoc-gen-es", out, opt: "target=ts,import_extension=js" };
  const template = JSON.stringify({ version: "v2", plugins: [plugin] });
  try {
    execFileSync("buf", ["generate", "proto", "--template", template], { cwd: root });
    for (const file of fs.readdirSync(out, { recursive: true })) {
      if (file.endsWith(".ts")) put(path.join(stubs, file), read(out, file));
    }
  } finally {
    fs.rmSync(out, { recursive: true });
  }
}

/** The licence headers of the libraries' files, which are plain comments that minifying drops. */
function notices(inputs) {
  const packages = new Map();
  for (const input of inputs.sort()) {
    const name = /node_modules\/(@[^/]+\/[^/]+|[^/]+)/.exec(input)?.[1];
    const header = /^\/\/ Copyright.*\n(\/\/.*\n)*/.exec(read(input))?.[0];
    if (name && header) packages.set(header, (packages.get(header) ?? new Set()).add(name));
  }
  return [...packages].map(([header, names]) => `// From ${[...names].join(", ")}:\n${header}`);
}

async function generateBundle() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["client/typescript/src/browser.ts"],
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2025",
    metafile: true,
    write: false,
  });
  const [{ inputs }] = Object.values(metafile.outputs);
  const title = "// @generated from client/typescript by `npm run generate`. MIT licence.\n";
  const parts = [title, ...notices(Object.keys(inputs)), outputFiles[0].text];
  put("server/viewer/scened.js", parts.join("\n"));
}

generateStubs();
await generateBundle();
