import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import addFormats from "ajv-formats";
import { OpenAPIBackend } from "openapi-backend";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { connectForTest, LEGACY, MODERN, textOf } from "../support/clients.js";
import { corpusPath, corpusTest } from "../support/needs.js";
import { diagnosticsOf, project, toolsheet, tsc, write } from "../support/project.js";

async function imported(root, file, ...flags) {
  const result = await toolsheet(root, ["import", "openapi", file, "--root", root, "--json", ...flags]);
  expect(result).toMatchObject({ status: 0, stderr: "" });
  return JSON.parse(result.stdout);
}

/** A loopback API that keeps its requests, and answers 400 where `faultsOf` finds any. */
async function mockApi(faultsOf = () => null) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const text = Buffer.concat(await incoming.toArray()).toString();
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: /json/.test(headers["content-type"]) ? JSON.parse(text) : text };
    requests.push(request);
    const faults = faultsOf(request);
    response.writeHead(faults ? 400 : 200, { "content-type": "application/json" });
    response.end(JSON.stringify(faults ?? { access_token: "granted", token_type: "Bearer" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}

const OPERATIONS = {
  "discord-3.1.json": 242,
  "museum-3.1.yaml": 8,
  "netlify-2.0.yaml": 174,
  "oai-tictactoe-3.1.yaml": 3,
  "oai-uspto-3.0.yaml": 3,
  "openai-3.1.yaml": 288,
  "petstore-3.0.yaml": 19,
};

for (const [file, count] of Object.entries(OPERATIONS)) {
  corpusTest(`the ${count} operations of ${file} import, check, compile and are listed`, async () => {
    const root = project();
    const report = await imported(root, corpusPath("openapi", file), "--url", "http://127.0.0.1:9");
    expect(report.tools).toBeGreaterThanOrEqual(0.95 * count);
    // With the document beside it, `check` also compares each request with its operation.
    const sources = report.written.find((path) => path.endsWith("sources.yaml"));
    expect(readFileSync(join(root, sources), "utf8")).toContain("openapi: openapi/");
    expect((await toolsheet(root, ["check"])).stdout).toContain(`No faults in ${report.tools} tools`);
    expect((await toolsheet(root, ["codegen", "--check"])).status).toBe(0);
    expect((await tsc(root)).stdout).toBe("");

    const { tools } = await (await connectForTest(LEGACY, root)).listTools();
    expect(tools).toHaveLength(report.tools);
    for (const { name, inputSchema } of tools) {
      expect(name).toMatch(/^[a-z][a-z0-9_]{0,63}$/);
      for (const key of Object.keys(inputSchema.properties ?? {})) expect(key).toMatch(/^[\w-]{1,64}$/);
      expect(JSON.stringify(inputSchema).length, name).toBeLessThan(40_000);
    }

    // A route that the document lacks is found, so the silence above is not that of a check that was skipped.
    const [source] = Object.keys(parse(readFileSync(join(root, sources), "utf8")).sources);
    write(root, { "manifest/own.yaml": { tools: { own: { http: { source, put: "/a/b/c/d/e/f/g" } } } } });
    expect(await diagnosticsOf(root)).toMatchObject([{ code: "not-in-api", file: "manifest/own.yaml" }]);
  });
}

const FORMATS = {
  date: "2024-02-29",
  "date-time": "2024-02-29T12:00:00Z",
  email: "a@example.com",
  uuid: "dad4bce8-f5cb-4078-a211-995864315e39",
};

/** A value with every property, optional ones too. */
function sampleOf(schema, root = schema) {
  const sample = (child) => sampleOf(child, root);
  if (schema.$ref) return sample(root.$defs[schema.$ref.split("/").at(-1)]);
  if (schema.enum) return schema.enum[0];
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map(sample));
  if (schema.properties)
    return Object.fromEntries(Object.entries(schema.properties).map(([key, child]) => [key, sample(child)]));
  if (schema.items) return [sample(schema.items), sample(schema.items)];
  return (
    { integer: 2, number: 1.5, boolean: true, object: {} }[[schema.type].flat()[0]] ??
    FORMATS[schema.format] ??
    "dGV4dA=="
  );
}

for (const file of ["petstore-3.0.yaml", "museum-3.1.yaml"]) {
  corpusTest(`every tool of ${file} makes a request that the document allows`, async () => {
    const definition = parse(readFileSync(corpusPath("openapi", file), "utf8"));
    const customizeAjv = (ajv) => addFormats(ajv);
    const judge = await new OpenAPIBackend({ definition, quick: true, coerceTypes: true, customizeAjv }).init();
    const reached = [];
    const api = await mockApi(({ url, ...rest }) => {
      const [path, query] = url.split("?");
      const request = { ...rest, path, query };
      const operation = judge.matchOperation(request);
      reached.push(operation?.operationId);
      return operation ? judge.validateRequest(request, operation).errors : ["no such operation"];
    });
    const root = project();
    await imported(root, corpusPath("openapi", file), "--url", api.url);
    const client = await connectForTest(MODERN, root);
    for (const { name, inputSchema } of (await client.listTools()).tools) {
      const result = await client.callTool({ name, arguments: { ...sampleOf(inputSchema), cursor: undefined } });
      expect(result.isError, `${name}: ${textOf(result)}`).toBeFalsy();
    }
    const ids = judge.getOperations().map(({ operationId }) => operationId);
    expect(reached.sort()).toEqual(ids.sort());

    const body = JSON.stringify({ name: 1 });
    const headers = { "content-type": "application/json" };
    const { path } = judge.getOperations().find(({ method, requestBody }) => method === "post" && requestBody);
    expect((await fetch(api.url + path, { method: "POST", headers, body })).status).toBe(400);
  });
}

const string = { type: "string" };
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const json = (schema) => ({ required: true, content: { "application/json": { schema } } });
const notesApi = (title, url = "http://127.0.0.1:9") => ({
  openapi: "3.0.3",
  info: { title },
  servers: [{ url }],
  security: [{ key: [] }],
  paths: {
    "/notes/${id}?v=${env.HOME}": {
      parameters: [{ name: "id", in: "path", required: true, schema: string }],
      patch: {
        operationId: "editNote",
        tags: ["notes"],
        summary: "Costs ${price}",
        parameters: [
          { name: "page.tags[]", in: "query", explode: false, schema: { type: "array", items: string } },
          { name: "session", in: "cookie", schema: string },
        ],
        requestBody: json(ref("Note")),
      },
      trace: {},
    },
    "/trees": {
      post: { operationId: "edit_note", tags: ["trees"], security: [], requestBody: json(ref("Loop")) },
      put: { tags: ["trees"], security: [{ app: ["write"] }], requestBody: json({ items: ref("Note") }) },
      delete: { tags: ["trees"], parameters: [{ $ref: `${url}/far.yaml#/id` }] },
    },
    "/files": {
      post: {
        operationId: "upload",
        requestBody: {
          content: {
            "multipart/form-data": { schema: { properties: { file: { ...string, format: "binary" }, note: string } } },
          },
        },
      },
    },
  },
  components: {
    securitySchemes: {
      key: { type: "apiKey", in: "header", name: "X-Key" },
      app: { type: "oauth2", flows: { clientCredentials: { tokenUrl: `${url}/token` } } },
    },
    schemas: {
      Note: {
        required: ["made", "text"],
        properties: {
          id: { type: "integer", nullable: true },
          made: { ...string, readOnly: true },
          text: string,
          pinned: { type: "boolean", default: false },
        },
      },
      Loop: { oneOf: [{ allOf: [ref("Loop")] }] },
      Unused: string,
    },
  },
});

test("an import keeps text as text, maps names, and says what it changed and skipped", async () => {
  const api = await mockApi();
  const text = stringify(notesApi("Notes API", api.url));
  const root = project({ "api.yaml": `\ufeff${text.replaceAll("\n", "\r\n")}` });
  const { changed, skipped, tools } = await imported(root, "api.yaml");
  expect([tools, api.requests]).toEqual([4, []]);
  for (const word of ["edit_note_2", "page_tags", "body_id", "refers to itself"])
    expect(changed.join()).toContain(word);
  for (const word of ["TRACE", "cookie", "far.yaml"]) expect(skipped.join()).toContain(word);
  expect(Object.keys(parse(readFileSync(join(root, "manifest/notes/schemas.yaml"), "utf8")).schemas)).toEqual(["Note"]);

  const env = { NOTES_KEY: "the-key", NOTES_APP_CLIENT_ID: "me", NOTES_APP_CLIENT_SECRET: "the-secret" };
  const client = await connectForTest(MODERN, root, { env });
  expect((await client.listTools()).tools.find(({ name }) => name === "edit_note").description).toBe("Costs ${price}");
  const sent = async (name, input) => {
    const result = await client.callTool({ name, arguments: input });
    expect(result.isError, textOf(result)).toBeFalsy();
    return api.requests.at(-1);
  };
  const edit = await sent("edit_note", { id: "a/b", body_id: null, text: "hi", page_tags: ["x", "y"] });
  const { pathname, searchParams } = new URL(edit.url, api.url);
  expect(pathname).toBe("/notes/%24a%2Fb");
  expect(Object.fromEntries(searchParams)).toEqual({ v: "${env.HOME}", "page.tags[]": "x,y" });
  expect([edit.body, edit.headers["x-key"]]).toEqual([{ id: null, text: "hi" }, "the-key"]);
  expect((await sent("edit_note_2", { body: {} })).headers).not.toHaveProperty("x-key");
  expect((await sent("put_trees", { body: [{ text: "hi" }] })).headers.authorization).toBe("Bearer granted");
  expect((await sent("upload", { file: btoa("hello"), file_filename: "a.txt" })).body).toMatch(/"a\.txt".*hello/s);
  expect((await sent("upload", { note: "only" })).body).not.toContain("filename");
});

test("OpenAPI 2.0 keeps shared bodies and the rules of form fields", async () => {
  const api = await mockApi();
  const sizes = { name: "sizes", in: "formData", required: true, type: "array", items: { enum: ["s", "m"] } };
  const document = {
    swagger: 2,
    parameters: { note: { name: "note", in: "body", schema: { $ref: "#/definitions/Note" } } },
    definitions: { Note: { properties: { text: string } } },
    paths: { "/a": { put: {}, parameters: [{ $ref: "#/parameters/note" }] }, "/b": { post: { parameters: [sizes] } } },
  };
  const root = project({ "api.json": JSON.stringify(document) });
  expect((await imported(root, "api.json")).changed.join()).toContain("set API_URL");
  const based = project({ "api.json": JSON.stringify({ ...document, basePath: "/api/v1" }) });
  expect((await imported(based, "api.json")).changed.join()).toContain("base path, as in https://HOST/api/v1");
  const client = await connectForTest(MODERN, root, { env: { API_URL: api.url } });
  await client.callTool({ name: "put_a", arguments: { text: "hi" } });
  await client.callTool({ name: "post_b", arguments: { sizes: ["s", "m"] } });
  await client.callTool({ name: "post_b", arguments: { sizes: ["xl"] } });
  expect(api.requests.map(({ body }) => body)).toEqual([{ text: "hi" }, "sizes=s,m"]);
});

test("filters choose operations, and one that matches nothing names what is near", async () => {
  const root = project({ "api.yaml": notesApi("Notes"), "other.yaml": { title: "no API" } });
  for (const [args, status, message] of [
    [["api.yaml", "--tags", "note"], 1, 'Did you mean "notes"?'],
    [["api.yaml", "--operations", "uplaod"], 1, 'Did you mean "upload"?'],
    [["api.yaml", "--url", "/v1"], 2, "whole URL"],
    [["other.yaml"], 1, "not an OpenAPI document"],
  ]) {
    const result = await toolsheet(root, ["import", "openapi", ...args]);
    expect(result).toMatchObject({ status, stderr: expect.stringContaining(message) });
  }
  expect(readdirSync(root)).not.toContain("manifest");
  expect((await imported(root, "api.yaml", "--tags", "trees")).tools).toBe(2);
  expect((await imported(root, "api.yaml", "--operations", "upload")).tools).toBe(1);
});

test("a second API clashes with nothing, and the same one is not imported twice", async () => {
  const root = project({ "a.yaml": notesApi("Notes"), "b.yaml": notesApi("Notes app") });
  const read = (files) =>
    files.filter((file) => file.endsWith(".yaml")).map((file) => readFileSync(join(root, file), "utf8"));
  const { written } = await imported(root, "a.yaml");
  const before = read(written);
  const again = await toolsheet(root, ["import", "openapi", "a.yaml"]);
  expect([again.status, again.stderr]).toEqual([1, expect.stringContaining("Nothing was written")]);
  await imported(root, "b.yaml");
  expect((await toolsheet(root, ["check"])).stdout).toContain("No faults in 8 tools");
  expect(read(written)).toEqual(before);
});

test("a list of OpenAPI 2.0 keeps its separator in a query, and elsewhere is reported", async () => {
  const api = await mockApi();
  const list = (name, place, collectionFormat) => ({ name, in: place, type: "array", items: {}, collectionFormat });
  const paths = {
    "/a": { get: { operationId: "a", parameters: [list("q", "query", "tsv"), list("h", "header", "pipes")] } },
    "/b/{p}": { get: { operationId: "b", parameters: [list("p", "path", "ssv")] } },
  };
  const root = project({ "api.yaml": { swagger: "2.0", info: { title: "Lists" }, paths } });
  const { skipped } = await imported(root, "api.yaml", "--url", api.url);
  expect(skipped).toEqual([expect.stringContaining("header style"), expect.stringContaining("path style")]);
  await toolsheet(root, ["call", "a", 'q=["x","y"]']);
  expect(api.requests.map(({ url }) => url)).toEqual(["/a?q=x%09y"]);
});

test("a document with CR line ends is read, and words in the wrong letter case are named", async () => {
  const paths = { "/a": { POST: {}, get: { security: [{ key: [] }], parameters: [{ name: "q", in: "Query" }] } } };
  const components = { securitySchemes: { key: { type: "apiKey", in: "Query", name: "k" } } };
  const root = project({ "api.yaml": stringify({ openapi: "3.0.0", paths, components }).replaceAll("\n", "\r") });
  expect((await imported(root, "api.yaml")).skipped).toEqual([
    expect.stringMatching(/^POST \/a: .*lower case/),
    expect.stringMatching(/letter case.*`in: query`/),
  ]);
  const { sources } = parse(readFileSync(join(root, "manifest/api/sources.yaml"), "utf8"));
  expect(Object.keys(sources.api.http)).toEqual(["url", "openapi", "query"]);
});

test("text that YAML would read as a number keeps its spelling", async () => {
  const root = project({
    "api.yaml": `openapi: 3.0.0
paths:
  /a:
    get:
      operationId: get
      parameters: [{ name: v, in: query, schema: { type: string, enum: [1.10, 007, true], default: 1.10 } }]`,
  });
  await imported(root, "api.yaml", "--url", "http://127.0.0.1:9");
  const { tools } = await (await connectForTest(MODERN, root)).listTools();
  expect(tools[0].inputSchema.properties.v).toMatchObject({
    enum: ["1.10", "007", "true"],
    description: expect.stringContaining("1.10"),
  });
});
