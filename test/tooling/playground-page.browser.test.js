import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect } from "vitest";
import { AUTH, browserTest, startDev, visit } from "../support/playground.js";
import { project, write } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const sql = (query, rest) => ({ sql: { source: "db", query, ...rest } });
const tools = {
  people: {
    input: { properties: { like: { type: "string", default: "%" } } },
    mask: { fields: ["email"], unless: ["pii"] },
    ...sql("select name, email from people where org = ${user.org} and name like ${input.like}"),
    tests: {
      "finds B": { input: { like: "B" }, user: { sub: "tester", org: 2 }, expect: { rows: [{ name: "B" }] } },
      "is wrong": { user: { org: 1 }, expect: { rows: [{ name: "Z" }] } },
    },
  },
  greet: { input: { properties: { name: { type: "string" } } }, handler: "greet.js" },
  wipe: { annotations: { destructiveHint: true }, ...sql("delete from people", { write: true }) },
  names: { cursor: true, ...sql("select name from people order by name", { maxRows: 1 }) },
  names_csv: { cursor: true, as: "csv", ...sql("select name from people order by name", { maxRows: 1 }) },
};
const greeting = (word) => ({ "greet.js": `export default ({ name }) => "${word} " + name;` });

let starting;
async function open(hash) {
  if (!starting) {
    const manifest = {
      auth: AUTH,
      env: { KEY: { secret: true } },
      sources: { db: { sql: { url: "sqlite:a.db" } } },
      tools,
    };
    const root = project({ "manifest/m.yaml": manifest, ...greeting("Hello") });
    new Database(join(root, "a.db")).exec(`create table people (name text, email text, org integer);
      insert into people values ('A', 'a@x.test', 1), ('B', 'b@x.test', 2)`);
    starting = startDev(root, { KEY: "hunter2-hunter2" });
  }
  const { url, root } = await starting;
  const tab = await visit(url + hash);
  const row = (card, text) =>
    tab.page.getByRole("region", { name: card }).getByRole("listitem").filter({ hasText: text });
  return { ...tab, root, row, shown: () => expect.poll(() => tab.page.locator(".result > pre").first().innerText()) };
}

browserTest("calls as a user, and shows what was sent to the source", async () => {
  const { page, field, send, press, textOf, shown, faults } = await open("#tool/people");
  await textOf("Input").toContain("needs the claims: org");
  await page.getByLabel("Call as a user").check();
  await field("Claims as JSON").fill("[1]");
  await press("Call");
  await textOf("Input").toContain("The claims are not a JSON object");
  await field("Claims as JSON").fill('{ "sub": "u", "org": 1 }');
  await send();
  await page.getByText('A query of "db"').click();
  await textOf("Requests").toMatch(/\d+ ms[\s\S]*"params": \[\s+1,\s+"%"[\s\S]*"email": "\[masked\]"/);
  await field("pii").check();
  expect(JSON.parse(await send()).user).toEqual(JSON.parse(await field("Claims as JSON").inputValue()));
  await shown().toContain("a@x.test");
  await textOf("Result").toContain("as u, with pii");
  expect(faults).toEqual([]);
});

browserTest("runs an entry's tests, and loads one into the form", async () => {
  const { press, row, field, send, shown, root } = await open("#tool/people");
  await press("Run all");
  await expect.poll(() => row("Tests", "is wrong").innerText()).toMatch(/^Failed[\s\S]*expected "Z", got "A"/);
  expect(await row("Tests", "finds B").innerText()).toMatch(/^Passed/);
  await press("Load finds B");
  expect(await field("like").inputValue()).toBe("B");
  expect(JSON.parse(await send())).toMatchObject({ input: { like: "B" }, user: { sub: "tester", org: 2 } });
  await shown().toContain('"B"');
  write(root, { "manifest/n.yaml": "tools: {}" });
  await expect.poll(() => row("Tests", "finds B").innerText()).toContain("stale");
});

browserTest("a result says when it is stale or from old code, and the history sends a call again", async () => {
  const { page, field, send, sent, row, root, textOf, shown } = await open("#tool/greet");
  const isGreen = async () => (await page.locator("[role=status].ok").count()) === 1;
  for (const name of ["Al", "hunter2-hunter2", "Bo"]) {
    await field("name").fill(name);
    await send();
  }
  expect(await isGreen()).toBe(true);
  write(root, { "greet.js": "export default (" });
  await textOf("Result").toContain("Stale: the project has changed");
  await send();
  await textOf("Result").toMatch(/From old code[\s\S]*Hello Bo/);
  expect(await isGreen()).toBe(false);

  write(root, greeting("Hi"));
  await page.getByText("The edit did not load").waitFor({ state: "detached" });
  await page.reload();
  const button = (text, name) => row("History", text).getByRole("button", { name });
  await button('"Al"', "Show").click();
  await textOf("Result").toMatch(/Stale[\s\S]*Hello Al/);
  await field("name").fill("other");
  expect(await sent(() => button('"Al"', "Send again").click())).toEqual({ name: "Al" });
  await shown().toBe("Hi Al");
  expect([await field("name").inputValue(), await isGreen()]).toEqual(["Al", true]);
  expect(await button("[redacted]", "Send again").isDisabled()).toBe(true);
  expect(await page.content()).not.toContain("hunter2");
});

browserTest("the page stays on its tool when another is added, and says when it is gone", async () => {
  const { page, root, choose } = await open("");
  const title = () => page.locator("h1").innerText();
  const before = await title();
  write(root, { "manifest/a.yaml": { tools: { aardvark: { text: "first" } } } });
  await page.locator("nav").getByText("aardvark").waitFor();
  expect(await title()).toBe(before);
  await choose("aardvark");
  write(root, { "manifest/a.yaml": { tools: { renamed: { text: "first" } } } });
  await page.getByText('The tool "aardvark" is gone').waitFor();
  expect(await page.locator("form").count()).toBe(0);
});

browserTest("shows a tool's hints", async () => {
  const { page, choose } = await open("#tool/greet");
  for (const [name, hint] of Object.entries({
    people: "read-only",
    wipe: "destructive",
    greet: "may be destructive",
  })) {
    await choose(name);
    expect(await page.locator(".title > .badge").allInnerTexts()).toEqual([hint]);
  }
});

browserTest("a result that was cut offers its next page", async () => {
  const { page, choose, send, sent, press, field, shown } = await open("#tool/greet");
  for (const name of ["names_csv", "names"]) {
    await choose(name);
    await send();
    await shown().toMatch(/\bA\b/);
    expect(await sent(() => press("Next page"))).toEqual({ cursor: await field("cursor").inputValue() });
    await shown().toMatch(/\bB\b/);
    expect(await page.getByRole("button", { name: "Next page" }).count()).toBe(0);
  }
});

browserTest("a caller's own header reaches its source, and no history or test", async () => {
  const api = await mockServer(({ headers }, response) => response.end(`for ${headers.authorization}`));
  const { page, root, choose, send, save, textOf } = await open("#tool/greet");
  const sources = { forge: { http: { url: api.url, headers: { Authorization: "${request.headers.x-forge-token}" } } } };
  write(root, { "manifest/f.yaml": { sources, tools: { whoami: { http: { source: "forge", get: "/me" } } } } });
  await choose("whoami");
  await page.getByLabel("x-forge-token").fill("own-token-123");
  await send();
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(["own-token-123"]);
  await page.getByText('A GET to "forge"').click();
  await textOf("Requests").toContain("for [redacted");
  expect(await save()).toContain("It passes.");
  const history = await page.evaluate(() => fetch("history?kind=tool&name=whoami").then((reply) => reply.text()));
  expect(history).toContain('"OK"');
  expect(history + readFileSync(join(root, "manifest/f.yaml"))).not.toContain("own-token");
});
