import { symlinkSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect } from "vitest";
import { parse } from "yaml";
import { blocksOf, filesOf, readDoc } from "../support/docs.js";
import { browserTest, PIXEL, startDev, visit } from "../support/playground.js";
import { CHECKOUT, project, toolsheet, write } from "../support/project.js";

const DOC = readDoc("docs/views.md");

/** The examples of the docs, with a database. */
function desk(files) {
  const { street_map, ...tools } = Object.assign({}, ...blocksOf(DOC, "yaml").map((block) => parse(block).tools));
  tools.close_ticket.confirm = "Close ${input.id}?";
  tools.as_csv = { ...tools.open_tickets, as: "csv", view: "table" };
  tools.inner = { text: "kept", internal: true };
  tools.map.output = { properties: { place: { type: "string" } } };
  const root = project({
    "manifest/a.yaml": { sources: { db: { sql: { url: "sqlite:desk.db" } } }, tools },
    "handlers/map.ts": 'export default () => ({ place: "Oslo" });',
    "views/map.html": blocksOf(DOC, "html")[0],
    ...filesOf(DOC),
    ...files,
  });
  symlinkSync(join(CHECKOUT, "node_modules"), join(root, "node_modules"), "junction");
  new Database(join(root, "desk.db")).exec(`
    create table tickets (id integer, title text, state text);
    insert into tickets values (1, 'Jam', 'open'), (2, 'Smoke', 'open');
    create table orders (month text, region text, total real);
    insert into orders values ('2026-01', 'North', 5), ('2026-01', 'South', 3), ('2026-02', 'North', 7)`);
  return root;
}

async function open(root) {
  const { url } = await startDev(root);
  const ui = await visit(url);
  const view = ui.page.frameLocator("iframe[title=View]");
  async function call(name) {
    await ui.choose(name);
    await ui.send();
  }
  const shown = () => expect.poll(() => view.locator("body").innerText(), { timeout: 30_000 });
  return { ...ui, url, view, call, shown };
}

browserTest("the docs' chart, table and page work in the playground", async () => {
  const root = desk();
  const { page, view, call, shown, faults, save } = await open(root);
  await call("sales_by_month");
  await view.locator("canvas").waitFor();

  await call("open_tickets");
  await view.getByRole("row", { name: /Jam/ }).getByRole("button", { name: /Close/ }).click();
  await page.getByText("Close 1?").waitFor();
  await page.getByRole("button", { name: "Accept", exact: true }).click();
  await shown().not.toContain("Jam");
  await shown().toContain("Smoke");

  await call("as_csv");
  await shown().toContain("Smoke");
  await save();
  expect((await toolsheet(root, ["test"])).stdout).toContain("1 passed, 0 failed");

  await call("map");
  await shown().toBe("Oslo");
  write(root, { "views/map.ts": filesOf(DOC)["views/map.ts"].replace("String(", '"In " + String(') });
  await shown().toBe("In Oslo");
  expect(faults).toEqual([]);
});

browserTest("a page gets its scripts, styles and images, and nothing of the playground's", async () => {
  const root = desk({
    "views/dot.png": Buffer.from(PIXEL, "base64"),
    "views/map.html": `\ufeff<!doctype html><link rel="stylesheet" href="a%20b.css?v=1"><script src="classic.js"></script>
      <script defer src="late.js"></script><img id="plain" src="/dot.png"><div id="root"></div><script src="main.tsx"></script>`,
    "views/a b.css": "#root { color: rgb(1, 2, 3); background: url(dot.png) }",
    "views/more.css": "#root { margin: 7px }",
    "views/classic.js": 'var early = "</script><!--<script>";',
    "views/late.js": 'var late = document.querySelector("#root").id;',
    "views/main.tsx": `import { App } from "@modelcontextprotocol/ext-apps";
      import { createRoot } from "react-dom/client";
      import dot from "./dot.png";
      import "./more.css";
      const app = new App({ name: "map", version: "1" });
      await app.connect();
      const { content } = await app.callServerTool({ name: "inner" });
      createRoot(document.querySelector("#root")!).render(<p>{early} {late} {content[0].text}<img src={dot} /></p>);`,
  });
  const { url, view, call, shown, faults } = await open(root);
  await call("map");
  await shown().toContain('</script><!--<script> root "inner" is internal');
  const seen = await view.locator("#root").evaluate(async (element) => {
    await Promise.all([...document.images].map((image) => image.decode()));
    const { color, margin, backgroundImage } = getComputedStyle(element);
    const widths = [...document.images].map((image) => image.naturalWidth);
    return { color, margin, backgroundImage, widths, origin: window.origin, address: location.href };
  });
  expect(seen).toMatchObject({ color: "rgb(1, 2, 3)", margin: "7px", widths: [1, 1], origin: "null" });
  expect([seen.backgroundImage, faults]).toEqual([expect.stringContaining(PIXEL), []]);
  expect(seen.address).not.toContain(new URL(url).pathname);
  expect((await fetch(new URL("state", seen.address))).status).toBe(404);
  expect((await fetch(seen.address)).headers.get("content-security-policy")).toMatch(/^sandbox .*connect-src 'none'/);
});
