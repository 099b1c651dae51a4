import fc from "fast-check";
import { expect, test } from "vitest";
import { matchUri, parseUriTemplate } from "../../src/util/uri-template.js";
import { corpusJson, corpusTest } from "../support/needs.js";
import { SEEDED } from "../support/schemas.js";

const match = (template, uri, lists = []) => matchUri(parseUriTemplate(template), uri, (name) => lists.includes(name));

test.each([
  ["n://{a}", "n://x%20y", { a: "x y" }],
  ["n://{a}", "n://x%2520y", { a: "x%20y" }],
  ["n://{a}", "n://x,y", { a: "x,y" }],
  ["n://{a}", "n://x/y", undefined],
  ["n://{a}", "n://", undefined],
  ["n://s{?p,q}", "n://s", {}],
  ["n://s{?p,q}", "n://s?q=1&p=2", { p: "2", q: "1" }],
  ["n://s{?p}", "n://s?p=a=b&typo=1", { p: "a=b", typo: "1" }],
  ["n://s?v=1{&p}", "n://s?p=2&v=1", { p: "2" }],
  ["n://s?v=1{&p}", "n://s?p=2", undefined],
  ["n://s?q={term}", "n://s?q=a%26b", { term: "a&b" }],
  ["n://{+path}", "n://a/b", { path: "a/b" }],
  ["n://{+path}/meta{?v}", "n://a/meta/b/meta?v=1", { path: "a/meta/b", v: "1" }],
  ["n://{name}.{ext}", "n://a.tar.gz", { name: "a.tar", ext: "gz" }],
])("%s matches %s as %j", (template, uri, expected) => {
  expect(match(template, uri)).toEqual(expected);
});

test("splits a list before it decodes", () => {
  expect(match("n://{ids}{?tag*}", "n://a%2Cb,c?tag=x&tag=y", ["ids", "tag"])).toEqual({
    ids: ["a,b", "c"],
    tag: ["x", "y"],
  });
});

test.each(["n://{;a}", "n://{a:3}", "n://{a}{b}", "n://{a", "n://{a}/{a}", "n://{}", "n://{?a}/b"])(
  "%s is refused",
  (template) => {
    expect(() => parseUriTemplate(template)).toThrow(SyntaxError);
  },
);

test("gives back whatever was expanded", () => {
  const value = fc.string({ unit: "grapheme", minLength: 1 });
  fc.assert(
    fc.property(value, value, value, (a, b, q) => {
      const [x, y, z] = [a, b, q].map(encodeURIComponent);
      expect(match("n://{a}/x{/b}{?p,q}", `n://${x}/x/${y}?q=${z}`)).toEqual({ a, b, q });
    }),
    SEEDED,
  );
});

test("fuzzed templates and URIs fail only in the two declared ways", () => {
  const soup = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 10 }).map((parts) => parts.join(""));
  let matched = 0;
  fc.assert(
    fc.property(
      soup("{a}", "{+b}", "{/c*}", "{?d}", "{&e}", "{", "}", "/", "?", "=", "x", "%"),
      soup("x", "/", "?", "d=", "&", "%", "%41", "#"),
      (template, uri) => {
        try {
          if (match(template, uri, ["c"])) matched++;
        } catch (error) {
          expect([SyntaxError, URIError]).toContain(error.constructor);
        }
      },
    ),
    { ...SEEDED, numRuns: 10_000 },
  );
  expect(matched).toBeGreaterThan(50);
});

test("does not backtrack", () => {
  expect(match("n://{a}-{b}-{c}-{d}-{e}-{f}!", `n://${"-".repeat(60_000)}`)).toBeUndefined();
});

corpusTest("recovers the variables of the RFC 6570 suite", () => {
  let checked = 0;
  for (const file of ["spec-examples.json", "spec-examples-by-section.json", "extended-tests.json"]) {
    for (const { variables, testcases } of Object.values(corpusJson("uritemplate-suite", file))) {
      for (const [text, expansions] of testcases) {
        let template;
        try {
          template = parseUriTemplate(text);
        } catch (error) {
          expect(error.message, text).toMatch(/cannot be matched|nothing separates|nothing opens|used twice/);
          continue;
        }
        const names = [...template.required, ...template.optional];
        const lists = names.filter((name) => Array.isArray(variables[name]));
        // Maps, and path variables that are absent or empty, leave nothing in the URI to recover them by.
        const isMap = (name) => variables[name]?.constructor === Object;
        if (names.some(isMap) || template.required.some((name) => !String(variables[name] ?? ""))) continue;
        // `+` and `#` pass escapes through unencoded, and we decode them.
        const decode = (value) =>
          /\{[+#]/.test(text) ? String(value).replace(/%(2F|25)/g, decodeURIComponent) : String(value);
        const given = names.filter((name) => variables[name] != null && JSON.stringify(variables[name]) !== "[]");
        const expected = given.map((name) => [
          name,
          lists.includes(name) ? variables[name].map(decode) : decode(variables[name]),
        ]);
        expect(match(text, [expansions].flat()[0], lists), text).toEqual(Object.fromEntries(expected));
        checked++;
      }
    }
  }
  expect(checked).toBeGreaterThan(90);
});

corpusTest("refuses the malformed templates of the RFC 6570 suite", () => {
  const { testcases } = Object.values(corpusJson("uritemplate-suite", "negative-tests.json"))[0];
  for (const [text] of testcases) expect(() => parseUriTemplate(text), text).toThrow(SyntaxError);
});
