import fc from "fast-check";
import { expect, test } from "vitest";
import { compileData, escapeTemplate, fillText, formatReference, parseTemplate } from "../../src/manifest/template.js";
import { SEEDED } from "../support/schemas.js";

const scope = { input: { n: 1, deep: { list: [true] }, sly: "${env.KEY}" }, env: { KEY: "k" } };
const soup = fc
  .array(fc.constantFrom("$", "{", "}", "${", "$${", "input", ".", "n", " ", "\n", '["', '"]', "['", "']", "\\"), {
    maxLength: 12,
  })
  .map((parts) => parts.join(""));

test("fills references once, so a value that looks like one stays text", () => {
  expect(fillText(parseTemplate("${input.sly} $${input.n} ${input.deep.list} ${env.KEY}"), scope)).toBe(
    "${env.KEY} ${input.n} [true] k",
  );
});

test("a whole value keeps its type, and is dropped when absent", () => {
  const fill = compileData({
    n: "${input.n}",
    text: "#${input.n}",
    gone: "${input.x}",
    own: "${input.constructor}",
    list: ["${input.x}", 2],
  });
  expect(fill(scope)).toStrictEqual({ n: 1, text: "#1", list: [2] });
});

test("any escaped text comes back as it was", () => {
  fc.assert(
    fc.property(soup, (text) => void expect(fillText(parseTemplate(escapeTemplate(text)), scope)).toBe(text)),
    { ...SEEDED, numRuns: 3000 },
  );
});

test("parsing loses no text", () => {
  fc.assert(
    fc.property(soup, (text) => {
      const written = parseTemplate(text).map((part) => (typeof part === "string" ? escapeTemplate(part) : part.text));
      expect(written.join("")).toBe(text);
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});

test.each([
  ['${user["https://example.com/org"]}', ["user", "https://example.com/org"]],
  ["${ input['a b'].c['$d}'] }", ["input", "a b", "c", "$d}"]],
  ['${input["a\\"b"][""]}', ["input", 'a"b', ""]],
  ["${input.filter[name].ids[]}", ["input", "filter[name]", "ids[]"]],
  ['${input["a"]b}', []],
  ['${input.["a"]}', []],
  ['${["a"]}', []],
  ['${input["a"]', []],
])("the path of %s", (text, path) => {
  expect(parseTemplate(text)).toEqual([{ path, text }]);
});

test("any path can be written as a reference and read back", () => {
  fc.assert(
    fc.property(fc.array(fc.oneof(soup, fc.string({ unit: "binary" })), { maxLength: 3 }), (names) => {
      const text = formatReference(["input", ...names]);
      expect(parseTemplate(`a${text}"]}`)).toEqual(["a", { path: ["input", ...names], text }, '"]}']);
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});
