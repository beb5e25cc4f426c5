import assert from "node:assert/strict";
import { test } from "node:test";
import { JsonText, parseJson, stringifyJson } from "scened";
import { seeded } from "./support.js";

test("integers become bigints exactly where numbers stop being safe", () => {
  const cases = [
    ["9007199254740991", 9007199254740991],
    ["9007199254740992", 9007199254740992n],
    ["-9007199254740993", -9007199254740993n],
    ["18446744073709551615", 18446744073709551615n],
    ["0.12345678901234568", 0.12345678901234568],
    ["12345678901234568.0", 12345678901234568],
    ["1e300", 1e300],
    ["12345678901234568e-1", 1234567890123456.8],
    ["1e-0000000000000000002", 0.01],
    ['"18446744073709551615"', "18446744073709551615"],
    ['"\\" 18446744073709551615 \\\\"', '" 18446744073709551615 \\'],
  ];
  for (const [text, value] of cases) {
    assert.equal(parseJson(text), value);
    assert.deepEqual(parseJson(`[${text}, 9007199254740993]`), [value, 9007199254740993n]);
  }
});

test("any value survives the trip to text and back", () => {
  const random = seeded(1);
  const words = ["", '"', "\\", '\\"', ":", "__proto__", "12345678901234567890", "null", "é😀"];
  const word = () => words[random(words.length)] + words[random(words.length)];
  const many = (make) => Array.from({ length: random(4) }, make);
  const value = () =>
    [
      word,
      () => null,
      () => (random(1e9) / 7) * 10 ** random(15),
      () => (2n ** 53n + BigInt(random(1e9)) ** 2n) * (random(2) ? 1n : -1n),
      () => many(value),
      () => Object.fromEntries(many(() => [word(), value()])),
    ][random(6)]();
  for (let i = 0; i < 5000; i++) {
    const original = value();
    assert.deepEqual(parseJson(stringifyJson(original)), original);
  }
});

test("what JSON cannot hold is refused, not turned into null", () => {
  assert.throws(() => stringifyJson({ rows: [1, { y: NaN }] }), {
    reason: "INVALID_JSON",
    message: /"y" is NaN/,
  });
  assert.throws(() => stringifyJson([1n, Infinity]), { reason: "INVALID_JSON" });
  assert.throws(() => stringifyJson({ toJSON: () => NaN }), { reason: "INVALID_JSON" });
  assert.throws(() => stringifyJson(undefined), { reason: "INVALID_JSON" });
  const cycle = {};
  cycle.self = cycle;
  assert.throws(() => stringifyJson(cycle), /circular/);
});

test("JSON text is sent as it is, but only as a whole value", () => {
  assert.equal(stringifyJson(new JsonText('{"2": 1.0, "1": 2}')), '{"2": 1.0, "1": 2}');
  assert.throws(() => stringifyJson({ part: new JsonText("1") }), { reason: "INVALID_JSON" });
});
