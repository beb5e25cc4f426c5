import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { connect } from "scened";
import { binary, serve } from "./server.js";
import { run, runScript, temporaryDirectory } from "./support.js";

const env = { SCENED_SECRET: "a secret for these tests, of ample length" };
const tokenFor = (...flags) => run(binary, ["token", "--session", "s", ...flags], { env });

test("the secret and tokens open what they should, and a refusal is not retried", async (t) => {
  const { url } = await serve(t, { env });
  const as = (token, id = "s") => connect({ url, token, retryMs: Infinity }).session(id);
  await as(env.SCENED_SECRET).create("doc", 1, { sceneId: "doc" });
  // As printed, with its line break.
  const token = await tokenFor();
  assert.equal((await as(token).stream("Hello")).executed, 0);
  await assert.rejects(as(token, "other").list(), { code: "PERMISSION_DENIED" });

  const reader = as(() => tokenFor("--read-only"));
  assert.equal((await reader.get("doc")).content, 1);
  await assert.rejects(reader.patch("doc", 2), { code: "PERMISSION_DENIED" });

  for (const bad of [undefined, "wrong"]) {
    const refused = { code: "UNAUTHENTICATED" };
    await assert.rejects(as(bad).list(), refused);
    await assert.rejects(as(bad).stream("Hello").finish(), refused);
    await assert.rejects(Array.fromAsync(as(bad).watch()), refused);
  }
  await assert.rejects(as("two\nlines").list(), { reason: "INVALID_TOKEN" });

  const printed = await runScript(
    `import { connect } from "scened";
     console.log((await connect().session("s").get("doc")).content);`,
    { env: { SCENED_SERVER: url, SCENED_TOKEN: token } },
  );
  assert.equal(printed, "1\n");
});

test("a mirror ends with its token, unless it can ask for another", async (t) => {
  const { url } = await serve(t, { env });
  const follow = (token) => connect({ url, token }).session("s").mirror();
  const tokens = [await tokenFor(), await tokenFor("--ttl", "5s")];
  const brief = tokens[1];
  const [fixed, stale, renewed] = [brief, () => brief, () => tokens.pop()].map(follow);
  t.after(() => renewed.close());
  await Promise.all([fixed.ready, stale.ready, renewed.ready]);
  await assert.rejects(fixed.reach(1), { code: "UNAUTHENTICATED" });
  await assert.rejects(stale.reach(1), { code: "UNAUTHENTICATED" });
  await connect({ url, token: env.SCENED_SECRET }).session("s").create("doc", 1);
  await renewed.reach(1);
  assert.deepEqual([renewed.scenes.size, tokens], [1, []]);
});

test("TLS trusts the given authority, and no other", async (t) => {
  const directory = temporaryDirectory(t);
  const [caFile, key] = ["cert.pem", "key.pem"].map((name) => path.join(directory, name));
  const request =
    "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  await run("openssl", [...request.split(" "), "-out", caFile, "-keyout", key]);
  const server = await serve(t, { flags: ["--tls-cert", caFile, "--tls-key", key] });
  const url = `https://${server.address}`;

  const session = connect({ url, caFile }).session("s");
  await session.create("doc", 1, { sceneId: "doc" });
  await server.restart();
  assert.equal((await session.get("doc")).content, 1);

  assert.equal((await connect({ url: server.address, caFile }).session("s").list()).length, 1);
  assert.throws(() => connect({ url: server.url, caFile }), { reason: "INVALID_URL" });

  const list = (url) => connect({ url }).session("s").list();
  await assert.rejects(list(url), { reason: "SERVER_UNREACHABLE", message: /self-signed/ });
  await assert.rejects(list(server.url), { reason: "SERVER_UNREACHABLE" });
  await assert.rejects(list(`https://${(await serve(t)).address}`), {
    reason: "SERVER_UNREACHABLE",
  });
});
