// What the importers switch on, so that no result is too long to read.

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { importMcp } from "../../src/tooling/import/mcp.js";
import { importOpenApi } from "../../src/tooling/import/openapi/index.js";
import { importTools } from "../../src/tooling/import/tools.js";
import { updateImport } from "../../src/tooling/import/update/index.js";
import { connectForTest, MODERN, textOf } from "../support/clients.js";
import { corpusPath, corpusTest } from "../support/needs.js";
import { CHECKOUT, project, toolsheet, write } from "../support/project.js";
import { dataIn, readOn } from "../support/read-on.js";
import { mockServer } from "../support/servers.js";

const thing = (...keys) => ({ type: "object", properties: Object.fromEntries(keys.map((key) => [key, {}])) });
const listOf = (items) => ({ type: "array", items });
const giving = (operationId, schema, ...names) => ({
  operationId,
  parameters: names.map((name) => ({ name, in: "query", schema: { type: "string" } })),
  responses: { 200: { content: { "application/json": { schema } } } },
});

async function addedIn(root) {
  const { manifest, diagnostics } = await loadManifest(root, features);
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  return Object.fromEntries(manifest.entries.map(({ name, added = {} }) => [name, Object.keys(added).join()]));
}

corpusTest("an imported list can be read at the API's default page size", async () => {
  const file = corpusPath("openapi", "netlify-2.0.yaml");
  const keys = Object.keys(parse(readFileSync(file, "utf8")).definitions.site.properties);
  // Netlify gives 100 sites to a page.
  const sites = Array.from({ length: 100 }, (_, n) => Object.fromEntries(keys.map((key) => [key, `${key} of ${n}`])));
  const api = await mockServer((_, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(sites)),
  );
  const root = project();
  await toolsheet(root, ["import", "openapi", file, "--operations", "listSites", "--url", api.url]);
  const client = await connectForTest(MODERN, root);
  const [{ inputSchema }] = (await client.listTools()).tools;
  expect(inputSchema.properties.fields.items.enum).toEqual(keys);

  const call = (input) => client.callTool({ name: "list_sites", arguments: input });
  const pages = dataIn(await readOn(call));
  expect([pages.length > 1, pages.flat()]).toEqual([true, sites]);
  expect(JSON.parse(textOf(await call({ fields: ["id", "name"] })))).toEqual(
    sites.map(({ id, name }) => ({ id, name })),
  );
});

test("import openapi gives each GET a cursor, and each list its fields", async () => {
  const item = thing("id", "name");
  const operations = [
    giving("bare", listOf(item)),
    giving("wrapped", { properties: { data: listOf(item), more: {} } }),
    giving("open", { properties: { items: listOf({ type: "object" }) } }),
    giving("one", { properties: { id: {}, tags: listOf(item) } }),
    giving("words", listOf({ type: "string" })),
    giving("own", listOf(item), "cursor", "fields"),
  ];
  const paths = Object.fromEntries(operations.map((get) => [`/${get.operationId}`, { get }]));
  paths["/bare"].post = giving("add", listOf(item));
  const { files, skipped } = importOpenApi({ openapi: "3.0.0", info: { title: "Shop" }, paths }, {});
  const tools = Object.entries(files).flatMap(([name, text]) =>
    name.endsWith(".yaml") ? Object.entries(parse(text).tools ?? {}) : [],
  );
  expect(Object.fromEntries(tools.map(([name, { cursor, fields }]) => [name, { cursor, fields }]))).toEqual({
    bare: { cursor: true, fields: { choices: ["id", "name"] } },
    wrapped: { cursor: true, fields: { list: "data", choices: ["id", "name"] } },
    open: { cursor: true, fields: true },
    one: { cursor: true },
    words: { cursor: true },
    own: {},
    add: {},
  });
  expect(skipped).toEqual([expect.stringMatching(/^own, `cursor: true`/)]);
  expect(await addedIn(project(files))).toMatchObject({ wrapped: "fields,cursor", own: "" });
});

test("an update brings them to an earlier import, but not to a tool whose value its author has changed", async () => {
  const root = project();
  cpSync(join(CHECKOUT, "test/format-1/imported"), root, { recursive: true });
  const file = "manifest/forge/issues.yaml";
  const [document, written] = ["api.json", file].map((each) => parse(readFileSync(join(root, each), "utf8")));
  const [name, tool] = Object.entries(written.tools).find(([, { http }]) => http.get);
  const { get } = Object.values(document.paths).find((item) => item.get);
  const reshaped = project();
  cpSync(root, reshaped, { recursive: true });
  write(reshaped, { [file]: { tools: { ...written.tools, [name]: { ...tool, select: "[].id" } } } });

  for (const keys of [["id"], ["id", "title"]]) {
    get.responses = giving("", listOf(thing(...keys))).responses;
    for (const each of [root, reshaped]) expect((await updateImport(each, document, {})).conflicts).toEqual([]);
    expect(parse(readFileSync(join(root, file), "utf8")).tools[name]).toMatchObject({
      cursor: true,
      fields: { choices: keys },
    });
    expect((await addedIn(reshaped))[name]).toBe("");
  }
});

test("import tools and import mcp give a read-only tool a cursor, and fields if its output has a list", async () => {
  const read = { inputSchema: { type: "object" }, annotations: { readOnlyHint: true } };
  const outputSchema = { type: "object", properties: { people: listOf(thing("id")) } };
  const tools = [
    { name: "text", ...read },
    { name: "people", ...read, outputSchema },
    { name: "paged", ...read, inputSchema: thing("cursor", "fields"), outputSchema },
    { name: "add", inputSchema: { type: "object" }, outputSchema },
  ];
  for (const { files } of [importTools(tools), importMcp(tools, "other", { command: ["other"] })])
    expect(await addedIn(project(files))).toEqual({ text: "cursor", people: "fields,cursor", paged: "", add: "" });
});
