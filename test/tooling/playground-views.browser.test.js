import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect } from "vitest";
import { parse } from "yaml";
import { blocksOf, filesOf, readDoc } from "../support/docs.js";
import { AUTH, browserTest, PIXEL, startDev, visit } from "../support/playground.js";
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
  expect(await page.locator(".deeds").count()).toBe(0);
  const widthOf = async (selector) => (await page.locator(selector).boundingBox()).width;
  expect(await widthOf("iframe")).toBeGreaterThan(0.9 * (await widthOf("main")));

  await call("open_tickets");
  await view.getByRole("row", { name: /Jam/ }).getByRole("button", { name: /Close/ }).click();
  await page.getByText("Close 1?").waitFor();
  await page.getByRole("button", { name: "Accept", exact: true }).click();
  await shown().not.toContain("Jam");
  await shown().toContain("Smoke");
  write(root, { "manifest/b.yaml": "tools: {}" });
  await page.getByText("it read its result again").waitFor();
  await shown().toContain("Smoke");
  await shown().not.toContain("Jam");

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

browserTest("what a page asks of its host is shown, and so is what it throws", async () => {
  const root = desk({
    "manifest/b.yaml": { auth: AUTH, resources: { who: { uri: "desk://who", text: "for ${user.sub}" } } },
    "views/map.html": '<!doctype html><p></p><button>Grow</button><script type="module" src="main.ts"></script>',
    "views/main.ts": `import { App } from "@modelcontextprotocol/ext-apps";
      const app = new App({ name: "map", version: "1" }, { availableDisplayModes: ["inline", "fullscreen"] });
      await app.connect();
      await app.openLink({ url: "https://maps.test/oslo" });
      await app.openLink({ url: "javascript:alert(1)" });
      await app.sendMessage({ role: "user", content: [{ type: "text", text: "Plan a trip" }] });
      await app.updateModelContext({ content: [{ type: "text", text: "Oslo is shown" }] });
      const { contents } = await app.readServerResource({ uri: "desk://who" });
      const missing = await app.readServerResource({ uri: "desk://nothing" }).catch((error) => error.message);
      const { resources } = await app.listServerResources();
      document.querySelector("p").append([contents[0].text, resources[0].uri, document.compatMode, missing].join(" "));
      document.querySelector("button").onclick = async () => {
        await app.requestDisplayMode({ mode: "fullscreen" });
        await app.downloadFile({ contents: [{ type: "resource", resource: { uri: "file:///my%20rows.csv", text: "a,b" } }] });
        throw new Error("late");
      };
      setTimeout(() => { throw new Error("broken map"); });`,
  });
  const { page, view, choose, send, press, shown } = await open(root);
  await choose("map");
  await page.getByLabel("Call as a user").check();
  await send();
  await shown().toMatch(/for user-1 desk:\/\/who CSS1Compat .*not found/i);
  const deeds = page.getByRole("list", { name: "What the view did" });
  const told = () => expect.poll(() => deeds.innerText());
  await told().toMatch(/says Plan a trip\s+tells the model Oslo is shown\s+reads desk:\/\/who[\s\S]*Error: broken map/);
  expect(await deeds.getByRole("link").allInnerTexts()).toEqual(["https://maps.test/oslo"]);

  const [download] = await Promise.all([page.waitForEvent("download"), view.getByRole("button").click()]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual(["my rows.csv", "a,b"]);
  await told().toContain("Uncaught (in promise) Error: late");
  const share = async () => (await page.locator("iframe").boundingBox()).width / page.viewportSize().width;
  expect(await share()).toBeGreaterThan(0.95);
  await press("Leave full screen");
  expect(await share()).toBeLessThan(0.8);
});
