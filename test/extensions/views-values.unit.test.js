// What the built-in page works out before it draws, which needs no browser.
import { describe, expect, test } from "vitest";
import { bandsOf } from "../../src/extensions/views/page/bands.js";
import { columnOf, sortedBy } from "../../src/extensions/views/page/columns.js";
import { shortened } from "../../src/extensions/views/page/labels.js";
import { plotOf } from "../../src/extensions/views/page/plot.js";

const rowsOf = (name, values) => values.map((value) => ({ [name]: value }));
const plot = (type, rows) =>
  plotOf(
    rows.map(([s, x, y]) => ({ s, x, y })),
    { type, x: "x", y: ["y"], series: "s" },
    "en-US",
  );

test.each([
  ["week", ["2026-01", "2026-09"], ["2026-01", "2026-09"]],
  ["fiscalQuarter", ["2026-01"], ["2026-01"]],
  ["week", ["2026-01-05"], ["Jan 5, 2026"]],
  ["year_month", ["2026-01"], ["Jan 2026"]],
  ["lat", [51.5136143, 51.5133471], ["51.514", "51.513"]],
  ["ratio", [0.9999987], ["0.999999"]],
  ["mean", [100 / 3, 200 / 3], ["33.33", "66.67"]],
  [
    "at",
    ["2026-03-01T00:00:00+09:00", "2026-03-01T00:00:00-08:00"],
    ["Mar 1, 2026, 12:00 AM UTC+09:00", "Mar 1, 2026, 12:00 AM UTC-08:00"],
  ],
])("a column %s of %j shows %j", (name, values, shown) => {
  const { format } = columnOf(rowsOf(name, values), name, "en-US");
  expect(values.map((value) => format(value).replace(/\s/g, " "))).toEqual(shown);
});

test.each([[["-20.00", "-3.00", "9.25", 9.5, "12.50", "-", "N/A"]], [["01", "02", "10", "10a", "11"]]])(
  "a column sorts as %j",
  (values) => {
    const rows = rowsOf("a", values.toReversed());
    expect(sortedBy(rows, columnOf(rows, "a", "en-US"), 1)).toEqual(rowsOf("a", values));
  },
);

test.each([
  [[2972.25, 0.25], "2,972.50"],
  [[2e-7, 2e-7], "4E-7"],
  [[0.1, 0.2, -0.3], "0.0"],
  [["9007199254740993.25", "0.25"], "9,007,199,254,740,993.50"],
  [["-0.10", "0.05"], "-0.05"],
])("the sum of %j is shown as %s", (values, text) => {
  expect(
    plot(
      "bar",
      values.map((y) => ["a", 1, y]),
    ).series[0].points[0].text,
  ).toBe(text);
});

describe("lines and areas", () => {
  const series = (name, values) => Object.entries(values).map(([x, y]) => [name, Number(x) + 0.5, y]);
  const spans = (type, rows, hidden = []) =>
    bandsOf(plot(type, rows), hidden).map((bands) => bands.map((band) => band && `${band.base}..${band.edge}`).join());

  test.each([
    ["line", "0..1,0..1,,0..1"],
    ["area", "5..6,5..6,,5..6"],
  ])("a null is a gap in a %s, and the others' times are not", (type, wanted) => {
    const rows = [...series("a", { 1: 5, 4: 5 }), ...series("b", { 1: 1, 2: 1, 3: null, 4: 1 })];
    expect(spans(type, rows)).toEqual(["0..5,0..5,0..5,0..5", wanted]);
  });

  test("a series runs straight between its rows, but not into a gap or past its ends", () => {
    const rows = [...series("a", { 0: 10, 4: 50, 6: null }), ...series("b", { 1: 1, 5: 1 })];
    expect(spans("area", rows)).toEqual(["0..10,0..20,0..50,,", ",20..21,50..51,0..1,"]);
    expect(plot("area", rows).notes).toEqual([expect.stringContaining("has no row")]);
  });

  test("in a stack, a missing total of a day counts as 0, and a missing sample does not", () => {
    const rowsAt = (...xs) => [...xs.map((x) => ["a", x, 5]), ["b", xs[0], 2], ["b", xs[2], 2]];
    const days = rowsAt("2026-03-01", "2026-03-02", "2026-03-03");
    expect([spans("area", days)[1], plot("area", days).notes]).toEqual([
      "5..7,5..5,5..7",
      [expect.stringContaining("as 0")],
    ]);
    expect(spans("area", rowsAt(...["00", "07", "14"].map((s) => `2026-03-01T10:00:${s}Z`)))[1]).toBe("5..7,5..7,5..7");
  });

  test("negative values are stacked down from zero, and a hidden series takes no room", () => {
    const rows = [
      ...series("a", { 1: 100, 2: 120 }),
      ...series("b", { 1: -60, 2: -70 }),
      ...series("c", { 1: -5, 2: 0 }),
    ];
    expect(spans("area", rows)).toEqual(["0..100,0..120", "0..-60,0..-70", "-60..-65,-70..-70"]);
    expect(spans("area", rows, [1])[2]).toBe("0..-5,0..0");
  });
});

test("long labels keep the parts in which they differ", () => {
  const renewals = (end) => `Enterprise subscription renewals ${end}`;
  expect(shortened([renewals("EMEA"), renewals("EAST"), "A name that is like no other", "Short"], 18)).toEqual([
    "Enterp…EMEA",
    "Enterp…EAST",
    "A name that is li…",
    "Short",
  ]);
  const nested = ["EMEA", "APAC"].flatMap((zone) => [1, 2].map((at) => renewals(`${zone} for the year ${at}`)));
  expect(shortened(nested, 18)).toEqual(["Enterp…EME…1", "Enterp…EME…2", "Enterp…APA…1", "Enterp…APA…2"]);
});
