import { spawn } from "node:child_process";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { needs } from "./needs.js";
import { BIN, baseEnv } from "./project.js";
import { findProgram } from "./servers.js";

export const CHROMIUM = findProgram("chromium");
export const browserTest = needs(CHROMIUM, "chromium on PATH");
/** What a manifest needs to refer to a user. The playground never asks the issuer. */
export const AUTH = { issuer: "https://login.invalid", audience: "https://shop.invalid/mcp" };
export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

// A test file shares one browser, and its servers last until it ends.
let launching;
const children = [];
afterAll(async () => {
  for (const child of children) child.kill("SIGKILL");
  await (await launching)?.close();
});

export async function startDev(root, env, args = []) {
  const child = spawn(process.execPath, [BIN, "dev", "--root", root, ...args], { env: { ...baseEnv(), ...env } });
  children.push(child);
  const server = { root, child, stderr: "" };
  child.stderr.setEncoding("utf8").on("data", (text) => {
    server.stderr += text;
  });
  await vi.waitFor(() => expect(server.stderr).toMatch(/playground at \S+\n/), { timeout: 60_000 });
  server.url = /playground at (\S+)/.exec(server.stderr)[1];
  return server;
}

/** What the page would ask of the server, without a browser. */
export function pageOf({ url }) {
  const lines = async (path, body) => {
    const response = await fetch(url + path, { method: "POST", body });
    const text = await response.text();
    return response.ok
      ? text
          .trimEnd()
          .split("\n")
          .map((line) => JSON.parse(line))
      : [text];
  };
  const get = async (path) => (await fetch(url + path)).json();
  return {
    get,
    lines,
    /** Does something that makes the project load again, and waits for that. */
    async reloading(act) {
      const before = (await get("state")).revision;
      const outcome = await act();
      await expect.poll(async () => (await get("state")).revision).toBeGreaterThan(before);
      return outcome;
    },
    async call(name, input = {}, rest) {
      const all = await lines("call", JSON.stringify({ kind: "tool", name, input, answers: {}, ...rest }));
      const [{ id }, ending] = [all[0], all.at(-1)];
      return {
        id,
        all,
        ending,
        text: ending.message ?? ending.result?.content[0].text,
        exchanges: all.filter(({ end }) => end),
      };
    },
    save: async ({ id }) => (await lines(`test?id=${id}`))[0],
  };
}

/** Opens the playground in a fresh browser context, with Playwright's `options`. */
export async function visit(url, options) {
  launching ??= chromium.launch({ executablePath: CHROMIUM, args: ["--disable-background-networking"] });
  const permissions = ["clipboard-read", "clipboard-write"];
  const context = await (await launching).newContext({ permissions, ...options });
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  await page.goto(url);
  const press = (name) => page.getByRole("button", { name, exact: true }).click();

  /** Makes a call, waits for its end, and gives the body of its request. */
  async function send(act = () => page.locator("[aria-label=Input] [type=submit]").click()) {
    const [request] = await Promise.all([page.waitForRequest(/\/call$/), act()]);
    await request.response();
    await page.getByRole("status").filter({ hasNotText: "Running" }).waitFor();
    return request.postData();
  }
  return {
    page,
    faults,
    press,
    send,
    sent: async (act) => JSON.parse(await send(act)).input,
    field: (label) => page.getByLabel(label, { exact: true }),
    textOf: (name) => expect.poll(() => page.getByRole("region", { name }).innerText()),
    async choose(name) {
      await page.locator("nav").getByText(name, { exact: true }).click();
      await page.locator("h1", { hasText: name }).waitFor();
    },
    /** The copied test, and a function that pastes it into a file's text where the page says. */
    async copy() {
      await press("Copy as test");
      const hint = await page.getByText(/^Copied/).innerText();
      const text = await page.evaluate(() => navigator.clipboard.readText());
      const line = Number(/after line (\d+)/.exec(hint)[1]);
      const paste = (source) =>
        source
          .split(/(?<=\n)/)
          .toSpliced(line, 0, text)
          .join("");
      return { text, paste };
    },
    async save() {
      await press("Save as test");
      return page.locator(".notice", { hasText: /aved in|already has|cannot be a test/ }).innerText();
    },
  };
}
