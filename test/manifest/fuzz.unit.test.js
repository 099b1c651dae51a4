import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { readDoc } from "../support/docs.js";
import { project } from "../support/project.js";
import { SEEDED } from "../support/schemas.js";

const whole = Object.assign(
  {},
  ...["server", "entries"].map((name) => parse(readDoc(`test/format-1/manifest/${name}.yaml`))),
);
const pathsIn = (value, path = []) =>
  typeof value === "object" && value !== null
    ? Object.entries(value).flatMap(([key, item]) => [[...path, key], ...pathsIn(item, [...path, key])])
    : [];

function misspell(manifest, path) {
  const [owner, key] = [path.slice(0, -1).reduce((value, step) => value?.[step], manifest), path.at(-1)];
  if (owner?.constructor !== Object) return;
  owner[`${key}_`] = owner[key];
  delete owner[key];
}

async function expectDiagnosed(text) {
  const { diagnostics } = await loadManifest(project({ "manifest/a.yaml": text }), features);
  expect(diagnostics.filter(({ line, message, hint }) => !(line >= 1 && message && hint))).toEqual([]);
}

test("wrong values and misspelt keys anywhere in a manifest give diagnostics, never a crash", async () => {
  const edit = fc.tuple(
    fc.constantFrom(...pathsIn(whole)),
    fc.constantFrom(undefined, null, "", "${", 0, true, [], [null], [[]], {}, { a: null }),
    fc.nat(4),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(edit, { minLength: 12, maxLength: 12 }), (edits) => {
      const manifest = JSON.parse(JSON.stringify(whole));
      for (const [path, junk, misspelt] of edits) {
        const owner = path.slice(0, -1).reduce((value, key) => value?.[key], manifest);
        if (typeof owner !== "object" || owner === null) continue;
        owner[path.at(-1)] = structuredClone(junk);
        if (misspelt) misspell(manifest, path.slice(0, misspelt));
      }
      return expectDiagnosed(stringify(manifest));
    }),
    { ...SEEDED, numRuns: 80, endOnFailure: true },
  );
});

test("so do stray characters anywhere in its text", async () => {
  const text = readDoc("test/format-1/manifest/entries.yaml");
  await fc.assert(
    fc.asyncProperty(fc.nat(text.length), fc.constantFrom(...'\t\n:-[]{},"*&!|>#?', "<<: ", "\n---\n"), (at, stray) =>
      expectDiagnosed(text.slice(0, at) + stray + text.slice(at)),
    ),
    { ...SEEDED, numRuns: 80, endOnFailure: true },
  );
});
