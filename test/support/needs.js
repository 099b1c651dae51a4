import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";

/** `test`, if `found` is truthy. Otherwise its tests are skipped, with the reason shown, and in CI they fail. */
export function needs(found, what) {
  if (found) return test;
  const skip = (context) => {
    if (process.env.CI) throw new Error(`This test needs ${what}.`);
    context.skip(`needs ${what}`);
  };
  // Unlike `test.each`, `test.for` passes the context on.
  const each = (cases) => (name) => test.for(cases)(name, (_, context) => skip(context));
  return Object.assign((name) => test(name, skip), { each, for: each });
}

const CORPUS = process.env.TOOLSHEET_CORPUS;
export const corpusTest = needs(CORPUS && existsSync(CORPUS), "the corpus, in TOOLSHEET_CORPUS");
export const corpusPath = (...path) => join(CORPUS, ...path);
export const corpusJson = (...path) => JSON.parse(readFileSync(corpusPath(...path), "utf8"));
