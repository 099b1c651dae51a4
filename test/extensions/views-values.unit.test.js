// What the built-in page works out before it draws, which needs no browser.
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bandsOf } from "../../src/extensions/views/page/bands.js";
import { columnMaker, sortedBy } from "../../src/extensions/views/page/columns.js";
import { csvOf } from "../../src/extensions/views/page/csv.js";
import { filtered } from "../../src/extensions/views/page/filter.js";
import { shortened } from "../../src/extensions/views/page/labels.js";
import { sumOf } from "../../src/extensions/views/page/numbers.js";
import { plotOf } from "../../src/extensions/views/page/plot.js";
import { totalsOf } from "../../src/extensions/views/page/totals.js";
import { anyRows, asItCame } from "../support/view-cells.js";

const rowsOf = (values) => values.map((a) => ({ a }));
const columnOf = (values, said, { locale = "en-US", ...data } = {}) =>
  columnMaker({ rows: rowsOf(values), ...data }, [], locale)({ name: "a", ...said });

function plot(type, given, { format, isStacked = type === "area" } = {}) {
  const rows = given.map(([s, x, y]) => ({ s, x, y }));
  const config = { type, x: { name: "x", format }, y: [{ name: "y" }], series: "s", isStacked };
  return plotOf(rows, config, columnMaker({ rows }, [], "en-US"), "en-US");
}

test("property: with no format, every heading and cell is as it came, and sorting loses no row", () => {
  const holds = (rows, locale) => {
    for (const name of Object.keys(rows[0])) {
      const column = columnMaker({ rows }, [], locale)({ name });
      expect([column.label, ...rows.map((row) => column.show(row[name]))]).toEqual([
        name,
        ...rows.map((row) => asItCame(row[name])),
      ]);
      expect(sortedBy(rows, column, -1).filter((row) => rows.includes(row))).toHaveLength(rows.length);
    }
  };
  fc.assert(fc.property(anyRows, fc.constantFrom("en-US", "de-DE", "ar-EG"), holds), { seed: 26, numRuns: 500 });
});

test.each([
  [{ format: "money" }, [100.1 + 200.2 - 300.3, 1250.5, 19.99, "[masked]"], ["0.00", "1,250.50", "19.99", "[masked]"]],
  [{ format: "money", currency: "JPY" }, [1250.4, -3], ["¥1,250", "-¥3"]],
  [{ format: "money", currency: "USD", places: 3 }, [1.005], ["$1.005"]],
  [{ format: "money" }, ["123456789012345678901.25", 1.005], ["123,456,789,012,345,678,901.25", "1.01"]],
  [
    { format: "number" },
    [0.1 + 0.2, 1250.5, 2e-7, 2 ** 53 - 1],
    ["0.3", "1,250.5", "0.0000002", "9,007,199,254,740,991"],
  ],
  [{ format: "number" }, ["9007199254740993.10", "1.5e3", "N/A"], ["9,007,199,254,740,993.10", "1,500", "N/A"]],
  [{ format: "number" }, ["0.1234567890123456789012", "1e999"], ["0.1234567890123456789012", "1e999"]],
  [{ format: "number", places: 0 }, [-0.2, 1999.5], ["0", "2,000"]],
  [{ format: "percent" }, [0.256, 0.07, 1, "0.12345"], ["25.6%", "7%", "100%", "12.345%"]],
  [{ format: "percent", places: 1 }, [1 / 3], ["33.3%"]],
  [{ format: "text" }, [100234, "2025-10"], ["100234", "2025-10"]],
  [
    { format: "date" },
    ["2026-03-01T00:30:00+09:00", "2026-03", "infinity", 17],
    ["Mar 1, 2026", "Mar 2026", "infinity", "17"],
  ],
  [
    { format: "datetime" },
    ["2026-03-01T00:00:00Z", "2026-03-01 10:00:05"],
    ["Mar 1, 2026, 12:00 AM UTC", "Mar 1, 2026, 10:00:05 AM"],
  ],
])("%j shows %j as %j", (said, values, shown) => {
  expect(values.map((value) => columnOf(values, said).show(value).replace(/\s/g, " "))).toEqual(shown);
});

test.each([
  [["-20.00", "-3.00", "9.25", 9.5, "12.50", "-", "N/A"], {}],
  [["01", "02", "10", "10a", "11"], {}],
  [["1.2", "1.9", "1.10"], {}],
  [["-3", "1.10", "1.9"], { format: "number" }],
  [["-9007199254740993", "-9007199254740992"], {}, { numbers: ["a"] }],
  [["2026-03-01T01:00:00+02:00", "2026-03-01T00:00:00Z", "soon"], { format: "datetime" }],
])("%j is in order under %j", (values, said, data) => {
  expect(sortedBy(rowsOf(values.toReversed()), columnOf(values, said, data), 1)).toEqual(rowsOf(values));
});

describe("filters", () => {
  const days = ["2025-06-30", "2025-07-05", "2025-07-15", "2025-07-25T10:00:00Z", null];
  const amounts = [0.05, 1250.5, "9007199254740993", "N/A", null];
  test.each([
    ["Jul 5, 2025", days, { format: "date" }, [1]],
    ["5 jul", days, { format: "date" }, [1], "en-GB"],
    ["2025-07", days, { format: "date" }, [1, 2, 3]],
    ["<=2025-07", days, { format: "date" }, [0, 1, 2, 3]],
    ["> 2025-07-15", days, { format: "datetime" }, [3]],
    ["=Jul 15, 2025", days, { format: "date" }, [2]],
    ["250", amounts, {}, [1]],
    [">1,250", amounts, { format: "money" }, [1, 2]],
    ["=1.250,50 €", amounts, { format: "money", currency: "EUR" }, [1], "de-DE"],
    [">9007199254740992", amounts, {}, [2]],
    ["<=5%", amounts, { format: "percent" }, [0]],
    ["=", amounts, {}, [4]],
    ["=open", ["Open", "reopened"], {}, [0]],
    ["<b>(", ["<b>(x", "b"], {}, [0]],
  ])("%s in %j", (typed, values, said, kept, locale = "en-US") => {
    const filters = { anywhere: "", columns: new Map([["a", typed]]) };
    const found = filtered(rowsOf(values), [columnOf(values, said, { locale })], filters, locale);
    expect(found).toEqual(rowsOf(kept.map((index) => values[index])));
  });
});

describe("totals", () => {
  test.each([
    [[100.1, 200.2, -300.3], "0.0"],
    [[2e-7, 1e21], "1000000000000000000000.0000002"],
    [["9007199254740993.25", 0.25], "9007199254740993.50"],
    [["-0.10", "0.05"], "-0.05"],
  ])("%j add up to %s", (values, sum) => expect(sumOf(values)).toBe(sum));

  test("property: amounts add up as their cents do", () => {
    const holds = (cents) =>
      void expect(Number(sumOf(cents.map((each) => each / 100)))).toBe(cents.reduce((sum, each) => sum + each) / 100);
    fc.assert(fc.property(fc.array(fc.integer(), { minLength: 1 }), holds), { seed: 26 });
  });

  test("a total says what it leaves out, and masked values give none", () => {
    const totalOf = (values, data) => totalsOf(rowsOf(values), { rows: rowsOf(values), ...data }, [columnOf(values)]);
    expect(totalOf([1, "N/A", null, "2"], { resumed: true })).toEqual({
      label: "Total of 4 rows, from part of the data",
      sums: new Map([["a", "3"]]),
      notes: ['The total of "a" leaves out 1 cell with no number.'],
    });
    expect(totalOf(["[masked]"]).sums.get("a")).toBeUndefined();
  });
});

test("in CSV, a cell that opens like a formula stays text, and any other is as it came", () => {
  const formulas = ["=1+1", "+49 30", "+1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "＝1"];
  const others = [-5, "-9007199254740993", 'a,"b"\n', "a;=1", "", true, { a: [1] }, "007"];
  const values = [...formulas, ...others];
  const csv = csvOf(rowsOf(values), [columnOf(values, { label: "=A", format: "money" })]);
  expect(parse(csv).flat()).toEqual(["'=A", ...formulas.map((text) => `'${text}`), ...others.map(asItCame)]);
  expect(csv).toContain('"a;=1"');
});

describe("the x axis", () => {
  const order = (type, xs, options) =>
    plot(
      type,
      xs.map((x) => ["a", x, 1]),
      options,
    ).categories.map(({ label }) => label);

  test.each([
    ["line", ["10", "2", "1"], undefined, ["1", "2", "10"]],
    ["line", ["10", "2", "1"], "text", ["10", "2", "1"]],
    ["line", ["Jan", "Feb", "Mar"], undefined, ["Jan", "Feb", "Mar"]],
    ["line", ["2026-02", "soon", "2026-01"], "date", ["Jan 2026", "Feb 2026"]],
    ["bar", [100234, 7, 2026], undefined, ["100234", "7", "2026"]],
    ["bar", ["2026-02-01T09:00", "2026-01-01", "2026-02-01T10:00"], "date", ["Jan 1, 2026", "Feb 1, 2026"]],
  ])("of a %s over %j, as %s, is %j", (type, xs, format, wanted) =>
    expect(order(type, xs, { format })).toEqual(wanted),
  );

  test("text keeps the order that it has in each series", () => {
    const rows = [...["Jan", "Apr"].map((x) => ["a", x, 1]), ...["Jan", "Feb", "Mar", "Apr"].map((x) => ["b", x, 1])];
    expect(plot("line", rows).categories.map(({ label }) => label)).toEqual(["Jan", "Feb", "Mar", "Apr"]);
    expect(plot("line", [...rows, ["c", "Apr", 1], ["c", "Jan", 1]]).categories).toHaveLength(4);
  });
});

describe("lines and areas", () => {
  const series = (name, values) => Object.entries(values).map(([x, y]) => [name, Number(x) + 0.5, y]);
  const spans = (type, rows, hidden = [], options = {}) =>
    bandsOf(plot(type, rows, options), hidden).map((bands) =>
      bands.map((band) => band && `${band.base}..${band.edge}`).join(),
    );

  test.each(["line", "area"])("a null is a gap in a %s, and the others' times are not", (type) => {
    const rows = [...series("a", { 1: 5, 4: 5 }), ...series("b", { 1: 1, 2: 1, 3: null, 4: 1 })];
    expect(spans(type, rows, [], { isStacked: false })).toEqual(["0..5,0..5,0..5,0..5", "0..1,0..1,,0..1"]);
  });

  test("a line runs straight between its rows, but not into a gap or past its ends", () => {
    const rows = [...series("a", { 0: 10, 4: 50, 6: null }), ...series("b", { 1: 1, 5: 1 })];
    expect(spans("line", rows)).toEqual(["0..10,0..20,0..50,,", ",0..1,0..1,0..1,"]);
  });

  test("a stack agrees with its note where one series has no row, and where none has", () => {
    const rows = [...["01", "02", "06"].map((month) => ["a", `2026-${month}`, 100]), ["b", "2026-01", 2]];
    const [asDates, asText] = [plot("area", rows, { format: "date" }), plot("area", rows)];
    const counted = "A series counts as 0 where it has no row and another has one.";
    expect(bandsOf(asDates, [])[1].map(({ base, edge }) => edge - base)).toEqual([2, 0, 0]);
    expect(asDates.notes).toEqual([
      counted,
      expect.stringContaining("Where no series has a row, the areas run straight"),
    ]);
    expect([asText.categories.map(({ label }) => label), asText.notes]).toEqual([
      ["2026-01", "2026-02", "2026-06"],
      [counted],
    ]);
  });

  test("a word among the numbers is a gap", () => {
    const rows = series("a", { 1: 5, 2: "N/A", 3: "7" });
    expect([spans("line", rows), plot("line", rows).notes]).toEqual([
      ["0..5,,0..7"],
      [expect.stringContaining('"N/A"')],
    ]);
  });

  test("the series that have no colour left make one band, so a stack reaches its total", () => {
    const rows = Array.from({ length: 14 }, (_, index) => [`s${index}`, 1, index < 5 ? 30 : 100]);
    expect([plot("area", rows).series.at(-1).label, spans("area", rows).at(-1)]).toEqual(["5 others", "900..1050"]);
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
