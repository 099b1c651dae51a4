import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LEGACY, Wire } from "../support/clients.js";
import { CHECKOUT, diagnosticsOf, project, toolsheet, write } from "../support/project.js";

const manifest = (view = "views/map.html") => ({
  "manifest/a.yaml": { tools: { map: { text: "a", view }, list: { text: "[]", view: "table" } } },
});
const dot = (colour) => `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"><path fill="${colour}"/></svg>`;
const FILES = {
  ...manifest(),
  "views/map.html": '<img src="dot.svg"><script type="module" src="./map.ts"></script>',
  "views/map.ts": 'import { word } from "../lib/word.js"; document.title = word;',
  "views/dot.svg": dot("red"),
  "lib/word.ts": 'export const word: string = "first";',
};

async function read(wire, name = "map") {
  const { result, error } = await wire.request("resources/read", { uri: `ui://toolsheet/${name}` });
  return result?.contents[0].text ?? error.message;
}

test.each([
  ["a missing page", { ...manifest("views/mop.html") }, { code: "missing-file", file: "manifest/a.yaml" }],
  ["a missing script", { "views/map.html": '\n<script src="no.ts"></script>' }, { file: "views/map.html", line: 2 }],
  ["a missing image", { "views/map.html": '<img src="no.png">' }, { message: "views/no.png does not exist" }],
  ["a missing package", { "views/map.ts": 'import "nothing";' }, { message: 'Could not resolve "nothing"' }],
  ["a syntax error in an import", { "lib/word.ts": "\n\nexport const = 1;" }, { file: "lib/word.ts", line: 3 }],
  [
    "a syntax error in the page's own script",
    { "views/map.html": '<p>\n<script type="module">\nconst = 1</script>' },
    { file: "views/map.html", line: 3 },
  ],
  [
    "a page in another encoding",
    { "views/map.html": Buffer.from("é", "latin1") },
    { message: expect.stringContaining("UTF-8") },
  ],
  [
    "an origin that is not declared",
    {
      ...manifest({ html: "views/map.html", origins: { resource: ["https://*.a.invalid"] } }),
      "views/map.html":
        '<img src="https://x.a.invalid/1.png"><style>p { background: url(https://b.invalid/1.png) }</style>',
    },
    { severity: "warning", message: "a host will block https://b.invalid" },
  ],
  [
    "a module that two scripts import",
    { "views/map.html": `${FILES["views/map.html"]}\n<script type="module">import "../lib/word.js"</script>` },
    { severity: "warning", line: 2, message: expect.stringContaining("its own copy of lib/word.ts") },
  ],
  [
    "a path from import.meta.url",
    { "views/map.ts": 'document.title = new URL("./dot.svg", import.meta.url).href;' },
    { severity: "warning", message: expect.stringContaining("import.meta.url") },
  ],
  [
    "a page that no response could hold",
    { "manifest/b.yaml": { server: { limits: { response: 100 } } } },
    { message: expect.stringContaining("over limits.response") },
  ],
])("check finds %s", async (_, files, wanted) => {
  expect(await diagnosticsOf(project({ ...FILES, ...files }))).toMatchObject([{ code: "bad-view", ...wanted }]);
});

test("a page is not built at the start, so a broken one fails only its own read, until it is mended", async () => {
  const root = project({ ...FILES, "lib/word.ts": "export const = 1;" });
  const wire = await Wire.open(LEGACY, root);
  expect([(await wire.call("map")).content[0].text, wire.stderr]).toEqual(["a", ""]);
  expect(await read(wire)).toContain("The cause is in the server's log.");
  await expect.poll(() => wire.stderr).toContain("lib/word.ts:1:14");
  write(root, FILES);
  expect(await read(wire)).toContain('"first"');
});

test("--watch reloads a page for an edit to any of its files, and keeps the last one that built", async () => {
  const root = project(FILES);
  const wire = await Wire.open(LEGACY, root, { args: ["--watch"] });
  const until = (text) => expect.poll(() => read(wire)).toContain(text);
  await until('"first"');
  write(root, { "lib/word.ts": 'export const word = "second";' });
  await until('"second"');
  write(root, { "views/dot.svg": dot("blue") });
  await until(Buffer.from(dot("blue")).toString("base64"));
  write(root, { "views/map.html": '<p>third</p><img src="new.svg">' });
  await expect.poll(() => wire.stderr).toContain("views/new.svg does not exist");
  expect(await read(wire)).toContain('"second"');
  write(root, { "views/new.svg": dot("green") });
  await until("<p>third</p>");
  expect(wire.sent("notifications/resources/list_changed").length).toBeGreaterThan(2);
});

test("a bundle serves both kinds of page with no compiler, once its project is gone", { timeout: 90_000 }, async () => {
  const root = project({
    ...FILES,
    "views/map.ts": 'import { version } from "react"; document.title = "v" + version;',
    // With a record, the built-in page needs the code that works out types.
    "manifest/types.gen.json": '{ "format": 1, "sources": {} }',
  });
  symlinkSync(join(CHECKOUT, "node_modules"), join(root, "node_modules"), "junction");
  const served = await Wire.open(LEGACY, root);
  const pages = [await read(served), await read(served, "list")];
  const { entry, folder } = JSON.parse((await toolsheet(root, ["bundle", "--json", "--out", project()])).stdout);
  rmSync(root, { recursive: true });
  expect(readdirSync(folder, { recursive: true }).filter((path) => /esbuild|parse5|react/.test(path))).toEqual([]);
  const wire = await Wire.open(LEGACY, root, { command: [process.execPath, entry] });
  expect([await read(wire), await read(wire, "list")]).toEqual(pages);
  expect(pages).toEqual([expect.stringContaining("document.title="), expect.stringContaining('"name":"list"')]);
});
