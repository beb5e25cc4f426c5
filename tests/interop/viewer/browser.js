// Chromium with the viewer in it, and ways to wait for what it shows.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const PATIENCE_MS = 60_000;

export function launch() {
  const args = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
  ];
  const found = execFileSync(`${import.meta.dirname}/../chromium.sh`, { encoding: "utf8" });
  return chromium.launch({ executablePath: found.trim(), args });
}

/**
 * Opens a page. Whatever else the test checks, it fails if a script throws, the content security
 * policy is violated, or a request leaves the page's origin.
 */
export async function open(t, browser, address, options = {}) {
  const viewport = { width: 1400, height: 900 };
  const context = await browser.newContext({ viewport, ...options });
  const faults = [];
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  context.setDefaultTimeout(PATIENCE_MS);
  await context.exposeFunction("reportViolation", (what) => faults.push(`violation: ${what}`));
  await context.addInitScript(() => {
    addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI }) =>
      globalThis.reportViolation(`${violatedDirective} ${blockedURI}`),
    );
  });
  context.on("request", (request) => {
    const { origin } = new URL(request.url());
    if (origin !== new URL(address).origin) faults.push(`request: ${request.url()}`);
  });
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
  const response = await page.goto(address);
  return Object.assign(page, { faults, headers: response.headers() });
}

/** Waits until `read` gives the expected value, or text that matches it. */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    const actual = await read();
    try {
      return expected instanceof RegExp
        ? assert.match(actual, expected)
        : assert.deepEqual(actual, expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Waits until a visible element has this text. */
export function shows(page, selector, expected) {
  const element = page.locator(selector).filter({ visible: true });
  return eventually(async () => (await element.allTextContents()).join("\n"), expected);
}

/** Waits until the middle of the preview has this colour. */
export function previewIs(page, colour) {
  const read = () => {
    const picture = document.getElementById("picture");
    if (picture.hidden) return undefined;
    const context = new OffscreenCanvas(9, 9).getContext("2d");
    context.drawImage(picture, 0, 0, 9, 9);
    return [...context.getImageData(4, 4, 1, 1).data.slice(0, 3)];
  };
  return eventually(() => page.evaluate(read), colour);
}

/** The requests that a page makes of one method from now on. */
export function callsTo(page, method) {
  const calls = [];
  page.on("request", (request) => request.url().endsWith(`/${method}`) && calls.push(request));
  return calls;
}
