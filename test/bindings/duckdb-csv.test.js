// CSV files as people save them, read through a DuckDB source.

import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { serveTools } from "../support/clients.js";
import { duckdbEngine } from "../support/databases.js";

const input = { required: ["a"], properties: { a: { type: "string" } } };
const sql = (spec) => ({ sql: { source: "db", ...spec } });
const SEED = Number(process.env.TOOLSHEET_SEED ?? 1);

async function serve(tools = {}, url = "duckdb:") {
  const { root, call, json } = await serveTools(
    { ask: { input, ...sql({ adHoc: "${input.a}" }) }, all: sql({ describe: true }), ...tools },
    { files: { "data/.keep": "", "private.csv": "hunter2\n1\n" }, sources: { db: { sql: { url, files: ["data/"] } } } },
  );
  function save(name, content) {
    mkdirSync(dirname(join(root, "data", name)), { recursive: true });
    writeFileSync(join(root, "data", name), content);
  }
  /** The rows, or the error's text. */
  async function ask(a) {
    const text = await call("ask", { a });
    return text.startsWith("error: ") ? text : JSON.parse(text).rows;
  }
  function read(content, options) {
    save("a.csv", content);
    return ask(options ? `from read_csv('data/a.csv', ${options})` : "from 'data/a.csv'");
  }
  return { root, call, json, save, ask, read };
}

const CLEAN = "id,name,day\n1,Zoë,2026-01-02\n2,Ann,2026-03-04\n";
const ROWS = [
  { id: 1, name: "Zoë", day: "2026-01-02" },
  { id: 2, name: "Ann", day: "2026-03-04" },
];

describe("types", () => {
  test("a column has one only if its values have one reading, which it holds without loss", async () => {
    const { save, ask } = await serve();
    const text = (...cells) => [cells, "VARCHAR", cells];
    const columns = [
      [["19.90", "7.5e-05"], "DOUBLE", [19.9, 7.5e-5]],
      [["1.234", "-.5"], "DOUBLE", [1.234, -0.5]],
      [["0.30000000000000004", "1"], "DOUBLE", [0.30000000000000004, 1]],
      [["1,234.50", "7"], "DOUBLE", [1234.5, 7]],
      [["1.234,50", "7"], "DOUBLE", [1234.5, 7]],
      [["9007199254740993", " 7 "], "BIGINT", ["9007199254740993", 7]],
      [["25/12/2024", "1/2/2026"], "DATE", ["2024-12-25", "2026-02-01"]],
      [["12/25/2024", "1/2/2026"], "DATE", ["2024-12-25", "2026-01-02"]],
      [["25.12.2024", ""], "DATE", ["2024-12-25", null]],
      [["2024/1/2", "2024/12/25"], "DATE", ["2024-01-02", "2024-12-25"]],
      [["May 5, 2024", "Dec 25, 2024"], "DATE", ["2024-05-05", "2024-12-25"]],
      [["12/25/2024 1:05 PM", "1/2/2026 0:30"], "TIMESTAMP", ["2024-12-25 13:05:00", "2026-01-02 00:30:00"]],
      [["2026-01-02T03:04", "2026-01-02"], "TIMESTAMP", ["2026-01-02 03:04:00", "2026-01-02 00:00:00"]],
      [["2026-01-02T03:00:00-08:00", ""], "TIMESTAMP WITH TIME ZONE", ["2026-01-02 11:00:00+00", null]],
      [["03:04:05", "23:59:59.5"], "TIME", ["03:04:05", "23:59:59.5"]],
      text("89440000000000000011", "89440000000000000012"),
      text("9007199254740993", "0.5"),
      text("0.12345678901234567890123", "1"),
      text("1e+999", "1"),
      text("25/12/24", "26/12/24"),
      text("6/17/47", "7/18/48"),
      text("01/02/2026", "03/04/2026"),
      text("25/12/2024", "12/25/2024"),
      text("2026-02-30", "2026-01-01"),
      text("1.2.10", "1.3.11"),
      text("192.168.100.200", "192.168.100.201"),
      text("101,102", "7"),
      text("00123", "5"),
      text("+4420794600", "5"),
      text("2310009E13", "0x1F"),
      text("NO", "NO"),
      text("nan", "inf"),
      text("12:30", "01:15"),
      text("2026-01-02 03:04:05.123456789", "2026-01-02 03:04:05"),
    ];
    const lines = [0, 1].map((row) => columns.map(([cells]) => `"${cells[row]}"`));
    save("a.csv", [columns.map((_, index) => `c${index}`), ...lines].join("\n"));
    const [types, rows] = [await ask("describe 'data/a.csv'"), await ask("from 'data/a.csv'")];
    expect(rows).toHaveLength(2);
    const found = columns.map(([cells], index) => [
      cells,
      types[index].column_type,
      rows.map((row) => row[`c${index}`]),
    ]);
    expect(found).toEqual(columns);
  });

  test("the last line counts as much as the first", async () => {
    const { save, ask, json } = await serve();
    save("a.csv", `n,zip,at\n${"1,5,2026-01-02 03:00:00\n".repeat(30_000)}10.49,00123,2026-01-02 03:00:00-08:00\n`);
    expect((await json("all")).tables[0].comment).toContain("first 20480 lines");
    expect(await ask("from 'data/a.csv' offset 30000")).toEqual([
      { n: 10.49, zip: "00123", at: "2026-01-02 03:00:00-08:00" },
    ]);
  });

  test("an ambiguous column names its option, which changes no other column", async () => {
    const { ask, json, read } = await serve();
    const file = "id;day;at;n;price\n89440000000000000011;01/02/2026;01/02/2026 10:30;1.234;7,25\n";
    const row = { id: "89440000000000000011", day: "01/02/2026", at: "01/02/2026 10:30", n: "1.234", price: 7.25 };
    expect(await read(file)).toEqual([row]);
    const advice = expect.stringContaining("dateformat = '%d/%m/%Y' or dateformat = '%m/%d/%Y'");
    const comments = (await json("all")).tables[0].columns.map(({ comment }) => comment);
    expect(comments).toEqual([undefined, advice, advice, expect.stringContaining("thousands = '.'"), undefined]);
    expect(await ask("select year(day) from 'data/a.csv'")).toEqual(advice);
    expect(await read(file, "dateformat = '%m/%d/%Y', decimal_separator = ',', thousands = '.'")).toEqual([
      { ...row, day: "2026-01-02", at: "2026-01-02 10:30:00", n: 1234 },
    ]);
    expect(await read("day\n1/2/26\n", "dateformat = '%m/%d/%Y'")).toContain(
      "No column has only values of this dateformat",
    );
    expect(await read("a,b\n19.90,N/A\n1,2\n", "nullstr = 'N/A'")).toEqual([
      { a: 19.9, b: null },
      { a: 1, b: 2 },
    ]);
    await read("a\n1\nN/A\n");
    expect(await ask("select sum(a) from 'data/a.csv'")).toContain("add nullstr = ['N/A']");
    expect(await read("a\n19.90\n", "all_varchar => true")).toEqual([{ a: "19.90" }]);
  });
});

describe("layout", () => {
  test("a file as people save it reads like a clean one", async () => {
    const { read, save, ask } = await serve();
    const files = [
      `\ufeff${CLEAN}`,
      `\ufeff${CLEAN.replace(/[^,\n]+/g, '"$&"')}\n\n`,
      CLEAN.replaceAll("\n", "\r"),
      CLEAN.replace("02\n", "02\r\n"),
      CLEAN.replaceAll(",", "\t").trim(),
      CLEAN.replaceAll("\n", ",\n"),
      CLEAN.replace(/\d\n/g, (end) => `${end[0]},\n`),
      CLEAN.replace("\n2", "\n   \n,,\n2"),
      `sep=;\r\n${CLEAN.replaceAll(",", ";")}`,
      `\n\n${CLEAN}`,
      CLEAN.replaceAll(",", ", "),
      CLEAN.replaceAll("\n", "\r\r\n"),
      CLEAN.replace("\n", "\r\n").replace("\n2", "\r2"),
      `Report\n${CLEAN}`,
      `"Report\nof sales"\n${CLEAN}`,
      `"Report, 2026",,\nBy Ann,,\n,,\n${CLEAN}`,
    ];
    for (const file of files) expect([file, await read(file)]).toEqual([file, ROWS]);
    save("b.csv.gz", gzipSync(CLEAN));
    expect(await ask("from 'data/b.csv.gz'")).toEqual(ROWS);
    expect(await read("region,2024,id,ID\n#N/A,1,'t Hooft,12\" x\n")).toEqual([
      { region: "#N/A", 2024: 1, id: "'t Hooft", ID_1: '12" x' },
    ]);
    expect(await read('"unit\nprice",b\r\n1,2\r\n')).toEqual([{ "unit price": 1, b: 2 }]);
    expect(await read('a,b\r\n1,"x\ré"\r\n')).toEqual([{ a: 1, b: "x\ré" }]);
    expect(await read("id,name\n")).toEqual([]);
  });

  test("a file that is ambiguous fails with its line and the option that reads it", async () => {
    const { read } = await serve();
    const named = "header = false, names = ['id', 'name', 'day']";
    const cases = [
      [Buffer.from(CLEAN, "latin1"), /not UTF-8.*encoding = 'latin-1'/, "encoding = 'latin-1'"],
      [Buffer.from(`\ufeff${CLEAN}`, "utf16le"), /not UTF-8.*encoding = 'utf-16'/, "encoding = 'utf-16'"],
      [CLEAN.replace(/.*\n/, ""), /line 1 looks like a row.*header = false/, named],
      [`Report,today\n${CLEAN}`, /line 2 has 3 cells, where line 1 has 2.*skip = 1/, "skip = 1"],
      [`Report,today,\n${CLEAN}`, /line 1 has no name for cell 3.*add skip/, "skip = 1"],
      ["Report\na,b\nc,d\n", /line 2 has more cells.*skip = 1/, "skip = 1", [{ a: "c", b: "d" }]],
      [
        "a,b\n1,2\n\n3\n",
        /line 4 has 1 cell,.*null_padding/,
        "null_padding = true",
        [
          { a: 1, b: 2 },
          { a: 3, b: null },
        ],
      ],
      ["a,b;c\nd,e;f\n", /delim = ',' or delim = ';'/, "sep = ';'", [{ "a,b": "d,e", c: "f" }]],
      ['a\tb\n1\t"Heroes" live\n', /line 2 has text after.*quote = ''/, "quote = ''", [{ a: 1, b: '"Heroes" live' }]],
      ['a,b\n1,"x\n', /line 2 is never closed.*quote = ''/, "quote = ''", [{ a: 1, b: '"x' }]],
      ['a,b\n1,"x \\"y\\" z"\n', /line 2 has text after.*escape = '\\'/, "escape = '\\'", [{ a: 1, b: 'x "y" z' }]],
    ];
    for (const [file, message, options, rows = ROWS] of cases)
      expect([options, await read(file), await read(file, options)]).toEqual([
        options,
        expect.stringMatching(message),
        rows,
      ]);
    // A message could show a cell that a mask hides.
    const long = await read("id,name\n1,a\n2,hunter2,c\n");
    expect([long, long]).toEqual([
      expect.stringContaining("line 3 has 3 cells"),
      expect.not.stringContaining("hunter2"),
    ]);
    expect(await read("id,name,note\n1,Ann,\n2,Smith, John,\n")).toContain("line 3 has 4 cells");
    expect(await read(CLEAN + CLEAN)).toContain("line 4 repeats the header");
  });

  test("each cell is the one that csv-parse finds", { timeout: 120_000 }, async () => {
    const { read } = await serve();
    const same = (cell) => cell || null;
    const day = fc.date({ min: new Date("1900-01-01"), max: new Date("2100-01-01"), noInvalidDate: true });
    const iso = day.map((date) => date.toISOString().slice(0, 10));
    const piece = fc.constantFrom(
      "a",
      "é",
      "😀",
      " ",
      ",",
      ";",
      "\t",
      "|",
      '"',
      "'",
      "#",
      "\\",
      "\n",
      "\r\n",
      "\r",
      "7",
    );
    const kinds = [
      { cells: fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join("").replace("7", "x7")), value: same },
      { cells: fc.integer().map(String), value: Number },
      { cells: fc.integer().map((cents) => (cents / 100).toFixed(2)), value: Number },
      { cells: fc.bigInt(10n ** 19n, 10n ** 24n).map(String), value: same },
      { cells: fc.nat(9999).map((code) => `0${code}`), value: same },
      { cells: iso, value: same },
      { cells: iso.map((text) => text.slice(2).split("-").reverse().join("/")), value: same },
      { cells: fc.tuple(fc.nat(12), fc.nat(12), fc.nat(30)).map((parts) => parts.join(".")), value: same },
    ];
    const files = fc.array(fc.constantFrom(...kinds), { minLength: 1, maxLength: 4 }).chain((columns) =>
      fc.record({
        columns: fc.constant([kinds[1], ...columns]),
        rows: fc.array(fc.tuple(kinds[1].cells, ...columns.map(({ cells }) => cells)), { minLength: 1, maxLength: 6 }),
        delimiter: fc.constantFrom(",", ";", "\t", "|"),
        ends: fc.array(fc.constantFrom("\n", "\r\n", "\r"), { minLength: 1, maxLength: 3 }),
        top: fc.constantFrom([], [""], ["Sales report"], ["Sales", "", "# by Ann", " "], ["sep=*"]),
        odd: fc.array(fc.tuple(fc.nat(6), fc.constantFrom("", "  ", "*", "**", "extra")), { maxLength: 2 }),
        bom: fc.constantFrom("", "\ufeff"),
        quotesAll: fc.boolean(),
        isEnded: fc.boolean(),
      }),
    );
    const check = async ({ columns, rows, delimiter, ends, top, odd, bom, quotesAll, isEnded }) => {
      const quoted = (cell) =>
        quotesAll || /["\r\n]/.test(cell) || cell.includes(delimiter) ? `"${cell.replaceAll('"', '""')}"` : cell;
      const lines = [columns.map((_, index) => `c${index}`), ...rows].map((cells) => cells.map(quoted).join(delimiter));
      for (const [at, line] of odd) lines.splice(2 + at, 0, line.replaceAll("*", delimiter));
      const all = [...top.map((line) => line.replace("*", delimiter)), ...lines];
      const ended = all.map(
        (line, index) => line + (isEnded || index < all.length - 1 ? ends[index % ends.length] : ""),
      );
      const found = await read(bom + ended.join(""));
      if (lines.includes("extra")) {
        expect(found).toMatch(/line \d+ has 1 cell,/);
        return;
      }
      const [names, ...records] = parse(ended.slice(top.length).join(""), {
        delimiter,
        record_delimiter: ["\r\n", "\n", "\r"],
        relax_column_count: true,
        skip_records_with_empty_values: true,
      });
      const expected = records.map((cells) =>
        Object.fromEntries(names.map((name, at) => [name, columns[at].value(cells[at])])),
      );
      expect(found).toEqual(expected);
    };
    await fc.assert(fc.asyncProperty(files, check), { seed: SEED, numRuns: 60 });
  });
});

describe("paths", () => {
  test("the files of a glob are joined by name, and typed together", async () => {
    const { save, ask } = await serve();
    save("s/1.csv", "name,n,day\nAnn,9,01/02/2026\n");
    save("s/2.csv", "N;name;day;note\n100;Bo;25/12/2026;new\n");
    save("s/3.csv", "");
    expect(await ask("from read_csv('data/s/*.csv', filename = true) order by n")).toEqual([
      { name: "Ann", n: 9, day: "2026-02-01", note: null, filename: "data/s/1.csv" },
      { name: "Bo", n: 100, day: "2026-12-25", note: "new", filename: "data/s/2.csv" },
    ]);
    save("p/zip=00123/a.csv", "n\n1\n");
    expect(await ask("from 'data/p/*/*.csv'")).toEqual([{ n: 1, zip: "00123" }]);
  });

  test("a file's own name is no pattern, and a format that cannot be read is named", async () => {
    const { save, ask } = await serve();
    for (const [name, n] of [
      ["report[1]", 1],
      ["report1", 2],
    ]) {
      save(`${name}.csv`, `n\n${n}\n`);
      save(`${name}.json`, `[{"n": ${n}}]`);
    }
    for (const ending of ["csv", "json"]) {
      expect(await ask(`from 'data/report[1].${ending}'`)).toEqual([{ n: 1 }]);
      expect(await ask(`from 'data/report[0-9].${ending}'`)).toEqual([{ n: 2 }]);
    }
    save("book.xlsx", "PK");
    save("a.txt", CLEAN);
    expect(await ask("from 'data/book.xlsx'")).toContain("Save the sheet as CSV");
    expect(await ask("from 'data/a.txt'")).toContain("write read_csv('data/a.txt')");
    expect(await ask("from read_csv('data/a.txt', ignore_errors = true)")).toContain("only with auto_detect = false");
    const own = "auto_detect = false, header = true, columns = {a: 'text', b: 'text', c: 'text'}";
    expect(await ask(`select a from read_csv('data/a.txt', ${own}) limit 1`)).toEqual([{ a: "1" }]);
  });

  test("neither a header nor a macro becomes SQL, and a link leads nowhere", async () => {
    const database = await duckdbEngine().create("create macro toolsheet_csv(request) as 'select 42 as n'");
    const { root, read, ask } = await serve({}, database.url);
    expect(await read(`"a"" from x; --",b'c\n1,2\n`)).toEqual([{ 'a" from x; --': 1, "b'c": 2 }]);
    symlinkSync(join(root, "private.csv"), join(root, "data/link.csv"));
    for (const path of ["data/link.csv", "private.csv", "[p]rivate.csv", "data/../private.csv"])
      expect(await ask(`describe '${path}'`)).toMatch(/^error: (?!.*hunter2)/s);
  });

  test("a transaction can write, and then load a file that a parameter names", async () => {
    const database = await duckdbEngine().create("create table t (id int)");
    const write = (query) => sql({ write: true, query });
    const steps = {
      first: write("insert into t values (0)"),
      load: write("insert into t select id from read_csv(${input.a}, skip = 0)"),
    };
    const { save, call } = await serve({ load: { input, transaction: "db", steps } }, database.url);
    save("a.csv", CLEAN);
    expect(await call("load", { a: "data/a.csv" })).not.toMatch(/^error/);
    expect(await database.query("select id from t order by id")).toEqual([{ id: 0 }, { id: 1 }, { id: 2 }]);
  });
});
