import { readFileSync } from "node:fs";
import { describe, expect, vi } from "vitest";
import { envelope, httpForTest, LEGACY, MODERN, Wire } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { project } from "../support/project.js";

vi.setConfig({ testTimeout: 600_000 });

const test = needs(process.platform === "linux", "Linux");
const MiB = 2 ** 20;
/** The default limits, less some room for the rest of the message. */
const [BYTES, VALUES] = [32 * MiB - 1000, 1_000_000 - 100];

const list = (items) => ({ type: "array", items });
const row = (n) => ({ type: "object", properties: { n, a: { default: 1 }, b: { default: "b" } } });
const PROPERTIES = {
  text: { type: "string", minLength: 1 },
  texts: { ...list({ type: "string" }), uniqueItems: true },
  counts: { type: "object", additionalProperties: { type: "integer" } },
  rows: list(row({ type: "integer" })),
  any: {},
};
const join = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join();
const word = (index, length) => `"${String(index).padEnd(length, "x")}"`;

/** The arguments as text, and what the answer holds. */
const AT_LIMITS = {
  "one string": [() => `"text":"${"x".repeat(BYTES)}"`, "ran"],
  "one string that needs two bytes a character": [() => `"text":"€${"x".repeat(BYTES - 3)}"`, "ran"],
  "distinct strings": [() => `"texts":[${join(VALUES, (index) => word(index, 30))}]`, "ran"],
  "keys, each with a value to repair": [() => `"counts":{${join(VALUES, (index) => `${word(index, 26)}:"1"`)}}`, "ran"],
  "keys, each with a bad value": [() => `"counts":{${join(VALUES, (index) => `${word(index, 26)}:"x"`)}}`, "Invalid"],
  "objects of as many shapes": [() => `"rows":[${join(VALUES / 2, (index) => `{${word(index, 58)}:1}`)}]`, "ran"],
  "empty objects that take defaults": [() => `"rows":[${join(VALUES / 2, () => "{}")}]`, "ran"],
  "objects to repair that take defaults": [() => `"rows":[${join(VALUES / 2, () => '{"n":"1"}')}]`, "ran"],
  "a list inside a string": [
    () => `"rows":${JSON.stringify(`[${join(VALUES / 2, () => `{"n":"1"${" ".repeat(50)}}`)}]`)}`,
    "ran",
  ],
  "deep lists": [() => `"any":[${join(9000, () => "[".repeat(100) + "]".repeat(100))}]`, "ran"],
};
const PAST_LIMITS = {
  bytes: [() => `"text":"${"x".repeat(4 * BYTES)}"`, "is over"],
  values: [() => `"rows":[${"{},".repeat(BYTES / 3)}{}]`, "has over"],
  depth: [() => `"any":${"[".repeat(BYTES / 2)}${"]".repeat(BYTES / 2)}`, "is nested more than"],
};

const served = () =>
  project({ "manifest/a.yaml": { tools: { t: { input: { properties: PROPERTIES }, text: "ran" } } } });
const message = (input, meta = {}) =>
  `{"jsonrpc":"2.0","id":"big","method":"tools/call","params":{"name":"t","_meta":${JSON.stringify(meta)},"arguments":{${input}}}}`;

const TRANSPORTS = {
  async stdio() {
    const wire = await Wire.open(LEGACY, served());
    return { pid: wire.child.pid, send: async (input) => JSON.stringify(await wire.exchange(message(input), "big")) };
  },
  async HTTP() {
    const { url, child } = await httpForTest(served());
    const headers = {
      "content-type": "application/json",
      accept: "application/json",
      "mcp-protocol-version": MODERN,
      "mcp-method": "tools/call",
      "mcp-name": "t",
    };
    const send = async (input) =>
      (await fetch(url, { method: "POST", headers, body: message(input, envelope()) })).text();
    return { pid: child.pid, send };
  },
};

/** By how much one message raises the peak of a new server's resident memory. */
async function peakOf(start, [make, expected]) {
  const { pid, send } = await start();
  const peak = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024;
  await send("");
  const before = peak();
  expect(await send(make())).toContain(expected);
  return peak() - before;
}

describe.each(Object.entries(TRANSPORTS))("over %s", (_, start) => {
  for (const [name, shape] of Object.entries(AT_LIMITS)) {
    test(`${name}, at the limits, take under 20 times limits.message`, async () => {
      expect(await peakOf(start, shape)).toBeLessThan(20 * 32 * MiB);
    });
  }
  for (const [name, shape] of Object.entries(PAST_LIMITS)) {
    test(`a message past the limit on ${name} is refused without being parsed`, async () => {
      expect(await peakOf(start, shape)).toBeLessThan(4 * 32 * MiB);
    });
  }
});
