import { expect, test } from "vitest";
import { plainJson } from "../../src/app/results/encode.js";
import { Flag, Hidden, List } from "../../src/app/value/facts.js";
import { UNBOUNDED } from "../../src/bindings/sql/dialect.js";
import { RowCollector } from "../../src/bindings/sql/rows.js";
import { pack, unpack } from "../../src/bindings/sql/worker/wire.js";

const BYTES = new Uint8Array([1, 2]);

test.each([false, true])("every limit keeps just the rows whose JSON fits, with overlaps %s", (overlaps) => {
  const columns = ["__proto__", '\0"'];
  const values = ["a", "\0\0\0\0\0\0", -0.0000012345678901234567, null, "", true, "\ud800", 1, BYTES, "é", [1], 2];
  const given = values.flatMap((value) => [
    [value, value],
    [0, "x"],
  ]);
  const rows = given.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index]])));
  for (let room = 0; room < 1100; room++) {
    const collector = new RowCollector({ ...UNBOUNDED, maxCharacters: 60 + room, overlaps });
    for (const row of given) collector.add(columns, row);
    let left = room;
    const fitting = rows.filter((row, index) => {
      if (index > 0 || !overlaps) left -= plainJson(row).length + 1;
      return left >= 0;
    });
    expect(plainJson(collector.result.rows)).toBe(plainJson(fitting));
    expect(collector.result.truncated).toBe(fitting.length < rows.length);
  }
});

test.each([
  ["text", "\ud800\0\n"],
  ["a negative zero", -0],
  ["infinity", Number.POSITIVE_INFINITY],
  ["NaN", Number.NaN],
  ["a bigint", 2n ** 63n],
  ["a long number", Object("9007199254740993")],
  ["bytes", BYTES],
  ["a date", new Date(0)],
  ["a list with a gap", [undefined]],
  ["an object like a packed message", { base64: "AQ==" }],
])("%s reaches a child process unchanged", (_, value) => {
  const message = { rows: [{ a: 1 }, { a: value }] };
  expect(unpack(JSON.parse(JSON.stringify(pack(message))))).toStrictEqual(message);
});

test.each([
  ["a row", new List([{ a: 1 }, { a: Buffer.from(BYTES) }], {})],
  ["what is shown for a secret", { a: new Hidden("secret", "a", BYTES) }],
  ["what is worked out from a flag", [new Flag({ a: BYTES }, [])]],
  ["what toJSON gives", { toJSON: () => [BYTES] }],
  ["a deep list", Array.from({ length: 40 }).reduce((inner) => [inner], BYTES)],
])("bytes are written as base64 in %s", (_, body) => {
  expect(plainJson(body)).toContain('"AQI="');
});
