import { once } from "node:events";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { post } from "../support/clients.js";
import { browserTest, PIXEL, startDev, visit as visitPage } from "../support/playground.js";
import { CHECKOUT, project, toolsheet, write } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const HELLO = { tools: { hello: { description: "Greet.", text: "hi" } } };

const dev = (files, env) => startDev(project(files), env);

async function visit({ url, root }) {
  const tab = await visitPage(url);
  return {
    ...tab,
    /** The copied test, once it has passed `toolsheet test` under its entry. */
    async copied() {
      const { text, paste } = await tab.copy();
      const copy = project();
      cpSync(root, copy, { recursive: true });
      write(copy, { "manifest/a.yaml": paste(readFileSync(join(root, "manifest/a.yaml"), "utf8")) });
      expect((await toolsheet(copy, ["test"])).stdout).toContain("1 passed, 0 failed");
      return Object.values(parse(text).tests)[0];
    },
  };
}

async function statusOf(url, headers) {
  const [response] = await once(request(url, { headers }).end(), "response");
  response.destroy();
  return response.statusCode;
}

test("serves nothing without the token, or to a foreign host or origin", async () => {
  const { url, child } = await dev({ "manifest/a.yaml": HELLO });
  const { origin } = new URL(url);
  for (const path of ["", "main.js", "state", "call", "test", "mcp", "health", `${"x".repeat(32)}/`])
    expect(await statusOf(`${origin}/${path}`), path).toBe(403);
  for (const headers of [{ host: "evil.test" }, { origin: "https://evil.test" }, { origin: "http://127.0.0.1:1" }])
    expect(await statusOf(url, headers)).toBe(403);
  expect(await statusOf(url, { origin })).toBe(200);
  expect((await fetch(url)).headers.get("content-security-policy")).toMatch(/^default-src 'none'(?!.*unsafe)/);
  await expect.poll(async () => (await post(`${url}mcp`, "tools/list")).result.tools[0].name).toBe("hello");
  expect((await fetch(`${url}call`, { method: "POST", body: "{" })).status).toBe(400);
  child.kill("SIGTERM");
  expect(await once(child, "close")).toEqual([0, null]);
});

test("the page's libraries are licensed, and stay out of the server's bundle", () => {
  const built = (name) => readFileSync(join(CHECKOUT, "dist", name), "utf8");
  expect(built("THIRD-PARTY-LICENSES.txt")).toMatch(/^# react-dom$/m);
  expect(built("playground/main.js")).toContain("react.dev");
  expect(built("bundle.cjs").includes("react.dev")).toBe(false);
});

browserTest("calls each kind of entry, by form and by JSON, and copies the call as a test", async () => {
  const id = { properties: { id: { type: "integer" } } };
  const pet = { oneOf: ["cat", "dog"].map((kind) => ({ type: "object", properties: { kind: { const: kind } } })) };
  const tags = { type: "array", items: { type: "string" } };
  const server = await dev({
    "manifest/a.yaml": {
      tools: {
        ...HELLO.tools,
        echo: {
          description: "Repeat.",
          input: { properties: { limit: { type: "integer", maximum: 5, default: 2 }, tags, pet, free: {} } },
          output: { type: "array" },
          handler: "handlers/echo.js",
        },
      },
      resources: { ticket: { uri: "tickets://{id}", input: id, text: "ticket ${input.id}" } },
      prompts: { reply: { description: "Reply.", input: { ...id, required: ["id"] }, text: "Answer ${input.id}." } },
    },
    "handlers/echo.js": "export default ({ limit, tags = [] }) => [limit, ...tags];",
  });
  const { page, press, textOf, choose, copied, faults } = await visit(server);
  await textOf("Definition").toMatch(/about \d+ tokens[\s\S]*"description": "Greet."/);
  const costs = (await page.locator("nav a .muted").allInnerTexts()).map((text) => Number(text.slice(1)));
  expect(await page.locator("footer").innerText()).toContain(`about ${costs.reduce((a, b) => a + b)} tokens`);

  await page.keyboard.type("/repeat");
  expect(await page.locator("nav a").count()).toBe(1);
  await page.keyboard.press("Enter");
  await press("Add item to tags");
  await textOf("Input").toContain("free");
  await page.getByLabel("tags[0]", { exact: true }).fill("red");
  await page.keyboard.press("Control+Enter");
  expect(await copied()).toEqual({ input: { tags: ["red"] }, equals: [2, "red"] });

  await press("JSON");
  await page.getByLabel("Input as JSON").fill("{ limit");
  await press("Call");
  await textOf("Input").toContain("This is not JSON");
  await page.getByLabel("Input as JSON").fill('{ "limit": 99 }');
  await press("Call");
  await textOf("Result").toContain("Invalid arguments");
  expect(await copied()).toEqual({ input: { limit: 99 }, error: expect.stringContaining("limit") });

  await page.getByLabel("Filter").fill("");
  const results = {
    ticket: { contents: [{ uri: "tickets://7", mimeType: "text/plain", text: "ticket 7" }] },
    reply: { description: "Reply.", messages: [{ role: "user", content: { type: "text", text: "Answer 7." } }] },
  };
  for (const [name, $result] of Object.entries(results)) {
    await choose(name);
    await page.getByLabel("id", { exact: true }).fill("7");
    await page.keyboard.press("Enter");
    expect(await copied()).toEqual({ input: { id: 7 }, equals: { $result } });
  }
  expect(faults).toEqual([]);
});

browserTest("puts a handler's questions to the person, and sends no referrer to a link", async () => {
  const site = await mockServer((_request, response) => response.end("ok"));
  const { page, press, copied, textOf } = await visit(
    await dev({
      "manifest/a.yaml": { tools: { ask: { description: "Ask.", confirm: "Sure?", handler: "handlers/ask.js" } } },
      "handlers/ask.js": `export default async (_, { elicit, sample }) => {
        const schema = { properties: { size: { type: "string", enum: ["s", "l"] } } };
        const [size, login] = await Promise.all([
          elicit("size", { message: "Which?", schema }),
          elicit("login", { message: "Sign in", url: "${site.url}/login" }),
        ]);
        return [size.content.size, login.action, (await sample("poem", { messages: "Rhyme." })).text];
      };`,
    }),
  );
  await press("Call");
  await textOf("Result").toContain("Sure?");
  await press("Accept");
  await page.getByRole("combobox").selectOption({ label: "l" });
  await press("Accept");
  await page.getByRole("link", { name: "/login" }).click();
  await expect.poll(() => site.requests[0]?.url).toBe("/login");
  expect(site.requests[0].headers.referer).toBeUndefined();
  await press("Decline");
  await page.getByLabel("Reply as the model").fill("roses");
  await press("Reply");
  expect(await copied()).toEqual({
    equals: ["l", "decline", "roses"],
    answers: { size: { size: "l" }, login: "decline", poem: "roses" },
    confirm: true,
  });
});

browserTest("shows progress and logs as they come, without secrets, and cancels", async () => {
  const files = {
    "manifest/a.yaml": { env: { KEY: { secret: true } }, tools: { wait: { description: "W", handler: "wait.js" } } },
    "wait.js": `export default (_, { log, progress, signal, env }) => new Promise(() => {
      signal.addEventListener("abort", () => console.error("saw the abort"));
      progress(1, 4, "warming");
      log("info", "key " + env.KEY);
    });`,
  };
  const server = await dev(files, { KEY: "hunter2-hunter2" });
  const { press, textOf } = await visit(server);
  await press("Call");
  await textOf("Result").toMatch(/Running[\s\S]*1 of 4 warming[\s\S]*info: key \[redacted\]/);
  await press("Cancel");
  await textOf("Result").toContain("Cancelled");
  await expect.poll(() => server.stderr).toContain("saw the abort");
});

browserTest("shows markup as text, and images as images", async () => {
  const markup = "<marquee>x</marquee> **y** [z](https://example.test)";
  const words = { title: markup, description: markup };
  const properties = Object.fromEntries(
    ["string", "boolean", "object", "array", undefined].map((type) => [`a_${type}`, { type, ...words }]),
  );
  const content = [
    { type: "text", text: markup },
    { type: "image", mimeType: "image/png", data: PIXEL },
  ];
  const { page, press, textOf, faults } = await visit(
    await dev({
      "manifest/a.yaml": { tools: { show: { ...words, input: { properties }, handler: "show.js" } } },
      "show.js": `export default async (_, { elicit }) => {
        await elicit("go", { message: ${JSON.stringify(markup)}, url: "javascript:alert(1)" });
        return ${JSON.stringify({ content })};
      };`,
    }),
  );
  const rendered = page.locator("main :is(marquee, strong, a)");
  await press("Call");
  await textOf("Input").toContain(markup);
  await textOf("Question go").toContain(markup);
  expect(await rendered.count()).toBe(0);
  await press("Accept");
  await expect.poll(() => page.locator("main img").evaluate((image) => image.naturalWidth)).toBe(1);
  await textOf("Result").toContain(markup);
  expect(await rendered.count()).toBe(0);
  expect(faults).toEqual([]);
});

browserTest("starts broken, recovers, writes types and stubs once, and keeps the last good version", async () => {
  const server = await dev({ "manifest/a.yaml": "tols: {}" });
  const { page, press, textOf } = await visit(server);
  const alert = () => expect.poll(async () => (await page.getByRole("alert").allInnerTexts()).join());
  await alert().toMatch(/does not load[\s\S]*manifest\/a.yaml:1:1/);
  const tools = { ...HELLO.tools, fresh: { description: "New.", handler: "handlers/fresh.ts" } };
  write(server.root, { "manifest/a.yaml": { env: { REGION: {} }, tools } });
  await alert().toMatch(/not set:\s+REGION/);
  write(server.root, { ".env": "REGION=eu" });
  await alert().toBe("");
  for (const file of ["manifest.gen.ts", "fresh.ts"])
    expect(readFileSync(join(server.root, "handlers", file), "utf8")).toContain("fresh");

  write(server.root, { "manifest/b.yaml": "tools: [" });
  await alert().toContain("last good version");
  await press("Call");
  await textOf("Result").toMatch(/OK[\s\S]*hi/);
  write(server.root, { "manifest/b.yaml": "tools: {}" });
  await alert().toBe("");
  expect(server.stderr.match(/wrote \S+/g)).toEqual(["wrote handlers/manifest.gen.ts", "wrote handlers/fresh.ts"]);

  // A save of code alone skips codegen, but a deleted handler must not.
  const reloads = () => server.stderr.match(/reloaded/g).length;
  const before = reloads();
  write(server.root, { "handlers/fresh.ts": "export default () => 'edited';" });
  await expect.poll(reloads).toBeGreaterThan(before);
  rmSync(join(server.root, "handlers/fresh.ts"));
  await expect.poll(() => server.stderr.match(/wrote handlers.fresh.ts/g)).toHaveLength(2);
});

browserTest("shows internal tools, steps and policy, and copies nested answers as a test", async () => {
  const order = {
    confirm: "Order?",
    middleware: ["pass.js"],
    mask: { fields: ["email"], unless: ["pii"] },
    steps: { mail: { call: { tool: "notify" } } },
  };
  const server = await dev({
    "manifest/a.yaml": { tools: { order, notify: { internal: true, confirm: "Send?", handler: "notify.js" } } },
    "pass.js": "export default (call, next) => next(call);",
    "notify.js": `export default async (_, { elicit }) =>
  ({ email: "a", ...(await elicit("meal", { message: "Meal?", schema: { properties: { dish: { type: "string" } } } })).content });`,
  });
  const { page, press, choose, textOf, copied, faults } = await visit(server);
  async function answer(key, button) {
    await page.getByRole("region", { name: `Question ${key}`, exact: true }).waitFor();
    if (key.endsWith("meal")) await page.getByLabel("dish", { exact: true }).fill("soup");
    await press(button);
  }

  await choose("notify");
  expect(await page.locator("h1").innerText()).toMatch(/internal tool/i);
  await press("Call");
  await answer("toolsheet-confirm", "Accept");
  await answer("meal", "Accept");
  await textOf("Result").toContain("soup");

  await choose("order");
  await textOf("Steps").toContain("mail: call notify");
  await textOf("Middleware").toContain("pass.js");
  await textOf("Masks").toContain("email (unless pii)");
  await press("Call");
  await answer("toolsheet-confirm", "Accept");
  await answer("mail/notify/toolsheet-confirm", "Accept");
  await answer("mail/notify/meal", "Accept");
  expect(await copied()).toEqual({
    confirm: true,
    answers: { "mail/notify/meal": { dish: "soup" } },
    equals: { mail: { email: "[masked]", dish: "soup" } },
  });
  await press("Call");
  await answer("toolsheet-confirm", "Accept");
  await answer("mail/notify/toolsheet-confirm", "Decline");
  expect(await copied()).toMatchObject({ confirm: true, answers: { "mail/notify/toolsheet-confirm": "decline" } });
  expect(faults).toEqual([]);
});
