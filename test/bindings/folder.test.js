import { cpSync, linkSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { connectForTest, connectHttp, ERAS, httpForTest, LEGACY, textOf, Wire } from "../support/clients.js";
import { CHECKOUT, diagnosticsOf, project, toolsheet, tsc, write } from "../support/project.js";

const docs = (more) => ({ resources: { docs: { uri: "docs://", folder: "docs/", ...more } } });
const PNG = Buffer.from("89504e470d0a1a0a00ff", "hex");
const urisOf = async (client) => (await client.listResources()).resources.map(({ uri }) => uri);
const read = async (client, uri) => (await client.readResource({ uri })).contents[0];

/** A folder with two files to serve, and every way to something that must not be served. */
function guarded() {
  const root = project({
    "manifest/a.yaml": docs(),
    ".env": "KEY=private",
    "outside.md": "private",
    "docs-old/a.md": "private",
    "docs/v2/open.md": "open",
    "docs/.draft.md": "private",
    "docs/.git/config": "private",
    "docs/v2/.notes/a.md": "private",
  });
  const links = {
    "alias.md": "v2/open.md",
    latest: "v2",
    "v2/up": "..",
    "out.md": "../outside.md",
    old: "../docs-old",
    "draft.md": ".draft.md",
    git: ".git",
    ".shown.md": "v2/open.md",
    "env.txt": "../.env",
    "broken.md": "none.md",
    loop: "loop",
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(root, "docs", path));
  linkSync(join(root, ".env"), join(root, "docs/settings.txt"));
  return root;
}
const OPEN = ["docs://alias.md", "docs://latest/open.md", "docs://v2/open.md"];

describe.each(ERAS)("a folder, with the official client of %s", (era) => {
  test("every listed name reads back, with its type and size", async () => {
    const names = ["a b.md", "100%.md", "%2e%41.md", "c#.md", "why?.md", "a+b&c,d.md", "é/ü 日本.md", "e\u0301.md"];
    const files = Object.fromEntries(names.map((name) => [`docs/${name}`, `in ${name}`]));
    const others = {
      "docs/i.png": PNG,
      "docs/s.ts": "let a;",
      "docs/d.json": "{}",
      "docs/LICENSE": "",
      "docs/raw": PNG,
    };
    const root = project({ "manifest/a.yaml": docs(), ...files, ...others });
    const overHttp = await connectHttp(era, (await httpForTest(root)).url);
    for (const client of [await connectForTest(era, root), overHttp]) {
      const { resources } = await client.listResources();
      const listed = (name) => resources.find((item) => item.name === name);
      expect(resources).toHaveLength(names.length + 5);
      for (const name of names) {
        const { uri, size, mimeType } = listed(name);
        expect(await read(client, uri)).toEqual({ uri, mimeType: "text/markdown", text: `in ${name}` });
        expect([size, mimeType]).toEqual([Buffer.byteLength(`in ${name}`), "text/markdown"]);
      }
      const typesOf = async (name) => [listed(name).mimeType, (await read(client, listed(name).uri)).mimeType];
      expect(await Promise.all(["i.png", "d.json", "s.ts", "LICENSE", "raw"].map(typesOf))).toEqual([
        ["image/png", "image/png"],
        ["application/json", "application/json"],
        [undefined, "text/plain"],
        [undefined, "text/plain"],
        [undefined, "application/octet-stream"],
      ]);
      expect((await read(client, "docs://i.png")).blob).toBe(PNG.toString("base64"));
      expect((await client.listResourceTemplates()).resourceTemplates[0].uriTemplate).toBe("docs://{+path}");
    }
  });

  test("what is hidden or outside is neither listed nor served, and looks absent", async () => {
    const root = guarded();
    const client = await connectForTest(era, root);
    expect(await urisOf(client)).toEqual(OPEN);
    for (const uri of OPEN) expect((await read(client, uri)).text).toBe("open");
    const paths = `.draft.md %2Edraft.md %2egit/config v2/.notes/a.md v2%2F%2Enotes%2Fa.md ../outside.md %2e%2e/outside.md
      v2/../../outside.md ..%5Coutside.md ../.env out.md old/a.md draft.md git/config .shown.md env.txt settings.txt
      v2/up/.draft.md broken.md loop v2 v2/ v2/open.md%00 none.md ${root}/outside.md ${"a".repeat(5000)}`;
    for (const path of paths.split(/\s+/))
      await expect(read(client, `docs://${path}`), path).rejects.toThrow("Resource not found");
  });

  test("the list follows the disk, and a file over the limit says so", async () => {
    const manifest = docs({ uri: "site://guide", limits: { response: "1KiB" } });
    const root = project({ "manifest/a.yaml": manifest, "docs/a.md": "a" });
    const client = await connectForTest(era, root);
    expect(await urisOf(client)).toEqual(["site://guide/a.md"]);
    write(root, { "docs/big.md": "b".repeat(2000) });
    rmSync(join(root, "docs/a.md"));
    expect(await urisOf(client)).toEqual(["site://guide/big.md"]);
    await expect(read(client, "site://guide/big.md")).rejects.toThrow("has 2000 bytes, over the most");
  });

  test("template: true fills in a file once, whatever its line ends", async () => {
    const entry = { input: { required: ["a"], properties: { a: {} } }, file: "p.md", template: true };
    const root = project({
      "manifest/a.yaml": {
        env: { TEAM: { default: "desk" } },
        prompts: { p: entry },
        tools: { t: { input: entry.input, steps: { one: { text: "1" }, two: { file: "s.md", template: true } } } },
        resources: { r: { ...entry, uri: "r://{a}" } },
      },
      "p.md": "\ufeffFor ${env.TEAM}:\r\n${input.a} $${kept}",
      "s.md": "${input.a} after ${steps.one}",
    });
    expect(await diagnosticsOf(root)).toEqual([]);
    const client = await connectForTest(era, root);
    const { messages } = await client.getPrompt({ name: "p", arguments: { a: "${env.TEAM}" } });
    expect(messages[0].content.text).toBe("For desk:\r\n${env.TEAM} ${kept}");
    expect(await read(client, "r://x")).toMatchObject({ mimeType: "text/markdown", text: "For desk:\r\nx ${kept}" });
    expect(textOf(await client.callTool({ name: "t", arguments: { a: "x" } }))).toContain('"x after 1"');
  });
});

test("a list far over limits.response comes in pages, from one reading of the folder", async () => {
  const names = Array.from({ length: 2500 }, (_, index) => `${index % 7}/${index}.md`);
  const root = project({
    "manifest/a.yaml": { server: { limits: { response: "64KiB" } }, ...docs({ middleware: ["count.js"] }) },
    "count.js": 'export default (call, next) => (console.error("ran " + call.kind), next(call));',
    ...Object.fromEntries(names.map((name) => [`docs/${name}`, ""])),
  });
  const wire = await Wire.open(LEGACY, root);
  const pages = [];
  do {
    pages.push((await wire.request("resources/list", { cursor: pages.at(-1)?.nextCursor })).result);
    // A change between two pages must not shift the later ones.
    write(root, { [`docs/0/0-${pages.length}.md`]: "" });
  } while (pages.at(-1).nextCursor);
  expect(pages.length).toBeGreaterThan(3);
  expect(pages.flatMap(({ resources }) => resources.map(({ name }) => name))).toEqual(names.sort());
  await expect.poll(() => wire.stderr.match(/ran list/g)).toHaveLength(1);
  expect((await wire.request("resources/list")).result.resources[0].name).toBe("0/0-1.md");
});

test("one caller's later pages are never another's", async () => {
  const root = project({
    "manifest/a.yaml": {
      env: { A: { secret: true }, B: { secret: true } },
      auth: { keys: { a: { key: "${env.A}", scopes: ["docs"] }, b: { key: "${env.B}" } } },
      ...docs({ scopes: ["docs"] }),
    },
    ...Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [`docs/${index}.md`, ""])),
  });
  const env = { A: "the-key-of-caller-a", B: "the-key-of-caller-b" };
  const { url } = await httpForTest(root, { env });
  const as = (key) => connectHttp(LEGACY, url, { headers: { authorization: `Bearer ${key}` } });
  const [a, b] = [await as(env.A), await as(env.B)];
  const { nextCursor: cursor } = await a.listResources();
  expect((await b.listResources({ cursor })).resources).toEqual([]);
  expect((await a.listResources({ cursor })).resources).toHaveLength(1);
});

test("a subscriber is told of a change to a served file, and of no other", async () => {
  const root = guarded();
  const wire = await Wire.open(LEGACY, root);
  for (const path of ["out.md", "draft.md", ".draft.md", "v2/open.md"])
    await wire.request("resources/subscribe", { uri: `docs://${path}` });
  const told = () => wire.sent("notifications/resources/updated").map(({ params }) => params.uri);
  for (const round of [1, 2]) {
    write(root, { "outside.md": `${round}`, "docs/.draft.md": `${round}`, "docs/v2/open.md": `${round}` });
    await expect.poll(() => told().length).toBeGreaterThanOrEqual(round);
  }
  expect(new Set(told())).toEqual(new Set(["docs://v2/open.md"]));
});

test("a folder can come from a variable, and the root as a folder keeps its .env", async () => {
  const manifest = { env: { DOCS: {} }, ...docs({ folder: "${env.DOCS}" }) };
  const client = await connectForTest(LEGACY, project({ "manifest/a.yaml": manifest, ".env": "DOCS=." }));
  expect(await urisOf(client)).toEqual(["docs://manifest/a.yaml"]);
  await expect(read(client, "docs://.env")).rejects.toThrow("not found");
  const found = await diagnosticsOf(project({ "manifest/a.yaml": manifest, ".env": "DOCS=none" }), "--live");
  expect(found).toMatchObject([{ code: "would-fail", message: expect.stringContaining("there is no folder none") }]);
});

const prompt = (more) => ({ prompts: { p: { input: { properties: { a: { default: "x" }, b: {} } }, ...more } } });

test.each([
  [docs({ folder: "none/" }), "missing-file", "none/ does not exist"],
  [docs({ folder: "~/docs" }), "missing-file", "are not expanded"],
  [docs({ folder: undefined, file: "docs/" }), "bad-value", "docs/ is a folder"],
  [{ skills: ["a", "b"] }, "bad-value", "Give only one"],
  [docs({ folder: "a.md" }), "bad-value", "a.md is not a folder"],
  [docs({ folder: "docs/${input.path}" }), "bad-template", "only to the environment"],
  [docs({ uri: "docs://{name}" }), "bad-uri", "is a prefix"],
  [prompt({ file: "a.md" }), "unfilled-file", "Add `template: true`"],
  [prompt({ file: "docs/${input.a}", template: true }), "bad-template", "needs a fixed path"],
  [prompt({ file: "docs/typo.md", template: true }), "bad-template", "docs/typo.md:2: ${input.c} names no input"],
  [prompt({ file: "docs/optional.md", template: true }), "optional-reference", "${input.b}"],
  [prompt({ file: "docs/i.png", template: true }), "unreadable", "UTF-8"],
  [prompt({ file: "none.md", template: true }), "missing-file", "none.md"],
  [prompt({ text: "a", template: true }), "unknown-key", "goes only with file"],
  [prompt({ file: "docs/optional.md", input: {}, template: "Hello" }), "bad-value", "under `text:`"],
])("check finds the fault in %j", async (manifest, code, words) => {
  const files = { "docs/typo.md": "Hi\r\n${input.c}", "docs/optional.md": "a ${input.b}", "docs/i.png": PNG };
  const found = await diagnosticsOf(project({ "manifest/a.yaml": manifest, "a.md": "${input.a}", ...files }));
  expect(found.map((item) => [item.code, `${item.message} ${item.hint}`])).toEqual([
    [code, expect.stringContaining(words)],
  ]);
});

test("an edit to a template alone is checked again, and --watch serves it", async () => {
  const root = project({ "manifest/a.yaml": prompt({ file: "p.md", template: true }), "p.md": "One ${input.a}" });
  const wire = await Wire.open(LEGACY, root, { args: ["--watch"] });
  const text = async () => (await wire.request("prompts/get", { name: "p" })).result.messages[0].content.text;
  write(root, { "p.md": "Two ${input.c}" });
  await expect.poll(() => wire.stderr).toContain("${input.c} names no input");
  expect(await text()).toBe("One x");
  write(root, { "p.md": "Three ${input.a}" });
  await expect.poll(text).toBe("Three x");
});

test("a bundle carries what is served, and no more", async () => {
  const root = guarded();
  write(root, { "manifest/b.yaml": prompt({ file: "p.md", template: true }), "p.md": "Hi ${input.a}" });
  const out = join(project(), "out");
  expect(await toolsheet(root, ["bundle", "--out", out])).toMatchObject({ status: 0 });
  rmSync(root, { recursive: true });
  const wire = await Wire.open(LEGACY, out, { command: [process.execPath, join(out, basename(root), "server.js")] });
  expect((await wire.request("resources/list")).result.resources.map(({ uri }) => uri)).toEqual(OPEN);
  expect((await wire.request("prompts/get", { name: "p" })).result.messages[0].content.text).toBe("Hi x");
});

test("the fixture of folders checks, compiles and passes its own tests", async () => {
  const root = project();
  cpSync(join(CHECKOUT, "test/format-1/folders"), root, { recursive: true });
  const handler = `import type { Resources } from "./manifest.gen.js";
    export const path: Resources["docs"]["input"]["path"] = "a.md";
    export const name: keyof Resources = "skill://refunds/SKILL.md";`;
  write(root, { "handlers/types.ts": handler });
  await toolsheet(root, ["codegen"]);
  expect([(await tsc(root)).stdout, await diagnosticsOf(root)]).toEqual(["", []]);
  expect((await toolsheet(root, ["test"])).stdout).toContain("3 passed, 0 failed");
});
