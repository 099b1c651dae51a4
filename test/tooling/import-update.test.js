import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { parse, parseAllDocuments, parseDocument } from "yaml";
import { parseDocument as readOpenApi } from "../../src/bindings/http/openapi/parse.js";
import { writeFiles } from "../../src/tooling/codegen/index.js";
import { importOpenApi } from "../../src/tooling/import/openapi/index.js";
import { updateImport } from "../../src/tooling/import/update/index.js";
import { corpusPath, corpusTest } from "../support/needs.js";
import { CHECKOUT, project, toolsheet, write } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const TOOLS = "manifest/shop/items.yaml";
const BASE = "manifest/shop/.import.json";
const query = (name, rest) => ({ name, in: "query", schema: { type: "string" }, ...rest });
const operation = (operationId, rest) => ({ operationId, summary: `Does ${operationId}.`, tags: ["items"], ...rest });
const bodyOf = (name) => ({
  required: true,
  content: { "application/json": { schema: { type: "array", items: { $ref: `#/components/schemas/${name}` } } } },
});

/** The document, after `change` has had its way with it. */
function shop(change = () => {}) {
  const document = {
    openapi: "3.1.0",
    info: { title: "Shop", version: "1" },
    servers: [{ url: "https://shop.example.com" }],
    security: [{ key: [] }],
    paths: {
      "/items": {
        get: operation("list", { parameters: [query("q"), query("sort")] }),
        post: operation("add", { requestBody: bodyOf("Item") }),
      },
      "/stock": { get: operation("stock"), delete: operation("clear") },
    },
    components: {
      securitySchemes: { key: { type: "apiKey", in: "header", name: "X-Key" } },
      schemas: { Item: { type: "object", properties: { name: { type: "string" } } } },
    },
  };
  change(document, document.paths["/items"].get);
  return document;
}

function imported(document = shop(), options = {}) {
  const root = project();
  writeFiles(root, importOpenApi(document, options).files);
  return root;
}

const read = (root, file) => readFileSync(join(root, file), "utf8");
const filesIn = (root) =>
  Object.fromEntries(
    readdirSync(root, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(root, join(entry.parentPath, entry.name)))
      .map((file) => [file, read(root, file)]),
  );
const manifestsIn = (root) => Object.entries(filesIn(root)).filter(([file]) => /^manifest.*yaml$/.test(file));

/** The union of a project's manifests. */
function declared(root) {
  const all = { env: {}, sources: {}, schemas: {}, tools: {} };
  for (const document of manifestsIn(root).flatMap(([, text]) => parseAllDocuments(text, { merge: true })))
    for (const [section, members] of Object.entries(document.toJS())) Object.assign(all[section] ?? {}, members);
  return all;
}

function replace(root, from, to) {
  const before = manifestsIn(root);
  for (const [file, text] of before) write(root, { [file]: text.replaceAll(from, to) });
  expect(manifestsIn(root), String(from)).not.toEqual(before);
}

function edit(root, file, change) {
  const document = parseDocument(read(root, file));
  change(document);
  write(root, { [file]: document.toString({ lineWidth: 120 }) });
}

const update = (root, document, options = {}) => updateImport(root, document, options);
const pathsOf = ({ conflicts }) => conflicts.map(({ path }) => path);
const withLimit = (_, list) => list.parameters.push(query("limit"));

test("the command merges, reports, and leaves a tool that sends the new parameter", async () => {
  const api = await mockServer((_, response) => response.end("ok"));
  const changed = shop((document, list) => {
    withLimit(document, list);
    list.summary = "Theirs.";
    delete document.paths["/stock"].delete;
    document.paths["/orders"] = { get: operation("orders", { tags: ["orders"] }) };
  });
  const root = project({ "old.json": JSON.stringify(shop()), "new.json": JSON.stringify(changed) });
  await toolsheet(root, ["import", "openapi", "old.json", "--url", `${api.url}/?key=hush-12345`]);
  replace(root, "Does list.", "Mine. # why");
  const { status, stdout } = await toolsheet(root, ["import", "openapi", "new.json", "--update"]);
  expect([status, ...stdout.trim().split("\n")]).toEqual([
    0,
    "added tools.orders",
    "updated tools.list",
    "removed tools.clear",
    `kept tools.list.description in ${TOOLS}: you changed it, and the document changed it. The document gives "Theirs."`,
    "Updated manifest/shop: 1 added, 1 updated, 1 removed, 1 conflict; 5 files written.",
  ]);
  expect(read(root, TOOLS)).toContain("description: Mine. # why");
  expect(read(root, BASE)).not.toMatch(/hush|127\.0|example\.com|Theirs/);
  await toolsheet(root, ["call", "list", "limit=5"]);
  expect(api.requests[0].url).toBe("/items?key=hush-12345&limit=5");
  expect((await toolsheet(root, ["codegen", "--check"])).status).toBe(0);
  expect((await toolsheet(root, ["bundle", "--out", "out"])).status).toBe(0);
  expect(
    readdirSync(join(root, "out"), { recursive: true }).filter((file) => /shop\/(\.import|items)/.test(file)),
  ).toEqual([expect.stringContaining("items.yaml")]);
});

test("renamed and moved declarations take their changes, and new tools use the new names", async () => {
  const root = imported();
  for (const [from, to] of [
    ["  list:", "  find:"],
    [/(source: | {2})shop\b/g, "$1store"],
    ["SHOP_KEY", "KEY"],
    [/\bItem\b/g, "Thing"],
  ])
    replace(root, from, to);
  write(root, { "manifest/mine.yaml": `resources: {}\n---\n${read(root, TOOLS)}` });
  rmSync(join(root, TOOLS));
  const changed = shop((document, list) => {
    withLimit(document, list);
    document.info.title = "Bazaar";
    document.servers[0].url = "https://bazaar.example.com";
    document.components.schemas.Item.properties.size = { type: "integer" };
    document.paths["/items"].put = operation("set", { requestBody: bodyOf("Item") });
    document.paths["/stock"].get.operationId = "inventory";
    document.paths["/v2/stock"] = { delete: document.paths["/stock"].delete };
    delete document.paths["/stock"].delete;
  });
  expect(await update(root, changed)).toMatchObject({ added: ["tools.set"], removed: [], conflicts: [] });
  const { tools, schemas, env } = declared(root);
  expect(Object.keys(parseAllDocuments(read(root, "manifest/mine.yaml"))[1].toJS().tools)).toEqual([
    "find",
    "add",
    "stock",
    "clear",
    "set",
  ]);
  expect([tools.find.http.query.limit, tools.clear.http.delete]).toEqual(["${input.limit}", "/v2/stock"]);
  expect(tools.set).toMatchObject({
    http: { source: "store" },
    input: { properties: { body: { items: { $ref: "Thing" } } } },
  });
  expect([Object.keys(schemas.Thing.properties), Object.keys(env), env.SHOP_URL.default]).toEqual([
    ["name", "size"],
    ["SHOP_URL", "KEY"],
    "https://bazaar.example.com",
  ]);
  expect((await update(root, changed)).written).toEqual([]);
});

test("what the author deleted stays deleted, unless something new needs it", async () => {
  const root = imported();
  edit(root, TOOLS, (document) => document.deleteIn(["tools", "add"]));
  rmSync(join(root, "manifest/shop/schemas.yaml"));
  for (const document of [shop((each) => delete each.paths["/items"].post), shop()])
    expect(await update(root, document)).toMatchObject({ added: [], conflicts: [] });
  const needing = shop(({ paths }) =>
    Object.assign(paths["/items"], { put: operation("set", { requestBody: bodyOf("Item") }) }),
  );
  expect((await update(root, needing)).added).toEqual(["tools.set", "schemas.Item"]);
  expect(await update(root, needing, { tags: ["items"] })).toMatchObject({
    added: [],
    skipped: ["tools.add: you deleted it; to bring it back, give --operations add"],
  });
  expect((await update(root, needing, { operations: ["add"] })).added).toEqual(["tools.add"]);
});

test("a removed operation's tool stays if it was edited, has a comment or is called", async () => {
  const root = imported();
  replace(root, "Does add.", "Mine.");
  replace(root, "  stock:", "  # Slow.\n  stock:");
  write(root, { "manifest/mine.yaml": { tools: { wipe: { description: "Wipes.", call: { tool: "clear" } } } } });
  const before = manifestsIn(root);
  const result = await update(
    root,
    shop((document, get) => Object.assign(document, { paths: { "/items": { get } } })),
  );
  expect(pathsOf(result).sort()).toEqual(["schemas.Item", "tools.add", "tools.clear", "tools.stock"]);
  expect(manifestsIn(root)).toEqual(before);
});

test("comments, spellings, line ends and shared values survive", async () => {
  const root = imported();
  replace(
    root,
    "        sort: ${input.sort}",
    "        # About sort.\n        sort: ${input.sort} # Beside it.\n        v: 1.10\n        id: 0012345678901234567890",
  );
  replace(root, "description: Does add.", "description: &words Does add.");
  replace(root, "description: Does clear.", "description: *words");
  write(root, { [TOOLS]: `\uFEFF# Top.\n${read(root, TOOLS)}# End.\n`.replaceAll("\n", "\r\n") });
  const result = await update(
    root,
    shop(({ paths }, list) => {
      list.parameters.pop();
      paths["/items"].post.summary = "Theirs.";
    }),
  );
  expect([result.updated, result.conflicts]).toMatchObject([
    ["tools.list"],
    [
      { path: "tools.list.http.query.sort" },
      { path: "tools.add.description", reason: expect.stringContaining("anchor") },
    ],
  ]);
  const text = read(root, TOOLS);
  for (const kept of [
    "\uFEFF# Top.",
    "# About sort.",
    "# Beside it.",
    "# End.",
    "v: 1.10",
    "id: 0012345678901234567890",
    "*words",
  ])
    expect(text).toContain(kept);
  expect(text).not.toMatch(/[^\r]\n|input\.sort/);
});

test("a tool that the merge would break is held back, and tried again", async () => {
  const root = imported();
  const own = '      get: /items\n      headers: { X-Sort: "${input.sort}" }\n';
  replace(root, "      get: /items\n", own);
  const changed = shop(({ paths }, list) => {
    list.parameters.pop();
    paths["/stock"].get.summary = "Theirs.";
  });
  expect(await update(root, changed)).toMatchObject({
    updated: ["tools.stock"],
    conflicts: [{ path: "tools.list", reason: expect.stringContaining("names no input") }],
  });
  replace(root, own, "      get: /items\n");
  expect(await update(root, changed)).toMatchObject({ updated: ["tools.list"], conflicts: [] });
});

test("an argument that the author renamed is not required under its old name", async () => {
  const root = imported();
  replace(root, "sort: { type: string }", "order: { type: string }");
  replace(root, "input.sort", "input.order");
  const result = await update(
    root,
    shop((_, list) =>
      Object.assign(list, { parameters: [query("q", { required: true }), query("sort", { required: true })] }),
    ),
  );
  expect([pathsOf(result), declared(root).tools.list.input.required]).toEqual([
    ["tools.list.input.properties.sort"],
    ["q"],
  ]);
});

test("operations whose paths differ only in a query each keep their tool", async () => {
  const withBeta = (summary) =>
    shop(({ paths }) => Object.assign(paths, { "/stock?beta=true": { get: operation("beta", { summary }) } }));
  expect((await update(imported(withBeta("Old.")), withBeta("New."))).updated).toEqual(["tools.beta"]);
});

const SOURCES = "manifest/shop/sources.yaml";
const conflictsOf = ({ conflicts }) => conflicts.map(({ path, reason }) => `${path}: ${reason}`);
const set = (root, file, path, value) => edit(root, file, (document) => document.setIn(path.split("."), value));
const remove = (root, name) => edit(root, TOOLS, (document) => document.deleteIn(["tools", name]));

test.each([
  ["one operation's scheme", ({ paths }) => paths["/stock"].get, ["stock"]],
  ["every operation's scheme", (document) => document, ["list", "add", "stock", "clear"]],
])("a change of %s moves no tool away from the author's edits to a source", async (_, secured, names) => {
  const root = imported();
  replace(root, /(source: | {2})shop\b/g, "$1store");
  set(root, SOURCES, "sources.store.http.url", "https://sandbox.example.com");
  set(root, SOURCES, "sources.store.http.headers.X-Dry", "yes");
  const changed = shop((document) => {
    document.components.securitySchemes.jwt = { type: "http", scheme: "bearer" };
    secured(document).security = [{ jwt: [] }];
  });
  const [source] = (await update(root, changed)).added.map((id) => id.replace("sources.", ""));
  expect(declared(root).sources[source].http.url).toBe("https://sandbox.example.com");
  expect(conflictsOf(await update(root, changed))).toEqual(
    names.map((name) => expect.stringMatching(`^tools.${name}.http.source: .* store \\(http.headers.X-Dry\\)`)),
  );
  expect(declared(root).tools.stock.http.source).toBe("store");
  set(root, SOURCES, `sources.${source}.http.headers.X-Dry`, "yes");
  await update(root, changed);
  expect(declared(root).tools.stock.http.source).toBe(source);
});

test("a URL that was changed through its variable holds a tool back from another server", async () => {
  const root = imported();
  set(root, SOURCES, "env.SHOP_URL.default", "https://sandbox.example.com");
  const moved = shop((_, list) => Object.assign(list, { servers: [{ url: "https://eu.example.com" }] }));
  expect(conflictsOf(await update(root, moved))).toEqual([
    expect.stringMatching(/^tools.list.http.source: .* shop \(http.url\)/),
    expect.stringMatching(/^sources.*it is new.* shop \(http.url\)/),
  ]);
});

test("a wrapper that takes a tool's name is left alone, and own tools on a lost route are named", async () => {
  const root = imported();
  replace(root, "  list:", "  raw:");
  const get = (path) => ({ http: { source: "shop", get: path } });
  const tools = {
    list: { description: "Does list.", tags: ["items"], call: { tool: "raw" } },
    copy: get("/stock"),
    pinned: { steps: { a: get("/items/7") } },
    undocumented: get("/health"),
  };
  const withItem = (path) => (document) => Object.assign(document.paths, { [path]: { get: operation("item") } });
  await update(root, shop(withItem("/items/{id}")));
  write(root, { "manifest/mine.yaml": { tools } });
  const changed = shop((document, list) => {
    withLimit(document, list);
    withItem("/item/{id}")(document);
    document.paths["/v2/stock"] = document.paths["/stock"];
    delete document.paths["/stock"];
  });
  const result = await update(root, changed);
  expect([result.updated[0], pathsOf(result)]).toEqual(["tools.raw", ["tools.copy", "tools.pinned"]]);
  expect(declared(root).tools).toMatchObject({ ...tools, raw: { http: { query: { limit: "${input.limit}" } } } });
});

const swapIds = ({ paths }) => {
  paths["/v2/stock"] = { delete: paths["/stock"].delete };
  paths["/stock"].delete = operation("purge");
};
test.each([
  ["the route of an edited tool", (root) => set(root, TOOLS, "tools.clear.confirm", "Sure?"), swapIds, []],
  ["the route of a deleted tool", (root) => remove(root, "clear"), swapIds, []],
  [
    "the description of a tool that was moved under defaults",
    (root) => {
      const { clear } = declared(root).tools;
      remove(root, "clear");
      write(root, { "manifest/danger.yaml": { defaults: { scopes: ["admin"] }, tools: { clear } } });
    },
    ({ paths }) => {
      paths["/v2/stock"] = { delete: { ...paths["/stock"].delete, operationId: "purge" } };
      delete paths["/stock"].delete;
    },
    ["tools.clear"],
  ],
])("an operation with %s is added only when it is asked for", async (_, prepare, change, others) => {
  const root = imported();
  prepare(root);
  const result = await update(root, shop(change));
  expect([result.added, result.removed, pathsOf(result)]).toEqual([[], [], ["tools.purge", ...others]]);
  expect(result.conflicts[0].reason).toMatch(/clear had.*--operations purge$/);
  expect(await update(root, shop(change))).toMatchObject({ added: [], conflicts: [] });
  expect((await update(root, shop(change), { operations: ["purge"] })).added).toEqual(["tools.purge"]);
});

test("an argument that would not be sent is not added, and one that is no longer sent is named", async () => {
  const root = imported();
  set(root, TOOLS, "tools.list.input.properties.sort.default", "name");
  set(root, TOOLS, "tools.stock.http.query.owner", "acme");
  const changed = shop(({ paths }, list) => {
    list.parameters.pop();
    paths["/stock"].get.parameters = [query("owner", { required: true })];
  });
  expect(conflictsOf(await update(root, changed))).toEqual([
    expect.stringMatching(/^tools.list.input.properties.sort: .*has no effect/),
    expect.stringMatching(/^tools.stock.http.query.owner: /),
    expect.stringMatching(/^tools.stock.input.properties.owner: it was not added/),
  ]);
  expect(declared(root).tools.stock.input).toBeUndefined();
});

test("a tool whose input the author deleted takes a new parameter, and none of the old ones", async () => {
  const root = imported();
  edit(root, TOOLS, (document) => document.deleteIn(["tools", "list", "input"]));
  set(root, TOOLS, "tools.list.http.query", { q: "fixed" });
  expect(await update(root, shop(withLimit))).toMatchObject({ updated: ["tools.list"], conflicts: [] });
  const { input, http } = declared(root).tools.list;
  expect([Object.keys(input.properties), http.query]).toEqual([["limit"], { q: "fixed", limit: "${input.limit}" }]);
});

test("--url replaces the URL of an earlier one, and names a source that it does not reach", async () => {
  const root = imported(shop(), { url: "https://a.example.com" });
  expect((await update(root, shop(), { url: "https://b.example.com" })).conflicts).toEqual([]);
  await update(root, shop());
  expect(declared(root).env.SHOP_URL).toEqual({ default: "https://b.example.com" });
  set(root, SOURCES, "sources.shop.http.url", "https://mine.example.com");
  expect(pathsOf(await update(root, shop(), { url: "https://c.example.com" }))).toEqual(["sources.shop.http.url"]);
});

test("a comment stays with its list item, and that of something removed is labelled and reported", async () => {
  const sorted = (values, ...others) =>
    shop((_, list) => Object.assign(list, { parameters: [...others, query("sort", { schema: { enum: values } })] }));
  const root = imported(sorted(["a", "b", "c"], query("q")));
  replace(
    root,
    "enum: [ a, b, c ]",
    "enum:\n            # First.\n            - a\n            - b # Bee.\n            - c # Sea.",
  );
  replace(root, "        q: { type: string }", "        # Above.\n        q: { type: string } # Beside.");
  expect(pathsOf(await update(root, sorted(["new", "a", "b"])))).toEqual([
    "tools.list.input.properties.sort.enum",
    "tools.list.input.properties.q",
  ]);
  expect(read(root, TOOLS)).toContain(`
      properties:
        sort:
          enum:
            - new
            # First.
            - a
            - b # Bee.
            # About "c", which an update removed:
            # Sea.
        # About q, which an update removed:
        # Above.
        # Beside.
    http:`);
});

test("an update that fails changes nothing", async () => {
  const refused = async (files, document, message, options) => {
    const root = write(imported(), files);
    const before = filesIn(root);
    await expect(update(root, document, options)).rejects.toThrow(message);
    expect(filesIn(root)).toEqual(before);
  };
  const caller = { tools: { mine: { description: "Mine.", call: { tool: "list", arguments: { sort: "a" } } } } };
  await refused(
    { "manifest/mine.yaml": caller },
    shop((_, list) => list.parameters.pop()),
    /would break.*\n.*mine.yaml/,
  );
  await refused({ "handlers/manifest.gen.ts": "// Mine." }, shop(withLimit), "not written by codegen");
  await refused({ [BASE]: "<<<<<<<" }, shop(withLimit), "damaged");
  await refused({ "manifest/bad.yaml": "tools: 1" }, shop(withLimit), "bad.yaml");
  const other = { ...shop(), info: { title: "Other" }, paths: { "/x": { get: operation("x") } } };
  await refused({}, other, "No earlier import");
  await refused({}, other, "none of the operations", { into: "shop" });
  await refused({}, shop(), "No operation has the tag", { tags: ["nothing"] });
});

test("the filters of an import last, and an update can widen them", async () => {
  const root = imported(shop(), { operations: ["list"] });
  expect(await update(root, shop(withLimit))).toMatchObject({ added: [], updated: ["tools.list"] });
  expect((await update(root, shop(), { operations: ["stock"] })).added).toEqual(["tools.stock"]);
  expect(await update(root, shop())).toMatchObject({ added: [], removed: [] });
});

test("with no base, operations are added and differences are only reported", async () => {
  const root = imported();
  rmSync(join(root, BASE));
  replace(root, "  list:", "  find:");
  const before = declared(root);
  const changed = (more) =>
    shop((document, list) => {
      withLimit(document, list);
      document.paths["/stock"] = {
        get: operation("stock", more),
        put: operation("fill", { requestBody: bodyOf("Item") }),
      };
    });
  const result = await update(root, changed());
  expect(result).toMatchObject({ hasBase: false, added: ["tools.fill"], updated: [], removed: [] });
  expect(pathsOf(result)).toEqual(["tools.find.input.properties.limit", "tools.find.http.query.limit", "tools.clear"]);
  expect(declared(root)).toEqual({ ...before, tools: { ...before.tools, fill: expect.anything() } });
  expect(await update(root, changed({ summary: "Theirs." }))).toMatchObject({
    hasBase: true,
    updated: ["tools.stock"],
  });
});

for (const file of [
  "petstore-3.0.yaml",
  "museum-3.1.yaml",
  "netlify-2.0.yaml",
  "discord-3.1.json",
  "openai-3.1.yaml",
]) {
  corpusTest(
    `edits to ${file} and to its tools both arrive`,
    async () => {
      const document = readOpenApi(readFileSync(corpusPath("openapi", file), "utf8"), file);
      const operations = Object.values(document.paths).flatMap((item) => item.get ?? []);
      const [late] = Object.entries(document.paths).slice(-1);
      delete document.paths[late[0]];
      const root = imported(document);
      document.paths[late[0]] = late[1];
      for (const each of operations)
        each.parameters = [...(each.parameters ?? []), query("added_later", { required: true })];

      const mine = (text) => text.replaceAll(/^ {4}http:\s+(\{ )?source:/gm, "    # Mine.\n    timeout: 7s\n$&");
      const expected = imported(document);
      const old = Object.keys(declared(root).tools);
      for (const [name, text] of manifestsIn(root)) write(root, { [name]: mine(text) });
      // This late operation differs from an edited one only in its query, so it has to be asked for.
      const options = file.startsWith("openai") ? { operations: ["beta_getinputtokencounts"] } : {};
      expect((await update(root, document, options)).conflicts).toEqual([]);
      const wanted = declared(expected);
      for (const name of old) wanted.tools[name].timeout = "7s";
      expect(declared(root)).toEqual(wanted);
      expect(
        manifestsIn(root)
          .join()
          .match(/# Mine\./g),
      ).toHaveLength(old.length);
    },
    240_000,
  );
}

test.each([1, 2, 3, 4, 5, 6])(
  "seed %i: each value ends as the author's if they changed it, else as the document's",
  async (seed) => {
    let state = seed * 7919;
    const roll = (sides) => {
      state = (state * 48271) % 2147483647;
      return state % sides;
    };
    const theirs = new Map(Array.from({ length: 8 }, (_, id) => [id, { summary: `Tool ${id}.`, parameters: ["a"] }]));
    const documentOf = () => ({
      ...shop(),
      paths: Object.fromEntries(
        [...theirs].map(([id, { summary, parameters }]) => [
          `/p${id}`,
          {
            get: operation(`op${id}`, {
              summary,
              parameters: parameters.map((name) => query(name, { required: true })),
            }),
          },
        ]),
      ),
    });
    const root = imported(documentOf());
    const ours = new Map([...theirs.keys()].map((id) => [id, { name: `op${id}`, file: TOOLS }]));
    const comments = new Map();

    for (let round = 0; round < 3; round++) {
      const conflicts = [];
      for (const [id, upstream] of [...theirs]) {
        const tool = ours.get(id);
        const path = ["tools", tool?.name];
        const move = tool ? roll(7) : -1;
        const words = `Mine ${round} ${id}.`;
        if (move === 0) {
          edit(root, tool.file, (document) => document.setIn([...path, "description"], words));
          tool.description = words;
        } else if (move === 1) {
          edit(root, tool.file, (document) =>
            Object.assign(document.getIn([...path, "http"]), { commentBefore: words }),
          );
          comments.set(id, words);
          tool.isEdited = true;
        } else if (move === 2) {
          replace(root, `  ${tool.name}:`, `  ${tool.name}_r:`);
          Object.assign(tool, { name: `${tool.name}_r`, isRenamed: true });
        } else if (move === 3 && !tool.isEdited) {
          const file = `manifest/moved-${round}-${id}.yaml`;
          write(root, { [file]: { tools: { [tool.name]: parse(read(root, tool.file)).tools[tool.name] } } });
          edit(root, tool.file, (document) => document.deleteIn(path));
          tool.file = file;
        } else if (move === 4 && !tool.isEdited) {
          edit(root, tool.file, (document) => document.deleteIn(path));
          ours.delete(id);
        }
        const change = roll(6);
        if (change === 0) upstream.summary = `Theirs ${round} ${id}.`;
        if (change === 0 && ours.get(id)?.description) conflicts.push(`tools.${tool.name}.description`);
        if (change === 1) upstream.parameters.push(`n${round}`);
        if (change === 2 && upstream.parameters.length > 1) upstream.parameters.shift();
        if (change === 3 && id > 0) {
          theirs.delete(id);
          if (ours.has(id) && (tool.isEdited || tool.isRenamed || tool.description))
            conflicts.push(`tools.${tool.name}`);
          else ours.delete(id);
        }
        if (ours.has(id)) tool.last = structuredClone(upstream);
      }
      const id = 10 + round;
      theirs.set(id, { summary: `Tool ${id}.`, parameters: ["a"] });

      expect(pathsOf(await update(root, documentOf())).sort()).toEqual(conflicts.sort());
      const [file] = manifestsIn(root).find(([, text]) => text.includes(`op${id}:`));
      ours.set(id, { name: `op${id}`, file, last: structuredClone(theirs.get(id)) });
      const { tools } = declared(root);
      expect(Object.keys(tools).sort()).toEqual([...ours.values()].map(({ name }) => name).sort());
      for (const { name, file: home, description, last } of ours.values()) {
        const { input, http, ...tool } = parse(read(root, home)).tools[name];
        expect([tool.description, input.required, Object.keys(http.query)]).toEqual([
          description ?? last.summary,
          last.parameters,
          last.parameters,
        ]);
      }
      for (const [owner, words] of comments) expect(read(root, ours.get(owner).file)).toContain(words);
    }
    expect((await update(root, documentOf())).written).toEqual([]);
  },
);

test("a stored import keeps its arguments and the author's edits, and takes a better media type", async () => {
  const [root, file] = [project(), "manifest/forge/issues.yaml"];
  cpSync(join(CHECKOUT, "test/format-1/imported"), root, { recursive: true });
  replace(root, "query_Day: { type: string }", "query_Day: { type: string, format: date } # before");
  replace(root, "title: { type: string }", "title: { type: string, maxLength: 80 }");
  replace(root, "description: Changes an issue.", "description: Mine.\n    confirm: Sure?");
  const expected = read(root, file)
    .replace("json-patch", "merge-patch")
    .replace("${input.query_Day_2}\n", "$&    cursor: true\n");
  for (const updated of [["sources.forge", "tools.list_issues", "tools.edit_issue"], []]) {
    const result = await update(root, JSON.parse(read(root, "api.json")));
    expect(result).toMatchObject({ hasBase: true, updated, added: [], removed: [], conflicts: [] });
    expect(read(root, file)).toBe(expected);
    expect(JSON.parse(read(root, declared(root).sources.forge.http.openapi)).paths).toEqual(
      JSON.parse(read(root, "api.json")).paths,
    );
  }
  edit(root, file, (document) => document.deleteIn(["tools", "list_issues"]));
  await update(root, JSON.parse(read(root, "api.json")), { operations: ["listIssues"] });
  expect(Object.keys(declared(root).tools.list_issues.input.properties)).toEqual(["Day", "Day_lt", "Day_gt"]);
});

test("the document's copy has no credential, is refreshed, and never replaces the author's file", async () => {
  const servers = [{ url: "https://shop.example.com" }, { url: "https://bob:hunter2@old.example.com/v1?key=hunter3" }];
  const own = JSON.stringify({ ...shop(), servers });
  const root = project({ "openapi/shop.json": own });
  expect((await toolsheet(root, ["import", "openapi", "openapi/shop.json"])).status).toBe(0);
  const copy = () => JSON.parse(read(root, "openapi/shop-2.json"));
  expect(copy().servers).toEqual([servers[0], { url: "https://old.example.com/v1" }]);

  // As 0.1.0 left it.
  rmSync(join(root, BASE));
  edit(root, "manifest/shop/sources.yaml", (document) => document.deleteIn(["sources", "shop", "http", "openapi"]));
  expect(await update(root, shop())).toMatchObject({ updated: ["sources.shop"], conflicts: [] });
  await update(root, shop(withLimit));
  expect([declared(root).sources.shop.http.openapi, copy().paths, read(root, "openapi/shop.json")]).toEqual([
    "openapi/shop-2.json",
    shop(withLimit).paths,
    own,
  ]);
});

test("a new parameter does not take the name of an argument that is there", async () => {
  const schema = { type: "object", properties: { name: { type: "string" } } };
  const withBody = (parameters) =>
    shop(({ paths }) =>
      Object.assign(paths["/items"].post, { parameters, requestBody: { content: { "application/json": { schema } } } }),
    );
  const root = imported(withBody([]));
  await update(root, withBody([query("name")]));
  expect(declared(root).tools.add.http).toMatchObject({
    query: { name: "${input.query_name}" },
    body: { name: "${input.name}" },
  });
});

/** The lines of `text` that `other` lacks. */
function linesOnlyIn(text, other) {
  const left = other.split("\n");
  return text.split("\n").filter((line) => !left.includes(line) || !left.splice(left.indexOf(line), 1));
}

test.each([
  ["its own", undefined],
  ["a narrow", { lineWidth: 40, flowCollectionPadding: false }],
  ["a wide", { lineWidth: 0, indent: 4, indentSeq: false }],
])("an update changes only the lines of what changed, in %s layout", async (_name, layout) => {
  const wordy = (change) =>
    shop((document, list) => {
      document.paths["/stock"].get.description = `${"Counts what is in stock. ".repeat(12)}\n\n- Slowly.\n  - Very.`;
      list.parameters[1].schema.enum = Array.from({ length: 12 }, (_, n) => `column ${n}`);
      change?.(list);
    });
  const root = imported(wordy());
  if (layout) write(root, { [TOOLS]: parseDocument(read(root, TOOLS)).toString(layout) });
  replace(root, "description: Does add.", "description:   Does add.    # aligned");
  replace(root, / +clear:/g, "\n\n#Careful\n$&");
  replace(root, "- column 3", "- 'column 3'");
  const before = read(root, TOOLS);
  await update(
    root,
    wordy((list) => {
      list.summary = "Lists.";
      list.parameters[1].schema.enum.push("last");
      list.parameters.push(query("limit"));
    }),
  );
  const changes = [linesOnlyIn(before, read(root, TOOLS)), linesOnlyIn(read(root, TOOLS), before)];
  expect(changes.map((lines) => lines.map((line) => line.trim()))).toEqual([
    ["description: Does list."],
    ["description: Lists.", "- last", "limit: { type: string }", "limit: ${input.limit}"],
  ]);
});
