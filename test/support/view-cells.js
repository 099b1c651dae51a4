// Rows for property tests of views, with the names and values that tempt a guess.
import fc from "fast-check";

const name = fc.oneof(
  fc.constantFrom("id", "order_id", "customerid", "year", "week", "month", "total", "price", "created_at", "2025"),
  fc.string({ minLength: 1 }),
);
const date = fc.date({ min: new Date("1000-01-01"), max: new Date("9999-01-01"), noInvalidDate: true });
const float = fc.double({ noNaN: true, noDefaultInfinity: true });
const kinds = [
  fc.integer({ min: 1800, max: 2100 }),
  fc.maxSafeInteger(),
  float,
  float.map(String),
  fc.bigInt().map(String),
  fc.stringMatching(/^-?\d{1,20}\.\d{1,4}$/),
  ...[7, 10, 16, 24].map((length) => date.map((each) => each.toISOString().slice(0, length))),
  fc.string({ unit: "grapheme" }),
  fc.string({ minLength: 150, maxLength: 200 }),
  fc.jsonValue({ maxDepth: 2 }),
  fc.boolean(),
];
/** Most columns hold one kind of value, since that is where a guess would be made. */
const cellsOf = (count) =>
  fc.oneof(...[...kinds, fc.oneof(...kinds)].map((kind) => fc.array(kind, { minLength: count, maxLength: count })));

export const anyRows = fc
  .integer({ min: 1, max: 6 })
  .chain((count) =>
    fc
      .uniqueArray(fc.tuple(name, cellsOf(count)), { minLength: 1, maxLength: 6, selector: ([key]) => key })
      .map((columns) =>
        Array.from({ length: count }, (_, at) => Object.fromEntries(columns.map(([key, cells]) => [key, cells[at]]))),
      ),
  );

export const asItCame = (value) => (typeof value === "string" ? value : JSON.stringify(value));
