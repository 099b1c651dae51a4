import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readDoc } from "../support/docs.js";
import { CHECKOUT, diagnosticsOf, project } from "../support/project.js";

const IN_WORDS = {
  "a file saved as UTF-16": Buffer.from("\ufefftools: {}", "utf16le"),
  "a file over 8 MiB": "#".repeat(8 * 2 ** 20 + 1),
};
/** Each item of the page's lists opens with a code, and ends with an example: inline, in a block or in words. */
const examples = [...readDoc("docs/diagnostics.md").matchAll(/^- `([\w-]+)`(.*(?:\n+ {2}.*)*)/gm)].map(
  ([, code, text]) => [code, text.split("Example:")[1].trim()],
);
const LIMIT = { name: "limit", in: "query", required: true, schema: { type: "integer" } };
/** The sources that the page's introduction describes. */
const SOURCES = {
  api: { http: { url: "https://api.invalid", openapi: "api.yaml" } },
  db: { sql: { url: "sqlite:empty.db" } },
};
const manifestOf = (example) => IN_WORDS[example] ?? example.replace(/^```yaml|^`|`+$/g, "");

// These need a server or a record of types, so the tests of `settings`, `login` and `codegen --live` show them.
const SHOWN_ELSEWHERE = ["unguarded-rows", "bad-record", "stale-record", "wrong-type", "no-login"];
test.each(examples.filter(([code]) => !SHOWN_ELSEWHERE.includes(code)))(
  "the example of %s gives that code alone",
  async (code, example) => {
    const source = /source: (api|db)\b/.exec(example)?.[1];
    const root = project({
      "manifest/a.yaml": manifestOf(example),
      ...(source && { "manifest/sources.yaml": { sources: { [source]: SOURCES[source] } } }),
      "api.yaml": { openapi: "3.1.0", paths: { "/pets": { get: { parameters: [LIMIT] } } } },
      "empty.db": "",
      "empty.ts": "export {};",
      "p.md": "${input.a}",
      "broken.ts": "export default (",
    });
    // An example's PostgreSQL server or API does not exist, so nothing may try to reach it.
    const flags = /postgres:\/\/|openapi:|source: api/.test(example) ? [] : ["--live"];
    expect((await diagnosticsOf(root, ...flags)).map((found) => found.code)).toEqual([code]);
  },
);

test("every code in the source is on the page", () => {
  const files = readdirSync(join(CHECKOUT, "src"), { recursive: true }).filter((file) => file.endsWith(".ts"));
  const codes = files.flatMap((file) =>
    [...readDoc(`src/${file}`).matchAll(/\bcode: "([a-z]+(?:-[a-z]+)*)"/g)].map(([, code]) => code),
  );
  const documented = examples.map(([code]) => `\`${code}\``).join() + readDoc("docs/clients.md");
  expect(codes.length).toBeGreaterThan(30);
  expect(codes.filter((code) => !documented.includes(`\`${code}\``))).toEqual([]);
});
