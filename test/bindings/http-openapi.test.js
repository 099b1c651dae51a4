import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { inferTypes } from "../../src/manifest/infer/index.js";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { diagnosticsOf, project, toolsheet, write } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const [string, integer] = [{ type: "string" }, { type: "integer" }];
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const json = (schema) => ({ content: { "application/json": { schema } } });
const gives = (schema) => ({ responses: { 200: json(schema) } });
const object = (properties, required) => ({ type: "object", required, properties });
const listOf = (items) => ({ type: "array", items });
const parameter = (place) => (name, schema, required) => ({ name, in: place, schema, required });
const [inPath, inQuery, inHeader] = ["path", "query", "header"].map(parameter);

const PETS = {
  openapi: "3.0.3",
  info: { title: "Pets" },
  servers: [{ url: "https://pets.example.com/{version}", variables: { version: { default: "v1" } } }],
  paths: {
    "/pets": {
      get: {
        parameters: [
          inQuery("limit", integer),
          inQuery("cursor", string),
          inQuery("status", { type: "string", enum: ["sold", "available"] }),
          inQuery("ids", listOf(integer)),
          inQuery("range", object({ from: integer, to: integer })),
          { ...inQuery("filter", object({ name: string })), style: "deepObject" },
        ],
        ...gives(object({ data: listOf(ref("Pet")), more: { type: "boolean" }, "@odata.next": string, after: string })),
      },
      post: { requestBody: { required: true, ...json(ref("Pet")) }, responses: { 201: json(ref("Pet")) } },
    },
    "/pets/{id}": {
      parameters: [inPath("id", integer, true)],
      get: { responses: { 200: json(ref("Pet")), 404: json(object({ reason: string })) } },
      head: { responses: { 200: {} } },
      delete: { responses: { 204: {} } },
    },
    "/pets/count": { get: gives(object({ total: integer })) },
    "/owners/{name}": { get: gives(object({ phone: string })) },
    "/owners/me": { get: gives(object({ email: string })) },
    "/owners/me?beta=true": { get: gives(object({ badge: string })) },
    "/files/{name}.csv": { get: { responses: { 200: { content: { "text/csv": { schema: string } } } } } },
    "/reports": { get: { parameters: [inQuery("year", integer, true), inHeader("X-Tenant", string, true)] } },
    "/login": {
      post: {
        requestBody: {
          content: {
            "application/x-www-form-urlencoded": { schema: object({ user: string, pin: integer }, ["user"]) },
          },
        },
      },
    },
    "/animals": { post: { requestBody: json(ref("Animal")), ...gives(ref("Animal")) } },
    "/far": { post: { parameters: [{ $ref: "far.yaml#/q" }], requestBody: json({ $ref: "far.yaml#/Body" }) } },
  },
  components: {
    securitySchemes: { key: { type: "apiKey", in: "query", name: "api_key" } },
    schemas: {
      Pet: object(
        {
          id: { type: "integer", format: "int64", readOnly: true },
          name: string,
          password: { type: "string", writeOnly: true },
          age: { type: "integer", nullable: true },
          tags: listOf(object({ label: string }, ["label"])),
          extra: { type: "object" },
          mother: ref("Pet"),
        },
        ["id", "name"],
      ),
      Animal: { ...object({ kind: string }, ["kind"]), oneOf: [ref("Cat")], discriminator: { propertyName: "kind" } },
      Cat: { allOf: [ref("Animal"), object({ lives: integer })] },
    },
  },
};

const HEAD = `
env:
  BASE: { default: "https://pets.example.com/v1" }
sources:
  pets: { http: { url: "\${env.BASE}", openapi: pets.yaml } }
  host: { http: { url: "https://pets.example.com", openapi: pets.yaml } }
  deep: { http: { url: "https://pets.example.com/v1/pets", openapi: pets.yaml } }
  proxy: { http: { url: "http://127.0.0.1:9/mock", openapi: pets.yaml } }
  tenant: { http: { url: "http://127.0.0.1:9?year=2020", headers: { x-tenant: a }, openapi: pets.yaml } }
schemas:
  In:
    required: [n, s, kind, list]
    properties:
      n: { type: integer }
      s: { type: string }
      kind: { enum: [sold, lost] }
      list: { type: array, items: { type: string } }
      maybe: { type: string }
tools:
`;

/** Each case is the lines of an `http` binding. One may end in the code and the words of its warning. */
async function expectWarnings(cases) {
  const tools = cases.map((lines, index) => {
    const isBeside = (line) => line.startsWith("select:");
    const all = lines.some((line) => line.startsWith("source:")) ? lines : ["source: pets", ...lines];
    const text = all.map((line) => `${isBeside(line) ? "" : "  "}    ${line.replaceAll("$(", "${input.")}`);
    return [`  t${index}:`, "    input: { $ref: In }", "    http:", ...text].join("\n");
  });
  const manifest = `${HEAD}${tools.join("\n")}\n`;
  const expected = manifest.split("\n").flatMap((line, index) => {
    const [, code, words] = / # ([\w-]+): (.*)/.exec(line) ?? [];
    return code ? [[index + 1, "warning", code, expect.stringContaining(words)]] : [];
  });
  const found = await diagnosticsOf(project({ "pets.yaml": PETS, "manifest/a.yaml": manifest }));
  expect(found.map(({ line, severity, code, message, hint }) => [line, severity, code, `${message} ${hint}`])).toEqual(
    expected,
  );
}

test("routes are matched under any split of the base path, and one that is not there is named", () =>
  expectWarnings([
    ["get: /pets/$(n}"],
    ["get: pets/7"],
    ["source: host", "get: /v1/pets/$(n}"],
    ["source: deep", "get: /$(n}"],
    ["source: proxy", "get: /pets/count"],
    ["get: /files/$(s}.csv"],
    ["get: /$(s}/count"],
    ["get: /pet/$(n} # not-in-api: Did you mean GET /pets/{id}?"],
    ["get: /pets/cuont # not-in-api: Did you mean GET /pets/count?"],
    ["get: /$(n}/count # not-in-api: has no GET"],
    ["put: /pets/$(n} # not-in-api: That path takes get, head, delete."],
    ["source: host", "get: /pets/count # not-in-api: under /v1"],
    ["get: /pets/$(s} # api-type: ${input.s} is string, and GET /pets/{id} takes integer"],
  ]));

test("parameters are checked, with what the source sends", () =>
  expectWarnings([
    [
      "get: /pets?limit=3",
      "query: { ids: '$(n}', from: 1, 'filter[name]': a, api_key: k, status: sold, cursor: '$(n}' }",
    ],
    ["get: /pets", "headers: { If-None-Match: a }"],
    ["source: tenant", "get: /reports"],
    ["post: /far", "query: { any: 1 }", "body: { any: 1 }"],
    ["get: /pets", "query:", '  limt: 1 # not-in-api: Did you mean "limit"?'],
    ['get: /pets?curser=a # not-in-api: Did you mean "cursor"?'],
    ["get: /pets", "query:", "  filter:", '    nmae: a # not-in-api: Did you mean "name"?'],
    ["get: /pets", "query:", "  limit: $(s} # api-type: takes integer"],
    ["get: /pets", "query:", "  limit: ten # api-type: takes integer"],
    ["get: /pets", "query:", "  ids: $(list} # api-type: an item of ${input.list} is string"],
    ["get: /pets", "query:", '  status: solt # api-type: Did you mean "sold"?'],
    ["get: /pets", "query:", '  status: $(kind} # api-type: may be "lost"'],
    ["source: tenant", "get: /reports", "headers:", '  X-Tenent: a # not-in-api: Did you mean "X-Tenant"?'],
    ['get: /reports?year=1 # api-requires: the header "X-Tenant"'],
    ['get: /reports # api-requires: the query parameter "year"', "headers: { x-tenant: a }"],
    ["get: /reports?year=1", "headers:", "  X-Tenant: $(maybe} # api-requires: leaves out maybe"],
  ]));

test("bodies are checked at any depth", () =>
  expectWarnings([
    ["post: /pets", "body: { name: '$(s}', age: null, tags: [{ label: a }], extra: { any: 1 } }"],
    ["post: /login", "form: { user: '$(n}', pin: 1234 }"],
    ["post: /animals", "body: { kind: cat, lives: 9 }"],
    ["post: /pets", "body:", "  name: a", '  aeg: 1 # not-in-api: Did you mean "age"?'],
    [
      "post: /pets",
      "body:",
      "  name: a",
      "  mother:",
      "    name: b",
      '    tasg: [] # not-in-api: Did you mean "tags"?',
    ],
    ["post: /pets", 'body: { age: 1 } # api-requires: the key "name"'],
    ["post: /pets", "body:", "  name: a", '  tags: [{}] # api-requires: the key "label"'],
    ["post: /pets # api-requires: requires a body"],
    ["post: /pets", "body:", "  name: $(n} # api-type: is integer, and POST /pets takes string"],
    ["post: /pets", "body: $(list} # api-type: takes object"],
    ["post: /login", "body: { user: a } # not-in-api: Send application/x-www-form-urlencoded."],
    ["post: /login", 'form: { user: a, pni: 1 } # not-in-api: Did you mean "pin"?'],
    ["delete: /pets/1", "body: { a: 1 } # not-in-api: no body"],
  ]));

test("names in select, pages and failIf are checked against the reply of the closest route", () =>
  expectWarnings([
    ["get: /owners/me", "select: email"],
    ["get: /owners/bob", "select: phone"],
    ["get: /owners/me", "query: { beta: true }", "select: badge"],
    ["get: /files/a.csv", "select: anything"],
    ["get: /pets/1", "ok: [404]", "select: reason"],
    ["get: /pets/1", "full: true", "select: '[status, headers.etag, body.name]'"],
    ["get: /pets", "pages: { items: data, hasMore: more, next: { url: '@odata.next' } }", "select: items[].name"],
    ["get: /owners/me", "select: phone # unknown-name: phone"],
    ["get: /pets", "select: data[].nmae # unknown-name: Did you mean"],
    ["get: /pets", "pages: { items: data, next: link }", "select: items[].nmae # unknown-name: Did you mean"],
    ["get: /pets", "pages:", "  next: link", "  items: dtaa # unknown-name: Did you mean"],
    ["get: /pets", "pages:", "  items: data", "  next: { cursor: atfer, param: cursor } # unknown-name: Did you mean"],
    ["get: /pets", "pages:", "  items: data", "  next: { cursor: after, param: curser } # not-in-api: Did you mean"],
    ["get: /pets", "pages: { next: link } # api-type: such as data"],
    ["get: /pets", "failIf: '!mroe' # unknown-name: Did you mean"],
  ]));

const toolsOn = (url, openapi, requests) => ({
  sources: { api: { http: { url, openapi } } },
  tools: Object.fromEntries(
    Object.entries(requests).map(([name, http]) => [name, { http: { source: "api", ...http } }]),
  ),
});

test("a reply's type is of what toolsheet gives, in each version of OpenAPI", async () => {
  const swagger = {
    swagger: "2.0",
    basePath: "/v1",
    host: "pets.example.com",
    paths: { "/pets/{id}": { get: { responses: { 200: { $ref: "#/responses/One" } } } } },
    responses: { One: { schema: { $ref: "#/definitions/Pet" } } },
    definitions: {
      Pet: object({ id: { type: "integer", format: "int64" }, age: { type: "integer", "x-nullable": true } }, ["id"]),
    },
  };
  const modern = structuredClone({ ...PETS, openapi: "3.1.0" });
  modern.components.schemas.Pet.properties.age = { type: ["integer", "null"] };
  const pet = { id: "9007199254740993", name: "Rex", age: null };
  const cases = {
    one: [{ get: "/pets/1" }, pet, { ...pet, age: "old" }],
    full: [{ get: "/pets/1", full: true }, { status: 200, headers: {}, body: pet }, pet],
    gone: [{ delete: "/pets/1" }, null, {}],
    head: [{ head: "/pets/1" }, { etag: "a" }, { etag: 1 }],
    all: [
      { get: "/pets", pages: { items: "data", next: "link" } },
      { items: [pet], truncated: false },
      { items: [{ ...pet, id: "x" }], truncated: false },
    ],
  };
  for (const [file, document, names] of [
    ["a.yaml", PETS, Object.keys(cases)],
    ["a.json", JSON.stringify(modern), ["one"]],
    ["a.json", JSON.stringify(swagger), ["one"]],
  ]) {
    const requests = Object.fromEntries(names.map((name) => [name, cases[name][0]]));
    const root = project({
      [file]: document,
      "manifest/a.yaml": toolsOn("https://pets.example.com/v1", file, requests),
    });
    const { manifest } = await loadManifest(root, features);
    const inferred = await inferTypes(manifest, features);
    expect(inferred.diagnostics).toEqual([]);
    for (const { name, action } of manifest.entries) {
      const type = inferred.typeOf(action);
      const fits = new Ajv2020({ strict: false, validateFormats: false }).compile({
        ...type.root,
        allOf: [type.schema],
      });
      expect([name, type.isFromDocument, ...cases[name].slice(1).map((value) => fits(value))]).toEqual([
        name,
        true,
        true,
        false,
      ]);
    }
  }
});

test("only check needs the document, and it sees each edit to it", async () => {
  const api = await mockServer((_request, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end('{"total":"many"}'),
  );
  const manifest = toolsOn(api.url, "pets.yaml", { count: { get: "/pets/count" }, me: { get: "/owners/me" } });
  const root = project({ "pets.yaml": PETS, "manifest/a.yaml": manifest });
  const codes = async () => (await diagnosticsOf(root)).map(({ code, message }) => `${code} ${message}`);
  const drifted = { status: 0, stdout: expect.stringContaining("many"), stderr: "" };
  expect(await codes()).toEqual([]);
  expect(await toolsheet(root, ["call", "count"])).toMatchObject(drifted);
  expect((await toolsheet(root, ["bundle", "--out", "out"])).status).toBe(0);
  expect(
    readdirSync(join(root, "out"), { recursive: true }).filter((path) => /(^|\/)(a|pets)\.yaml$/.test(path)),
  ).toEqual([expect.stringContaining("manifest/a.yaml")]);

  write(root, { "pets.yaml": { ...PETS, paths: { "/owners/me": PETS.paths["/owners/me"] } } });
  expect(await codes()).toEqual(["not-in-api the document has no GET /pets/count"]);
  write(root, { "pets.yaml": "title: no" });
  expect(await codes()).toEqual([expect.stringContaining("bad-openapi pets.yaml is not an OpenAPI document")]);
  rmSync(join(root, "pets.yaml"));
  expect(await codes()).toEqual(["bad-openapi this source's document, pets.yaml, does not exist"]);
  expect(await toolsheet(root, ["call", "count"])).toMatchObject(drifted);
  const bundled = await toolsheet(root, ["bundle", "--out", "out"]);
  expect([bundled.status, bundled.stdout + bundled.stderr]).toEqual([0, expect.not.stringContaining("pets.yaml")]);
});

test("a cached finding follows an edit to the input, the source, a variable or an earlier step", async () => {
  const manifest = ({ type = "integer", base = "/v1", headers = { "X-Tenant": "a" }, select = "total" }) => ({
    env: { BASE: { default: `https://pets.example.com${base}` } },
    sources: { api: { http: { url: "${env.BASE}", headers, openapi: "pets.yaml" } } },
    tools: {
      report: {
        input: object({ year: { type } }, ["year"]),
        http: { source: "api", get: "/reports", query: { year: "${input.year}" } },
      },
      last: {
        steps: {
          count: { http: { source: "api", get: "/pets/count" }, select },
          pet: { http: { source: "api", get: "/pets/${steps.count}" } },
        },
      },
    },
  });
  const root = project({ "pets.yaml": PETS });
  for (const [edit, codes] of [
    [{ type: "string" }, ["api-type"]],
    [{ headers: {} }, ["api-requires"]],
    [{ select: "to_string(total)" }, ["api-type"]],
    [{ base: "" }, ["not-in-api", "not-in-api", "not-in-api"]],
  ]) {
    for (const [each, expected] of [
      [{}, []],
      [edit, codes],
      [edit, codes],
    ]) {
      write(root, { "manifest/a.yaml": manifest(each) });
      const { diagnostics } = await inferTypes((await loadManifest(root, features)).manifest, features);
      expect([each, diagnostics.map(({ code }) => code)]).toEqual([each, expected]);
    }
  }
});

test("a long chain of references says nothing of a value", async () => {
  const chain = Array.from({ length: 5000 }, (_, index) => [`S${index}`, { anyOf: [ref(`S${index + 1}`)] }]);
  const document = {
    openapi: "3.1.0",
    paths: { "/a": { post: { requestBody: json(ref("S0")), ...gives(ref("S0")) } } },
    components: { schemas: { ...Object.fromEntries(chain), S5000: integer } },
  };
  const manifest = toolsOn("http://127.0.0.1:9", "a.json", { t: { post: "/a", body: { a: 1 }, failIf: "bad" } });
  expect(await diagnosticsOf(project({ "a.json": JSON.stringify(document), "manifest/a.yaml": manifest }))).toEqual([]);
});

test("openapi is a file's path, outside the manifests", async () => {
  const paths = ["https://pets.example.com/openapi.json", "./manifest/pets.yaml"];
  const sources = paths.map((openapi, index) => [`s${index}`, { http: { url: "http://127.0.0.1:9", openapi } }]);
  const found = await diagnosticsOf(project({ "manifest/a.yaml": { sources: Object.fromEntries(sources) } }));
  expect(found.map(({ code }) => code)).toEqual(paths.map(() => "bad-http"));
});
