import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";
import { fullFormats } from "ajv-formats/dist/formats.js";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parse as parseYaml } from "yaml";
import { stepBound } from "../../src/schema/backtracking.js";
import { inputParser } from "../../src/schema/parser.js";
import { takesUnicodeFlag } from "../../src/schema/pattern.js";
import { countingMatcher } from "../support/backtracker.js";
import { corpusPath, corpusTest } from "../support/needs.js";
import { canonical, SEEDED } from "../support/schemas.js";

const compile = (pattern) => new RegExp(pattern, takesUnicodeFlag(pattern) ? "u" : "");

/** The power of the text's length with which the bound grows. */
function degreeOf(pattern) {
  const [short, long] = [2 ** 20, 2 ** 21].map((length) => stepBound(compile(pattern), length));
  return long === Infinity ? Infinity : Math.round(Math.log2(long / short));
}

/** Parses arguments, and tells whether that took the watchdog. */
function parse(schema, value) {
  const watchdog = vi.spyOn(Script.prototype, "runInContext").mockClear();
  onTestFinished(() => watchdog.mockRestore());
  return { ...inputParser(canonical(schema))(value), watched: watchdog.mock.calls.length > 0 };
}
const isWatched = (schema, text) => parse({ properties: { text: schema } }, { text }).watched;

describe("the watchdog", () => {
  test.each([
    "^[a-z0-9-]+$",
    "^\\d{4}-\\d{2}-\\d{2}$",
    "^\\w+(\\.\\w+)*$",
    "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
    "^(?<name>\\p{L}+)( \\p{L}+)*$",
    "^[\\w\\-]+\\-?\\d$|^$",
    "^(?!\\.)[^/]+$",
    "^https?://",
    "\\.json$",
  ])("never watches the linear %s", (pattern) => {
    for (const text of ["", "a".repeat(250), `${"a".repeat(500_000)}!`])
      expect(isWatched({ pattern }, text)).toBe(false);
  });

  test.each(["a+b", "^.*a.*b$", "\\s+$", "^[^@]+@[^@]+\\.[^@]+$"])(
    "watches the quadratic %s on long text",
    (pattern) => {
      expect([250, 511, 1024].map((length) => isWatched({ pattern }, "x".repeat(length)))).toEqual([
        false,
        false,
        true,
      ]);
    },
  );

  test.each([
    "^(a+)+$",
    "^(a|a)*$",
    "^(\\w+\\s?)*$",
    "^(a|ab|b)*$",
    "^(a?){30}a{30}$",
    "^(é|[^a])*$",
    "^(\\uD83D\\uDE00+)+$",
    "^(?:\\u{1,}\\-?)+$",
    "^(?=(a+)+$)",
    "(?<=(a+)+)b",
    "^(a*)\\1$",
    "^(?:(a+)+){0}(a+)+$",
  ])("always watches %s", (pattern) => {
    expect(isWatched({ pattern }, "a")).toBe(true);
  });

  test("counts only the text that a pattern meets, and all of that", () => {
    const text = "a".repeat(1000);
    const schema = { properties: { id: { pattern: "^(a+)+$" }, words: { items: { pattern: "a+" } }, body: {} } };
    expect(parse(schema, { words: [text], body: text.repeat(100) }).watched).toBe(false);
    expect(parse(schema, { words: Array(100).fill(text) })).toMatchObject({ watched: true, value: {} });
  });

  const RUNAWAY = `${"a".repeat(60)}!`;
  const slow = { type: "string", pattern: "^(a+)+$" };
  test.each([
    ["a value", { properties: { ok: { pattern: "^(b+)+$" }, x: slow } }, { ok: "b", x: RUNAWAY }, "^(a+)+$"],
    ["a key", { patternProperties: { "^(a+)+$": { type: "string" } } }, { [RUNAWAY]: 1 }, "^(a+)+$"],
    ["a key's name", { propertyNames: slow }, { [RUNAWAY]: 1 }, "^(a+)+$"],
    ["repaired text", { properties: { x: { type: "array", items: slow } } }, { x: `["${RUNAWAY}"]` }, "^(a+)+$"],
    ["long text", { properties: { x: { pattern: "a+b" } } }, { x: "a".repeat(300_000) }, "a+b"],
  ])("stops a runaway match on %s, and names its pattern", (_, schema, value, pattern) => {
    expect(parse(schema, value).problems).toEqual([
      `text could not be matched against the pattern ${pattern} in time. Use shorter text that fits it.`,
    ]);
    expect(isWatched({ pattern: "a+" }, "a")).toBe(false);
  });
});

describe("the bound on steps", () => {
  const atom = fc.constantFrom("a", "a", "b", "c", "[ab]", "[^a]", ".", "\\w", "é", "\\P{Lu}", "\\x61", "😀");
  const count = fc.constantFrom("", "", "", "*", "*", "+", "+", "?", "*?", "{2}", "{1,3}", "{2,}");
  const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(""));
  const list = (item, maxLength, separator) =>
    fc.array(item, { minLength: 1, maxLength }).map((items) => items.join(separator));
  const { body } = fc.letrec((tie) => ({
    body: list(fc.oneof({ weight: 9, arbitrary: list(tie("term"), 3, "") }, fc.constant("")), 2, "|"),
    term: fc.oneof(
      { maxDepth: 2 },
      { weight: 8, arbitrary: joined(atom, count) },
      { weight: 5, arbitrary: joined(fc.constantFrom("(", "(?:"), tie("body"), fc.constant(")"), count) },
      { weight: 2, arbitrary: joined(fc.constant("("), list(list(atom, 2, ""), 3, "|"), fc.constant(")"), count) },
      joined(fc.constantFrom("(?=", "(?!"), tie("body"), fc.constant(")")),
      fc.constantFrom("^", "$", "\\b"),
    ),
  }));

  test("is never passed by a matcher that counts them", () => {
    const LENGTH = 128;
    // Text that repeats and then fails to match is what makes a matcher backtrack.
    const texts = ["a", "b", "c", "é", "ab", "ac", "bc", "aab", "abc"].flatMap((unit) =>
      ["", "a", "b"].map((start) => `${(start + unit.repeat(LENGTH)).slice(0, LENGTH - 1)}\n`),
    );
    const degrees = [];
    const property = fc.property(fc.constantFrom("^", "^", ""), body, (start, source) => {
      const regExp = compile(`${start}(?:${source})$`);
      // The bound leaves out the pattern's size, and the steps that it takes to fail a `^` at each later place.
      const limit = (stepBound(regExp, LENGTH) + LENGTH) * (source.length + 4);
      fc.pre(limit < 5_000_000);
      degrees.push(degreeOf(regExp.source));
      const search = countingMatcher(regExp);
      for (const text of texts) {
        const { matches, steps } = search(text, limit);
        expect(steps, `${regExp} on ${JSON.stringify(text)}`).toBeLessThanOrEqual(limit);
        expect(matches).toBe(regExp.test(text));
      }
    });
    fc.assert(property, { ...SEEDED, numRuns: 1000 });
    for (const degree of [0, 1, 2]) expect(degrees.filter((one) => one === degree).length).toBeGreaterThan(50);
  });

  corpusTest("is linear for the patterns of real tools and APIs", () => {
    const patterns = new Set();
    const collect = (key, value) => {
      if (key === "pattern" && typeof value === "string") patterns.add(value);
      return value;
    };
    for (const folder of ["tools", "openapi"]) {
      for (const file of readdirSync(corpusPath(folder)))
        (file.endsWith(".json") ? JSON.parse : parseYaml)(readFileSync(corpusPath(folder, file), "utf8"), collect);
    }
    expect(patterns.size).toBeGreaterThan(8);
    expect([...patterns].filter((pattern) => degreeOf(pattern) > 1)).toEqual([]);
  });
});

describe("formats", () => {
  // Some formats are functions around a regular expression that the module does not export.
  const source = readFileSync(createRequire(import.meta.url).resolve("ajv-formats/dist/formats.js"), "utf8");
  const inner = [...source.matchAll(/^const (\w+) = \/(.*)\/(\w*);$/gm)].map(([, name, ...parts]) => [
    name,
    RegExp(...parts),
  ]);
  const exported = Object.entries(fullFormats).filter(([, format]) => format instanceof RegExp);
  const starts = ["", "a:", "ftp://", "a@", "{", "/", "#/", "0/", "P", "PT", "00:00:00."];
  const units = ["a", "1", "a.", "a-", "a:", "a@", "/", "/a", "%41", "~0", "a,", "{a}", "1:", "aaaa\n"];

  /** How many times the steps grow, at most, when a text that repeats is made four times as long. */
  function growth(regExp) {
    const search = countingMatcher(regExp);
    const steps = (start, unit, length) => search(`${start}${unit.repeat(length / unit.length)} `, 200_000).steps;
    return Math.max(
      ...starts.flatMap((start) => units.map((unit) => steps(start, unit, 240) / steps(start, unit, 60))),
    );
  }

  test.each([...inner, ...exported.filter(([name]) => name !== "url")])("%s takes linear time", (_, regExp) => {
    expect(growth(regExp)).toBeLessThan(5);
  });

  test("the library's own url, which toolsheet replaces, does not", () => {
    expect(growth(fullFormats.url)).toBeGreaterThan(10);
    expect(isWatched({ format: "url" }, `ftp://${"a:".repeat(200_000)} `)).toBe(false);
    expect(inner.map(([name]) => name)).toContain("URI");
  });
});
