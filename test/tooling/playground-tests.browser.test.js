import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { browserTest, PIXEL, startDev, visit } from "../support/playground.js";
import { project, toolsheet, write } from "../support/project.js";

const text = (words) => ({ type: "text", text: words });
const image = (data, mimeType = "image/png") => ({ type: "image", mimeType, data });
const blocks = (...content) => ({ content });
const says = (role) => ({ messages: [{ role, content: text("hi") }] });
const file = (members) => ({ contents: [{ uri: "file://a", ...members }] });

/** For each entry, what its handler gives and then what wrong handlers give. `{ throws }` is thrown. */
const CASES = {
  tools: {
    value: [
      { a: 1, b: [1, 2] },
      { a: 1, b: [1, 2], c: 3 },
      { a: 1, b: [1, 2, 3] },
    ],
    words: ["paid", "unpaid", "paid twice"],
    alone: ["paid", '"paid"', blocks(text("paid"), image(PIXEL))],
    price: ["19.9", "19.90", "1.99e1"],
    quoted: ['"a"', "a", '"b"'],
    digits: ['{"id":12345678901234567891}', '{"id":12345678901234567892}', '{"id":"12345678901234567891"}'],
    huge: [{ n: 2 ** 64 }, { n: 2 ** 65 }, { n: String(2 ** 64) }],
    nothing: [blocks(), "", blocks(image(PIXEL))],
    image: [blocks(image(PIXEL)), blocks(image("AAAA")), blocks(image(PIXEL, "image/gif"))],
    several: [blocks(text("a"), text("b")), "a\nb", blocks(text("a"), text("b"), image(PIXEL))],
    structured: [
      { ...blocks(text("one")), structuredContent: { n: 1 } },
      { ...blocks(text("two")), structuredContent: { n: 1 } },
      { ...blocks(text("one")), structuredContent: { n: 2 } },
    ],
    thrown: [{ throws: "No stock\nof A" }, { throws: "No stock\nof A or B" }, "No stock\nof A"],
    flagged: [
      { ...blocks(text("no"), image(PIXEL)), isError: true },
      blocks(text("no"), image(PIXEL)),
      { ...blocks(text("no")), isError: true },
    ],
  },
  resources: {
    page: [
      file({ text: "a", mimeType: "text/html" }),
      file({ text: "a", mimeType: "text/plain" }),
      file({ text: "ab" }),
    ],
    bytes: [file({ blob: PIXEL }), file({ blob: "AAAA" }), { throws: "gone" }],
  },
  prompts: {
    talk: [says("user"), says("assistant"), { messages: [...says("user").messages, ...says("user").messages] }],
  },
};
const ENTRIES = Object.entries(CASES).flatMap(([section, cases]) =>
  Object.entries(cases).map(([name, values]) => ({ section, name, values })),
);

const handlers = (version) =>
  ENTRIES.map(({ name, values }) => {
    const { throws } = values[version];
    const body = throws ? `throw new Error(${JSON.stringify(throws)})` : `return ${JSON.stringify(values[version])}`;
    return `export function ${name}() { ${body}; }\n`;
  }).join("");

const WRITTEN = `\ufeff# The shop.
tools:
    order:   # takes an order
        description: "Order."
        tests:
            works with id 7: { input: { id: 7 }, expect: "7" }  # by hand
        input: { properties: { id: { type: number }, note: { type: string } } }
        handler: echo.js

# The end.
`.replaceAll("\n", "\r\n");

let starting;
function start() {
  const cases = {};
  for (const { section, name } of ENTRIES) {
    const uri = section === "resources" ? `case://${name}` : undefined;
    cases[section] = { ...cases[section], [name]: { description: "A case.", uri, handler: `cases.js#${name}` } };
  }
  const root = project({
    "manifest/cases.yaml": { env: { KEY: { secret: true, optional: true } }, ...cases },
    "manifest/order.yaml": WRITTEN,
    "cases.js": handlers(0),
    "echo.js": "export default (input) => input;",
  });
  const outside = project({ "linked.yaml": { tools: { linked: { description: "Linked.", text: "hi" } } } });
  symlinkSync(join(outside, "linked.yaml"), join(root, "manifest/linked.yaml"));
  return startDev(root, { KEY: "hunter2: #hunter2" });
}

async function open(name) {
  starting ??= start();
  const server = await starting;
  const read = (path) => readFileSync(join(server.root, path), "utf8");
  return { ...(await visit(`${server.url}#tool/${name}`)), server, read };
}

/** The report of `toolsheet test` on a project of these files. */
async function report(files) {
  const { stdout, stderr } = await toolsheet(project(files), ["test", "--json"]);
  expect(stdout, stderr).toContain('"results"');
  return JSON.parse(stdout);
}
const withEcho = (manifest) => ({ "manifest/a.yaml": manifest, "echo.js": "export default (input) => input;" });

browserTest("a copied test pastes among an entry's tests, and loads with a very long number", async () => {
  const { field, send, copy } = await open("order");
  await field("id").fill("18446744073709552000");
  await send();
  const { text, paste } = await copy();
  expect(text).toMatch(/^ {12}works with id/);
  expect(await report(withEcho(paste(WRITTEN)))).toMatchObject({ passed: 2, failed: 0 });
});

browserTest("saved tests pass their handlers, and fail each wrong one", async () => {
  const { choose, send, save, read, faults } = await open("value");
  for (const { name } of ENTRIES) {
    await choose(name);
    await send();
    expect(await save()).toMatch(/^Saved in manifest\/cases.yaml/);
  }
  const manifest = read("manifest/cases.yaml");
  expect(manifest).not.toContain(PIXEL);
  const reports = [0, 1, 2].map((version) => report({ "manifest/a.yaml": manifest, "cases.js": handlers(version) }));
  const passing = (await Promise.all(reports)).map(({ results }) =>
    results.filter(({ problems }) => problems.length === 0).map(({ entry }) => entry),
  );
  expect(passing).toEqual([ENTRIES.map(({ name }) => name), [], []]);
  expect(faults).toEqual([]);
});

browserTest("saving keeps the file as it is, an edit since the call, and a test of the same name", async () => {
  const { page, field, send, save, press, server, read } = await open("order");
  await field("id").fill("7");
  await send();
  const edited = WRITTEN.replace("# The shop.", "# The shop,\r\n# edited since the call.");
  write(server.root, { "manifest/order.yaml": edited });
  expect(await save()).toMatch(/^Saved in manifest\/order.yaml as "works with id 7 \(2\)"\./);
  const added = ["works with id 7 (2):", "    input:", "        id: 7", "    equals:", "        id: 7"];
  const saved = edited.replace("# by hand\r\n", `$&${added.map((line) => `${" ".repeat(12)}${line}\r\n`).join("")}`);
  expect(read("manifest/order.yaml")).toBe(saved);
  await press("Save as test");
  await page.getByText("already has this test").waitFor();
  expect(read("manifest/order.yaml")).toBe(saved);

  write(server.root, { "manifest/order.yaml": "tools: [" });
  await press("Save as test");
  await page.getByText("Not saved in manifest/order.yaml: it is not valid YAML").waitFor();
  expect(read("manifest/order.yaml")).toBe("tools: [");
  write(server.root, { "manifest/order.yaml": WRITTEN });
});

browserTest("a secret in the input reaches neither a test nor its name", async () => {
  const { field, send, copy } = await open("order");
  await field("note").fill(`${"x".repeat(36)}hunter2: #hunter2`);
  await send();
  const { text } = await copy();
  expect(text).not.toContain("hunter");
  expect(Object.values(parse(text))[0].input).toEqual({ note: `${"x".repeat(36)}[redacted]` });
});

browserTest("saving writes nothing outside the project, or for a call that was not made", async () => {
  const { send, save, read, server } = await open("linked");
  const files = () => readdirSync(join(server.root, "manifest")).map((name) => [name, read(`manifest/${name}`)]);
  const before = files();
  await send();
  expect(await save()).toContain("Not saved in manifest/linked.yaml: it is a link to a file outside the project");
  const body = JSON.stringify({ file: "manifest/new.yaml", test: {} });
  expect((await fetch(`${server.url}test?id=manifest/new.yaml`, { method: "POST", body })).status).toBe(409);
  expect(files()).toEqual(before);
});
