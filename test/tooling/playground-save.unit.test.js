import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { manifestFormat } from "../../src/manifest/format.js";
import { parseFile } from "../../src/manifest/parse.js";
import { editFile } from "../../src/tooling/edit-file.js";
import { insertTest } from "../../src/tooling/playground/insert-test.js";
import { faultsInEquals, observe } from "../../src/tooling/test/equals.js";
import { project, write } from "../support/project.js";
import { SEEDED } from "../support/schemas.js";

const ENTRY = { kind: "tool", name: "a" };
const TEST = { name: "t", body: { equals: 1 } };

/** Each file as it must be after the save, with what is added between « and ». */
const LAYOUTS = {
  "no tests":
    "tools:\n  a:\n    text: x # note\n«    tests:\n      t:\n        equals: 1\n»\n  # About b.\n  b:\n    text: y\n",
  "tests first":
    "tools:\n  a:\n    tests:\n      u:\n        expect: x\n        # error: y\n«      t:\n        equals: 1\n»    text: x\n",
  "empty tests": "tools:\n  a:\n    tests: # none yet\n«      t:\n        equals: 1\n»    text: x\n",
  "empty tests at the end": "tools:\n  a:\n    text: x\n    tests:\n«      t:\n        equals: 1\n»",
  "no last line break": "tools:\n a:\n  text: x«\n  tests:\n   t:\n    equals: 1»",
  "a block of text":
    "tools:\n  a:\n    text: |\n      x\n      # y\n«    tests:\n      t:\n        equals: 1\n»\n  b:\n    text: y\n",
  "kept blank lines":
    "tools:\n  a:\n    text: |+\n      x\n\n«    tests:\n      t:\n        equals: 1\n»  b:\n    text: y\n",
  "a list last": "tools:\n  a:\n    text: x\n    tags:\n    - b\n«    tests:\n      t:\n        equals: 1\n»# End.\n",
  "a flow entry": "tools:\n  a: { text: x«, tests: { t: { equals: 1 } }» } # note\n",
  "flow tests": "tools:\n  a:\n    text: x\n    tests: {\n      u: { expect: x }«, t: { equals: 1 }», # note\n    }\n",
  "empty flow tests": "tools:\n  a:\n    text: x\n    tests: {« t: { equals: 1 } »}\n",
  "a second document":
    'prompts:\n  a:\n    text: p\n---\ntools:\n  "a":\n    text: x\n«    tests:\n      t:\n        equals: 1\n»...\n',
  "a merge": "x-base: &base { text: x }\ntools:\n  a:\n    <<: *base\n«    tests:\n      t:\n        equals: 1\n»",
};
const without = (layout) => layout.replace(/«.*»/s, "");

test.for(Object.entries(LAYOUTS))("a test is added to a file with %s, and nothing else changes", ([, written]) => {
  for (const eol of ["\n", "\r\n", "\r"]) {
    const layout = written.replaceAll("\n", eol);
    expect(insertTest(without(layout), ENTRY, TEST).edited).toBe(layout.replace(/[«»]/g, ""));
  }
});

test.for([
  ["tools:\n  a: &a\n    text: x\n  b: *a\n", "an anchor or an alias"],
  ["tools:\n  b: &b\n    text: x\n  a: *b\n", "an anchor or an alias"],
  ["x-b: &b { tests: { u: {} } }\ntools:\n  a:\n    <<: *b\n", "an anchor or an alias"],
  ["tools:\n  b: { text: x }\n", 'no longer has the tool "a"'],
])("a save that would lose a test or touch another entry is refused: %j", ([source, reason]) => {
  expect(() => insertTest(source, ENTRY, TEST)).toThrow(reason);
});

test("any value, under any name, loads as it was saved", () => {
  const [root, format] = [project(), manifestFormat({ bindings: [], extensions: [] })];
  const piece = fc.constantFrom(
    ..."\n\r\t #:-,[]{}&*!|>'\"%@`\\\u0085\u00a0\u2028\ufeff\0a1",
    "<<",
    "null",
    "---",
    "${x}",
  );
  const words = fc.string({ unit: piece, maxLength: 4 });
  const scalar = fc.oneof(
    words,
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.bigInt(-(2n ** 70n), 2n ** 70n).map(Number),
  );
  const values = fc.oneof(scalar, fc.array(scalar), fc.dictionary(words, scalar), fc.jsonValue());
  const layouts = fc.constantFrom(...Object.values(LAYOUTS).map(without));
  const holds = fc.property(layouts, words, values, (source, name, value) => {
    const body = JSON.parse(JSON.stringify({ equals: value }));
    write(root, { "a.yaml": insertTest(source, ENTRY, { name: `works ${name}`, body }).edited });
    const { documents, diagnostics } = parseFile(root, "a.yaml", format);
    // This format has no bindings, so it does not know `text`.
    expect(diagnostics.filter(({ code }) => code !== "unknown-key")).toEqual([]);
    expect(documents.at(-1).data.tools.a.tests[`works ${name}`]).toEqual(body);
  });
  fc.assert(holds, { ...SEEDED, numRuns: 250 });
});

test("an edit that lands during a save wins, and no temporary file stays", () => {
  const root = project({ "a.yaml": "old" });
  function edit() {
    writeFileSync(join(root, "a.yaml"), "theirs");
    return "ours";
  }
  expect(() => editFile(root, "a.yaml", edit)).toThrow("edited at the same moment");
  expect([readdirSync(root), readFileSync(join(root, "a.yaml"), "utf8")]).toEqual([["a.yaml"], "theirs"]);
});

test("a saved file keeps its mode, and a link inside the project stays a link", () => {
  const root = project({ "real.yaml": "old" });
  const [real, link] = [join(root, "real.yaml"), join(root, "a.yaml")];
  chmodSync(real, 0o640);
  symlinkSync(real, link);
  editFile(root, "a.yaml", () => "new");
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect([readFileSync(real, "utf8"), statSync(real).mode & 0o777]).toEqual(["new", 0o640]);
});

test("a value that has the key $result, $text or $error itself is still compared as a value", () => {
  for (const value of [{ $result: 1 }, { $text: "a" }, { $error: "no" }]) {
    const observed = observe({ result: { content: [{ type: "text", text: JSON.stringify(value) }] } });
    expect(faultsInEquals(value, observed)).toEqual([]);
  }
});
