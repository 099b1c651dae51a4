import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { parseTarGzip } from "nanotar";
import { beforeAll, expect, test } from "vitest";
import { VERBS } from "../../src/cli/verbs.js";
import { blocksOf, filesOf, readDoc } from "../support/docs.js";
import { diagnosticsOf, project, toolsheet, tsc, write } from "../support/project.js";

let root;
const read = (path, folder = root) => readFileSync(join(folder, path), "utf8");
const guides = () => read("README.md") + read("AGENTS.md");
const spans = () =>
  [
    ...guides()
      .replace(/^```.*?^```/gms, "")
      .matchAll(/`(.+?)`/g),
  ].map(([, span]) => span);
const json = async (...args) => JSON.parse((await toolsheet(root, [...args, "--json"])).stdout);

beforeAll(async () => {
  root = project();
  await toolsheet(root, ["init", "."]);
});

test("every path that the guides name is in the project, or in the toolsheet that it installs", async () => {
  const archive = readFileSync(join(root, "vendor", readdirSync(join(root, "vendor"))[0]));
  const installed = (await parseTarGzip(archive)).map(({ name }) => name.replace("package", "node_modules/toolsheet"));
  for (const name of JSON.parse(readDoc("package.json")).files)
    expect(installed.join("\n")).toContain(`node_modules/toolsheet/${name}`);
  const paths = spans()
    .filter((span) => /\/|\.md$/.test(span))
    .map((path) => (path.includes("/") ? path : `node_modules/toolsheet/docs/${path}`));
  const exists = (path) => existsSync(join(root, path)) || installed.some((name) => name.startsWith(path));
  expect([paths.filter((path) => !exists(path)), paths.length > 15]).toEqual([[], true]);
});

test("every verb, flag and script that they name exists", () => {
  const commands = [...guides().matchAll(/npx toolsheet (\w+)(?: (--\w+))?/g)];
  expect(commands.length).toBeGreaterThan(4);
  for (const [, verb, flag = "--root"] of commands)
    expect(VERBS.find(({ usage }) => usage.split(" ")[0] === verb).options.map(({ long }) => long)).toContain(flag);
  const scripts = [...guides().matchAll(/npm run (\w+)/g)].map(([, script]) => script);
  expect(JSON.parse(read("package.json")).scripts).toMatchObject(
    Object.fromEntries(scripts.map((script) => [script, `toolsheet ${script}`])),
  );
});

test("their examples check, compile and pass, and the keys that they name exist", async () => {
  const examples = filesOf(guides());
  expect(Object.keys(examples)).toHaveLength(blocksOf(guides(), "(?:yaml|ts)").length);
  write(root, examples);
  await toolsheet(root, ["codegen"]);
  expect([await diagnosticsOf(root, "--clients"), (await tsc(root)).stdout]).toEqual([[], ""]);
  const tested = await json("test");
  expect(tested).toMatchObject({ passed: 6, failed: 0 });

  write(root, { "manifest/slip.yaml": "tool: {}" });
  const checked = await json("check");
  const known = JSON.stringify([JSON.parse(readDoc("dist/manifest.schema.json")), tested, checked]);
  const verbs = VERBS.map(({ usage }) => usage.split(" ")[0]);
  const keys = spans()
    .filter((span) => /^(\{ .* \}|[a-z]\w*(: true)?)$/.test(span) && !verbs.includes(span))
    .flatMap((span) => span.replace(": true", "").match(/\w+/g));
  expect([keys.filter((key) => !known.includes(`"${key}":`)), keys.length > 25]).toEqual([[], true]);
});

test("a guide that exists is kept, and the starter's tests keep none of their writes", async () => {
  const add = {
    sql: { source: "db", write: true, query: "insert into notes values (1)" },
    tests: { adds: { expect: { changes: 1 } }, "adds the same again": { expect: { changes: 1 } } },
  };
  const folder = project({
    "README.md": "Mine.",
    "manifest/notes.yaml": { sources: { db: { sql: { url: "sqlite:data.db" } } }, tools: { add } },
  });
  const database = new Database(join(folder, "data.db"));
  database.exec("create table notes (id integer primary key)");
  expect((await toolsheet(folder, ["init", "."])).stdout).toContain("README.md exists, and was left as it is.");
  expect([read("README.md", folder), read("AGENTS.md", folder)]).toEqual(["Mine.", read("AGENTS.md")]);
  expect((await toolsheet(folder, ["test"])).stdout).toContain("4 passed, 0 failed");
  expect(database.prepare("select * from notes").all()).toEqual([]);
});
