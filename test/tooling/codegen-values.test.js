import { readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { project, toolsheet, tsc, write } from "../support/project.js";

const ODD_TABLE = 'a "b" */ {\n}';
const ODD_COLUMNS = [
  "[k: string]",
  "__proto__",
  "constructor",
  "$ref",
  "it: ",
  "*/ }",
  "a\u2028b",
  "x\ny {",
  "1",
  "名前",
];
const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

const SCRIPT = `create table people (id integer primary key, name text not null, email text, photo blob not null) strict;
  insert into people values (9007199254740993, 'Ann', 'ann@example.com', x'0102');
  create table loose (data blob, note text); insert into loose values (x'03', 'a');
  create table ${quoted(ODD_TABLE)} (${ODD_COLUMNS.map((name) => `${quoted(name)} text not null`)});
  create table a_b (one text); create table "a b" (other text)`;

const PERSON = '{ source: db, one: true, query: "select id, name, email, photo from people" }';
const MANIFEST = `
sources:
  db: { sql: { url: "sqlite:data.db" } }
schemas:
  Rows: { const: mine }
  Uint8Array: { const: mine }
tools:
  person: { sql: ${PERSON} }
  inferred: { output: infer, mask: { fields: [email] }, sql: ${PERSON} }
  photos: { sql: { source: db, query: select photo from people }, select: "rows[].photo" }
  wrapped: { middleware: [handlers/use.ts#around], sql: ${PERSON} }
  contact:
    output: { required: [email], properties: { email: { type: [string, "null"] } } }
    handler: handlers/use.ts#contact
  use:
    steps:
      person: { sql: ${PERSON} }
      loose: { sql: { source: db, query: select * from loose } }
      renamed: { call: { tool: person }, select: "{ picture: photo, who: name }" }
      encoded: { call: { tool: inferred }, select: photo }
      either: { sql: ${PERSON}, select: "email || photo" }
      last: { handler: handlers/use.ts#last }
    select: last
`;

const HEADER = `import type { Context, Middleware, Rows, RowsSchema, Step, Tool } from "./manifest.gen.js";
export type Used = [Context, Middleware, Rows, RowsSchema, Step<"use", "last">, Tool<"contact">];
export type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
`;

const USE = `${HEADER}
type Person = { id: number | string; name: string; email: string | null; photo: Uint8Array };
true satisfies Same<Rows["db"]["people"], Person>;
true satisfies Same<Rows["db"]["a_b"] | Rows["db"]["a b"], { one: string | null } | { other: string | null }>;
true satisfies Same<keyof Rows["db"][${JSON.stringify(ODD_TABLE)}], ${ODD_COLUMNS.map((name) => JSON.stringify(name)).join(" | ")}>;
true satisfies Same<RowsSchema, "mine">;

export const around: Middleware = (call, next) => next(call);
export const contact: Tool<"contact"> = async (_input, ctx) => ({ email: (await ctx.call("inferred")).email });
export const last: Step<"use", "last"> = async (_input, { steps, call, sources }) => {
  const [person, inferred, photos, wrapped] = [await call("person"), await call("inferred"), await call("photos"), await call("wrapped")];
  const { rows } = await sources.db.query<Rows["db"]["people"]>("select * from people");
  const loose = steps.loose.rows[0].data;
  true satisfies Same<typeof person, Person>;
  true satisfies Same<typeof steps.person, Person>;
  true satisfies Same<typeof steps.renamed, { picture: Uint8Array; who: string }>;
  true satisfies Same<typeof inferred.photo, string>;
  true satisfies Same<[typeof steps.encoded, typeof steps.either], [string, string | Uint8Array]>;
  true satisfies Same<typeof wrapped, unknown>;
  true satisfies Same<typeof loose, number | string | Uint8Array | null>;
  const bytes: Uint8Array[] = [person.photo, steps.person.photo, steps.renamed.picture, photos[0], rows[0].photo];
  return [[...bytes, loose].map((each) => each instanceof Uint8Array), inferred.photo, steps.encoded, typeof person.id];
};`;

const MISUSES = [
  ['(await ctx.call("person")).nmae', "'nmae' does not exist"],
  ["ctx.steps.loose.rows[0].ntoe", "'ntoe' does not exist"],
  ["ctx.steps.renamed.name", "'name' does not exist"],
  ['(await ctx.sources.db.query<Rows["db"]["people"]>("")).rows[0].nmae', "'nmae' does not exist"],
  ['ctx.sources.db.query<Rows["db"]["poeple"]>("")', "'poeple' does not exist"],
  ["ctx.steps.person.email.length", "possibly 'null'"],
  ["ctx.steps.person.photo.startsWith", "'startsWith' does not exist"],
  ["ctx.steps.person.id.toFixed()", "'toFixed' does not exist"],
  ['(await ctx.call("inferred")).email?.length', "'length' does not exist on type 'Masked'"],
];

test("with a record, code has the types of what it really gets, and each mistake fails tsc", async () => {
  const root = project({ "manifest/a.yaml": MANIFEST, "handlers/use.ts": USE });
  new Sqlite(join(root, "data.db")).exec(SCRIPT);
  const generated = await toolsheet(root, ["codegen", "--live"]);
  expect(generated.status, generated.stdout + generated.stderr).toBe(0);
  const resultOf = async (name) => JSON.parse((await toolsheet(root, ["call", name])).stdout);
  expect(await resultOf("use")).toEqual([Array(6).fill(true), "AQI=", "AQI=", "string"]);
  expect(await resultOf("contact")).toEqual({ email: "[masked]" });

  for (const [n, [code]] of MISUSES.entries())
    write(root, {
      [`handlers/wrong${n}.ts`]: `${HEADER}export const wrong: Step<"use", "last"> = async (_input, ctx) => ${code};`,
    });
  const errors = (await tsc(root, { declaration: true })).stdout.split(/^(?=handlers)/m);
  expect(errors).toEqual(MISUSES.map(([, message], n) => expect.stringMatching(`^handlers/wrong${n}[^]*${message}`)));

  // A statement that has changed loses its type, and the others keep theirs.
  write(root, { "manifest/a.yaml": MANIFEST.replace("select * from loose", "select note from loose") });
  await toolsheet(root, ["codegen"]);
  const text = readFileSync(join(root, "handlers/manifest.gen.ts"), "utf8");
  expect(text).toContain('"loose": _.ReadRows');
  expect(text).toContain("picture: _.Bytes");
}, 60_000);

test("an API's document types its replies, apart from a shared schema of the same name", async () => {
  const Pet = { $ref: "#/components/schemas/Pet" };
  const properties = {
    id: { type: "integer", format: "int64" },
    photo: { type: "string", format: "byte" },
    mother: Pet,
  };
  const responses = { 200: { description: "A pet", content: { "application/json": { schema: Pet } } } };
  const root = project({
    "api.json": JSON.stringify({
      openapi: "3.0.0",
      paths: { "/pet": { get: { responses } } },
      components: { schemas: { Pet: { type: "object", required: ["id", "photo"], properties } } },
    }),
    "manifest/a.yaml": {
      sources: { api: { http: { url: "https://pets.example", openapi: "api.json" } } },
      schemas: { Pet: { const: "mine" }, Rows: { const: "mine" } },
      tools: {
        pet: { http: { source: "api", get: "/pet" } },
        ping: { text: "pong" },
        use: { handler: "handlers/use.ts" },
      },
    },
    "handlers/use.ts": `import type { Pet, Rows, Tool } from "./manifest.gen.js";
const use: Tool<"use"> = async (_input, ctx) => {
  const pet = await ctx.call("pet");
  const right: [Pet, Rows, string | undefined, object] = ["mine", "mine", pet.mother?.photo, (await ctx.call("ping")) as object];
  return [right, pet.mother?.mohter, pet.id.toFixed()];
};
export default use;`,
  });
  expect(await toolsheet(root, ["codegen"])).toMatchObject({ status: 0, stderr: "" });
  expect((await tsc(root)).stdout.match(/error .*/g)).toEqual([
    expect.stringContaining("'mohter' does not exist"),
    expect.stringContaining("'toFixed' does not exist"),
  ]);
}, 60_000);
