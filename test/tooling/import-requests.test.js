// The requests that imported tools send, as an API receives them.

import { expect, test } from "vitest";
import { connectForTest, MODERN, textOf } from "../support/clients.js";
import { corpusPath, corpusTest } from "../support/needs.js";
import { project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const ID = "9007199254740993";
const string = { type: "string" };
const binary = { type: "string", format: "binary" };
const int64 = { type: "integer", format: "int64" };
const object = (properties, more) => ({ type: "object", properties, ...more });
const list = (items) => ({ type: "array", items });
const query = (name, schema, more) => ({ name, in: "query", schema, ...more });
const posting = (content) => ({ requestBody: { required: true, content } });

/** A document with one POST for each operation, at the path of its id. */
const documentOf = (operations, rest = { openapi: "3.0.3" }) => ({
  info: { title: "Shop" },
  paths: Object.fromEntries(
    Object.entries(operations).map(([operationId, spec]) => [`/${operationId}`, { post: { operationId, ...spec } }]),
  ),
  ...rest,
});

async function serve(document, ...flags) {
  const api = await mockServer((_, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(`{"id":${ID}}`),
  );
  const isPath = typeof document === "string";
  const root = project(isPath ? {} : { "api.json": JSON.stringify(document) });
  const file = isPath ? document : "api.json";
  const result = await toolsheet(root, [
    "import",
    "openapi",
    file,
    "--root",
    root,
    "--url",
    api.url,
    "--json",
    ...flags,
  ]);
  expect(result).toMatchObject({ status: 0, stderr: "" });
  async function connect(env) {
    const client = await connectForTest(MODERN, root, { env });
    const call = (name, input = {}) => client.callTool({ name, arguments: input });
    async function sent(name, input) {
      const answer = await call(name, input);
      expect(answer.isError, textOf(answer)).toBeFalsy();
      return api.requests.at(-1);
    }
    return { client, sent, said: async (name, input) => textOf(await call(name, input)) };
  }
  return { report: JSON.parse(result.stdout), connect, ...(await connect()) };
}

/** Each part of a multipart request, as its name, file name, type and content. */
function partsOf({ body, headers }) {
  const parts = body.split(`--${headers["content-type"].split("boundary=")[1]}`).slice(1, -1);
  return parts.map((part) => {
    const [head, content] = part.slice(0, -2).split("\r\n\r\n");
    return [...[/ name="(.*?)"/, /filename="(.*?)"/, /content-type: (.*)/i].map((it) => it.exec(head)?.[1]), content];
  });
}

test("a body goes as the type that is declared", async () => {
  const types = [
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/json; version=2",
    "application/json",
  ];
  const { sent } = await serve(
    documentOf({
      ...Object.fromEntries(types.map((type, n) => [`t${n}`, posting({ [type]: { schema: list(string) } })])),
      both: posting({ [types[0]]: { schema: list(string) }, "application/json": { schema: list(string) } }),
      sequence: posting({ "application/json-seq": {} }),
    }),
  );
  for (const [n, type] of types.entries())
    expect(await sent(`t${n}`, { body: ["a"] })).toMatchObject({ body: '["a"]', headers: { "content-type": type } });
  expect((await sent("both", { body: [] })).headers["content-type"]).toBe("application/json");
  expect((await sent("sequence", { body: "\x1e1\n" })).body).toBe("\x1e1\n");
});

test("an upload that is offered beside JSON is kept, and so is the JSON", async () => {
  const [withFile, withUrl] = [{ schema: object({ file: binary }) }, { schema: object({ url: string }) }];
  const { sent, report, client } = await serve(
    documentOf({
      add: posting({ "application/json": withUrl, "multipart/form-data": withFile }),
      same: posting({ "application/json": withFile, "multipart/form-data": withFile }),
      form: posting({ "application/x-www-form-urlencoded": withFile, "multipart/form-data": withFile }),
      plain: posting({ "multipart/form-data": withUrl, "application/json": withUrl }),
    }),
  );
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name).sort()).toEqual(["add", "add_json", "form", "plain", "same"]);
  expect(tools.find(({ name }) => name === "add").description).toContain("use add_json");
  expect(report.changed).toContain("add: add uploads files, and add_json sends JSON");
  for (const name of ["add", "same", "form"])
    expect(partsOf(await sent(name, { file: btoa("hi") }))).toEqual([
      ["file", "file", "application/octet-stream", "hi"],
    ]);
  for (const name of ["add_json", "plain"]) expect((await sent(name, { url: "u" })).body).toBe('{"url":"u"}');
});

test("a part has the type of its encoding, or OpenAPI's default, and only a file has a file name", async () => {
  const data = object({ id: int64 });
  const schema = object({ meta: data, rows: list(data), xml: data, note: string, count: int64, photo: binary });
  const encoding = {
    meta: { contentType: "application/json" },
    xml: { contentType: "application/xml" },
    photo: { contentType: "image/png, image/jpeg" },
  };
  const { sent } = await serve(documentOf({ add: posting({ "multipart/form-data": { schema, encoding } }) }));
  const input = { meta: { id: ID }, rows: [{ id: 1 }, { id: 2 }], xml: "<a/>", note: "n", count: ID };
  expect(partsOf(await sent("add", { ...input, photo: btoa("p"), photo_content_type: "image/png" }))).toEqual([
    ["meta", undefined, "application/json", `{"id":${ID}}`],
    ["rows", undefined, "application/json", '{"id":1}'],
    ["rows", undefined, "application/json", '{"id":2}'],
    ["xml", undefined, "application/xml", "<a/>"],
    ["note", undefined, undefined, "n"],
    ["count", undefined, undefined, ID],
    ["photo", "photo", "image/png", "p"],
  ]);
});

test("deepObject sends lists by position, in a query and in a form", async () => {
  const items = list(object({ price: string, taxes: list(string) }));
  const deep = { style: "deepObject", explode: true };
  const fields = { items, expand: list(string), ids: list(string), tags: list(string), meta: object({ a: string }) };
  const encoding = { items: deep, expand: deep, ids: { explode: false }, meta: { contentType: "application/json" } };
  const form = (more) => posting({ "application/x-www-form-urlencoded": { schema: object(fields, more), encoding } });
  const { sent } = await serve(
    documentOf({ find: { parameters: [query("items", items, deep)] }, add: form(), whole: form({ minProperties: 1 }) }),
  );
  const input = { items: [{ price: "p", taxes: ["t"] }, { price: "q" }] };
  const pairs = "items[0][price]=p&items[0][taxes][0]=t&items[1][price]=q";
  expect(decodeURIComponent((await sent("find", input)).url)).toBe(`/find?${pairs}`);
  const all = { ...input, expand: ["e"], ids: ["1", "2"], tags: ["x", "y"], meta: { a: "b" } };
  for (const request of [await sent("add", all), await sent("whole", { body: all })])
    expect(decodeURIComponent(request.body)).toBe(`${pairs}&expand[0]=e&ids=1,2&tags=x&tags=y&meta={"a":"b"}`);
});

test("OpenAPI 2.0 keeps x-nullable, consumes and produces", async () => {
  const note = { ...string, "x-nullable": true };
  const schema = object({ note, owner: { $ref: "#/definitions/Owner", "x-nullable": true }, name: string });
  const edit = { consumes: ["application/merge-patch+json"], parameters: [{ name: "body", in: "body", schema }] };
  const { sent } = await serve(
    documentOf(
      { edit, plain: { produces: ["application/json"] } },
      { swagger: "2.0", produces: ["application/xml", "application/json"], definitions: { Owner: object({ note }) } },
    ),
  );
  expect(await sent("edit", { note: null, owner: null, name: null })).toMatchObject({
    body: '{"note":null,"owner":null}',
    headers: { "content-type": "application/merge-patch+json", accept: "application/json, application/xml;q=0.9" },
  });
  expect((await sent("edit", { owner: { note: null } })).body).toBe('{"owner":{"note":null}}');
  expect((await sent("plain")).headers.accept).toBe("*/*");
});

test("a 64-bit id from a reply goes back with all its digits, and as a number in JSON", async () => {
  const body = object({
    id: { $ref: "#/components/schemas/Id" },
    ids: list({ ...int64, nullable: true }),
    text: string,
  });
  const document = documentOf(
    { add: posting({ "application/json": { schema: body } }) },
    { openapi: "3.0.3", components: { schemas: { Id: { ...int64, minimum: 1 } } } },
  );
  const parameters = [
    { name: "id", in: "path", required: true, schema: int64 },
    { name: "X-Id", in: "header", schema: int64 },
    query("after", int64),
    query("limit", { ...int64, maximum: 50 }),
  ];
  document.paths["/items/{id}"] = { get: { operationId: "read", parameters } };
  const { sent, said, client } = await serve(document);
  expect((await client.listTools()).tools[0].inputSchema.properties).toEqual({
    id: { ...int64, minimum: 1, description: "At least 1." },
    ids: list({ ...int64, type: ["integer", "null"] }),
    text: string,
  });
  const { id } = JSON.parse(await said("read", { id: 1 }));
  expect(await sent("read", { id, after: `-${id}`, "X-Id": id })).toMatchObject({
    url: `/items/${ID}?after=-${ID}`,
    headers: { "x-id": ID },
  });
  expect((await sent("add", { id, ids: [id, "7", null], text: id })).body).toBe(
    `{"id":${ID},"ids":[${ID},7,null],"text":"${ID}"}`,
  );
  expect(await said("read", { id: Number(id) })).toContain("Send its digits as a string");
  expect(await said("read", { id: 1, limit: id })).toContain("limit: got");
  for (const bad of ["seven", `-${id}`, `${id},"admin":1`]) expect(await said("add", { id: bad })).toContain("id: got");
});

test("a patch has the type that fits its schema, names keep a comparison, and twins have one style", async () => {
  const [LIST, MERGE] = ["application/json-patch+json", "application/merge-patch+json"];
  const offering = (schema, ...types) => posting(Object.fromEntries(types.map((type) => [type, { schema }])));
  const optional = (schema) => ({ requestBody: { content: { "application/json": { schema } } } });
  const operations = {
    merge: offering({ $ref: "#/components/schemas/Patch" }, LIST, MERGE),
    operate: offering(list({}), MERGE, LIST),
    only: offering({ type: "object" }, LIST),
    days: { parameters: ["Day", "Day<", "Day>", "Day>=", "Day!"].map((name) => query(name, string)) },
    create: optional(object({ title: string }, { required: ["title"] })),
    edit: optional(object({ title: string })),
  };
  const components = { schemas: { Patch: { type: "object" } } };
  const { sent, said, report } = await serve(documentOf(operations, { openapi: "3.0.3", components }));
  const typeOf = async (name, body) => (await sent(name, { body })).headers["content-type"];
  expect([await typeOf("merge", {}), await typeOf("operate", []), await typeOf("only", {})]).toEqual([
    MERGE,
    LIST,
    LIST,
  ]);
  const { url } = await sent("days", { Day: "1", Day_lt: "2", Day_gt: "3", Day_gte: "4", Day_not: "5" });
  expect(decodeURIComponent(url)).toBe("/days?Day=1&Day<=2&Day>=3&Day>==4&Day!=5");
  for (const name of ["create", "edit"]) expect((await sent(name, { title: "a" })).body).toBe('{"title":"a"}');
  expect(await said("create")).toContain("title: missing");
  expect(report.changed).toContain("create: its optional body is always sent, so it requires title");
});

test("Accept asks for JSON first", async () => {
  const offering = (...types) => ({ content: Object.fromEntries(types.map((type) => [type, {}])) });
  const cases = [
    [{ 200: offering("application/xml", "application/json") }, "application/json, application/xml;q=0.9"],
    [{ "2XX": { $ref: "#/components/responses/Vendor" } }, "application/vnd.api+json"],
    [{ default: offering("text/csv", "application/json") }, "application/json, text/csv;q=0.9"],
    [{ 200: offering("image/png"), 404: offering("application/json"), default: offering("application/json") }, "*/*"],
    [{ 200: { $ref: "elsewhere.yaml" } }, "*/*"],
  ];
  const { sent } = await serve(
    documentOf(Object.fromEntries(cases.map(([responses], n) => [`t${n}`, { responses }])), {
      openapi: "3.0.3",
      components: { responses: { Vendor: offering("application/vnd.api+json") } },
    }),
  );
  for (const [n, [, accept]] of cases.entries()) expect((await sent(`t${n}`)).headers.accept).toBe(accept);
});

test("of several credentials for one header, whichever is set is sent", async () => {
  const securitySchemes = {
    basic: { type: "http", scheme: "basic" },
    header: { type: "apiKey", in: "header", name: "authorization" },
    bearer: { type: "http", scheme: "bearer" },
  };
  const security = Object.keys(securitySchemes).map((name) => ({ [name]: [] }));
  const { connect, sent, report } = await serve(
    documentOf({ me: {} }, { openapi: "3.0.3", security, components: { securitySchemes } }),
  );
  expect(report.skipped).toEqual([]);
  expect((await sent("me")).headers).not.toHaveProperty("authorization");
  for (const [env, header] of [
    [
      { SHOP_BASIC_USERNAME: "ann", SHOP_BASIC_PASSWORD: "password", SHOP_HEADER_KEY: "" },
      `Basic ${btoa("ann:password")}`,
    ],
    [{ SHOP_HEADER_KEY: "token 0123456" }, "token 0123456"],
    [{ SHOP_BEARER_TOKEN: "0123456" }, "Bearer 0123456"],
    [{ SHOP_HEADER_KEY: "token 0123456", SHOP_BEARER_TOKEN: "0123456" }, "token 0123456"],
  ])
    expect((await (await connect(env)).sent("me")).headers.authorization).toBe(header);
});

test("a quoted number or boolean is read as one wherever text cannot be meant", async () => {
  const parameters = [
    query("limit", { type: "integer", minimum: "0", exclusiveMinimum: "true", maximum: "50" }, { required: "true" }),
    query("size", { type: "integer", enum: ["1", "2"] }),
    query("code", { type: "string", maxLength: "2", enum: ["1", "true"] }),
  ];
  const { client } = await serve(documentOf({ find: { parameters } }));
  const [{ inputSchema }] = (await client.listTools()).tools;
  expect([inputSchema.required, inputSchema.properties]).toEqual([
    ["limit"],
    {
      limit: { type: "integer", exclusiveMinimum: 0, maximum: 50, description: "Above 0, at most 50." },
      size: { type: "integer", enum: [1, 2] },
      code: { type: "string", maxLength: 2, enum: ["1", "true"], description: "At most 2 characters." },
    },
  ]);
});

test("a comment in JSON is named with its line, and YAML's flow style is no comment", async () => {
  const lines = JSON.stringify(documentOf({ find: {} }), null, 2).split("\n");
  const comments = [
    [0, "// Made by a script"],
    [1, "  // Made by a script"],
    [5, "  /* old */"],
  ];
  const root = project({
    ...Object.fromEntries(comments.map(([at, text]) => [`${at}.json`, lines.toSpliced(at, 0, text).join("\r\n")])),
    "flow.yaml": "{ openapi: 3.0.0, servers: [{ url: http://127.0.0.1:9 }],\n  paths: { /a: { get: {} } } }",
  });
  for (const [at, text] of comments) {
    const { status, stderr } = await toolsheet(root, ["import", "openapi", `${at}.json`]);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`${at}.json:${at + 1}: JSON cannot have a comment`)]);
    expect(stderr).toContain(text.trim());
  }
  expect((await toolsheet(root, ["import", "openapi", "flow.yaml", "--root", root])).status).toBe(0);
});

corpusTest("Discord's messages take a file, or JSON", async () => {
  const { sent } = await serve(corpusPath("openapi", "discord-3.1.json"), "--operations", "create_message");
  const message = { channel_id: "1", content: "hi" };
  expect(partsOf(await sent("create_message", { ...message, files_0: btoa("x"), files_0_filename: "a.txt" }))).toEqual([
    ["content", undefined, undefined, "hi"],
    ["files[0]", "a.txt", "application/octet-stream", "x"],
  ]);
  expect((await sent("create_message_json", message)).body).toBe('{"content":"hi"}');
});

corpusTest("OpenAI's realtime call types its parts", async () => {
  const { sent } = await serve(corpusPath("openapi", "openai-3.1.yaml"), "--operations", "create-realtime-call");
  expect(partsOf(await sent("create_realtime_call", { sdp: "v=0", session: { type: "realtime" } }))).toEqual([
    ["sdp", undefined, "application/sdp", "v=0"],
    ["session", undefined, "application/json", '{"type":"realtime"}'],
  ]);
});
