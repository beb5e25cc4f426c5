import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { binary, cleanEnv } from "../typescript/server.js";
import { BLUE, callsTo, previewIs, setUp, shows, withFlags } from "./support.js";

const SECRET = "with+the/characters+of/base64+in+it==";
const { server, client, visit } = await setUp(SECRET);
await withFlags(client, "ours");

function token(...flags) {
  const env = { ...cleanEnv, SCENED_SECRET: SECRET };
  return execFileSync(binary, ["token", "--session", "ours", ...flags], {
    env,
    encoding: "utf8",
  }).trim();
}

async function signIn(page, credential) {
  await page.getByLabel("Secret or token").fill(credential);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

test("it asks for a credential, says why one is refused, and can forget it", async (t) => {
  const page = await visit(t, "session=ours");
  await shows(page, "#sign-in-title", "This server needs a credential");
  await shows(page, "#sign-in-error", "");
  await signIn(page, "wrong");
  await shows(page, "#sign-in-error", /secret|token/);
  await signIn(page, "пароль");
  await shows(page, "#sign-in-error", /only ASCII/);
  await signIn(page, ` ${SECRET} `);
  await previewIs(page, BLUE);
  await page.getByRole("button", { name: "Forget the credential" }).click();
  await page.getByLabel("Secret or token").waitFor();
});

test("a credential leaves the address at once, and lasts for the tab", async (t) => {
  const page = await visit(t, `token=${SECRET}&session=ours`);
  await previewIs(page, BLUE);
  assert.equal(page.url(), `${server.url}/#session=ours`);
  await page.reload();
  await previewIs(page, BLUE);
  assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });
});

test("a token opens its own session and no other", async (t) => {
  const page = await visit(t, "");
  await page.getByLabel("Secret or token").waitFor();
  const listings = callsTo(page, "ListSessions");
  await Promise.all([page.waitForEvent("load"), page.goto(`${server.url}/#token=${token()}`)]);
  await previewIs(page, BLUE);
  assert.equal(page.url(), `${server.url}/#session=ours`);
  await page.goto(`${server.url}/#session=theirs`);
  await shows(page, "#empty-title", "This session cannot be opened");
  assert.equal(listings.length, 0);
});

test("a read-only token sees frames and history, and cannot run text", async (t) => {
  const page = await visit(t, `token=${token("--read-only")}`);
  await previewIs(page, BLUE);
  await shows(page, "#version-event", "director · addMarker · Cut");
  await page.getByRole("tab", { name: "Run" }).click();
  await shows(page, "#run-summary", /read-only/);
  assert.equal(await page.locator("#run-text").isVisible(), false);
});

test("when a token expires, it asks for another", async (t) => {
  const page = await visit(t, `token=${token("--ttl", "3s")}`);
  await shows(page, "#sign-in-error", /expired/);
});
