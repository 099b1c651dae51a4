import fc from "fast-check";
import { expect, test } from "vitest";
import { decode } from "../../src/mcp/decode.js";
import { LineReader } from "../../src/node/lines.js";
import { JSON_LIMITS } from "../../src/util/json-size.js";
import { SEEDED } from "../support/schemas.js";

test("lines come out the same wherever the chunks are cut, and a long one never takes its neighbour", () => {
  const line = fc.string({ unit: "grapheme", minLength: 1, maxLength: 20 });
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 40 }), (lines, chunkSize) => {
      const seen = [];
      const reader = new LineReader({
        maxBytes: () => 24,
        onLine: (bytes) => seen.push(bytes.toString()),
        onOverflow: () => seen.push(null),
      });
      const bytes = Buffer.from(lines.join("\n"));
      for (let at = 0; at < bytes.length; at += chunkSize) reader.push(bytes.subarray(at, at + chunkSize));
      reader.endLine();
      expect(seen).toEqual(lines.map((text) => (Buffer.byteLength(text) > 24 ? null : text)));
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test("the depth and the values counted on bytes are those of the value", () => {
  const membersOf = (value) => (value instanceof Object ? Object.values(value) : undefined);
  const depthOf = (value) => (membersOf(value) ? 1 + Math.max(0, ...membersOf(value).map(depthOf)) : 0);
  const valuesOf = (value) =>
    membersOf(value)?.reduce((sum, item) => sum + valuesOf(item), membersOf(value).length || 1) ?? 0;
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: fc.constantFrom(...'[]{},"\\a') }), (value) => {
      const message = { jsonrpc: "2.0", id: 1, method: "m", params: { value } };
      const [bytes, limits] = [
        Buffer.from(JSON.stringify(message)),
        { depth: depthOf(message), values: valuesOf(message) },
      ];
      expect(decode(bytes, limits).refusal).toBeUndefined();
      for (const key of ["depth", "values"]) {
        const logged = [];
        const { refusal } = decode(bytes, { ...limits, [key]: limits[key] - 1 }, (line) => logged.push(line));
        expect([refusal.id, logged]).toEqual([1, [expect.stringContaining(`limits.${key}`)]]);
      }
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test("any bytes decode to a message, a refusal or nothing", () => {
  const fields = {
    jsonrpc: fc.constant("2.0"),
    id: fc.jsonValue(),
    method: fc.constantFrom("tools/call", "completion/complete", "constructor"),
    params: fc.jsonValue(),
  };
  const bytes = fc.oneof(fc.uint8Array(), fc.record(fields, { requiredKeys: ["jsonrpc"] }).map(JSON.stringify));
  fc.assert(
    fc.property(bytes, (input) => {
      const { message, refusal } = decode(Buffer.from(input), JSON_LIMITS);
      expect((message ?? refusal)?.jsonrpc ?? "2.0").toBe("2.0");
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});
