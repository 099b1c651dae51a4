import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import puppeteer from "puppeteer-core";
import { expect, onTestFinished } from "vitest";
import { needs } from "../support/needs.js";
import { CHROMIUM, startDev } from "../support/playground.js";
import { BIN, baseEnv, project, toolsheet, write } from "../support/project.js";
import { findProgram } from "../support/servers.js";

const FIREFOX = findProgram("firefox-esr");
const properties = {
  text: { type: "string" },
  count: { type: "number" },
  flag: { type: "boolean", default: true },
  at: { type: "string", format: "date-time" },
  local: { type: "string", format: "date-time" },
  day: { type: "string", format: "date" },
  pet: { oneOf: ["cat", "dog"].map((kind) => ({ type: "object", properties: { kind: { const: kind } } })) },
};
const FILES = {
  "manifest/a.yaml": { tools: { echo: { description: "Repeat.", input: { properties }, handler: "echo.js" } } },
  "echo.js": "export default (input) => input;",
};

/** Runs `dev` on a terminal, where the real xdg-open starts this shell script as the user's browser. */
function onTerminal(browser, flags = "") {
  const root = write(project(FILES), { browser: `#!/bin/sh\n${browser}\n` });
  chmodSync(join(root, "browser"), 0o755);
  const child = spawn("script", ["-qec", `exec "${process.execPath}" "${BIN}" dev ${flags}`, "/dev/null"], {
    cwd: root,
    env: { ...baseEnv(), BROWSER: join(root, "browser") },
  });
  const closed = once(child, "close");
  const run = { output: "", read: (file) => existsSync(join(root, file)) && readFileSync(join(root, file), "utf8") };
  child.stdout.setEncoding("utf8").on("data", (text) => {
    run.output += text;
  });
  onTestFinished(async () => {
    child.stdin.write("\x03");
    await closed;
  });
  return run;
}

const openerTest = needs(CHROMIUM && findProgram("script") && findProgram("xdg-open"), "chromium, script and xdg-open");

openerTest("on a terminal, dev opens the page in the user's browser, unless told not to", async () => {
  const quiet = onTerminal("echo opened > opened", "--no-open");
  await expect.poll(() => quiet.output).toContain("playground at");
  const flags = "--headless --no-sandbox --disable-background-networking --user-data-dir=.profile --dump-dom";
  // The page is printed once the project has loaded, however long that takes.
  const run = onTerminal(`for try in 1 2 3 4 5; do
    "${CHROMIUM}" ${flags} --virtual-time-budget=3000 "$1" > dom && grep -q Repeat dom && break
  done
  mv dom page`);
  await expect.poll(() => run.read("page"), { timeout: 100_000 }).toMatch(/<h1>echo /);
  expect(quiet.read("opened")).toBe(false);
});

openerTest("dev says so if no browser opens", async () => {
  const run = onTerminal("exit 1");
  await expect.poll(() => run.output).toContain("xdg-open opened no browser");
});

needs(FIREFOX, "firefox-esr on PATH")(
  "in Firefox, the form sends what was typed, pasted and picked, and copies and saves it as a test",
  async () => {
    const { url, root } = await startDev(project(FILES));
    // Puppeteer makes a fresh profile, with updates and telemetry off. Without DNS, nothing else can call home either.
    const browser = await puppeteer.launch({
      browser: "firefox",
      executablePath: FIREFOX,
      env: { ...baseEnv(), TZ: "Asia/Kolkata", MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
      extraPrefsFirefox: {
        "network.dns.disabled": true,
        "network.trr.mode": 5,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": false,
        "network.connectivity-service.enabled": false,
        "services.settings.server": "data:,#remote-settings-dummy/v1",
      },
      timeout: 90_000,
    });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(url);
    const field = (label) => page.waitForSelector(`[aria-label="${label}"]`);
    const press = (name) => page.locator(`button::-p-text(${name})`).click();

    const textIn = async (label) => (await field(label)).evaluate((box) => box.value);
    async function chord(key) {
      await page.keyboard.down("Control");
      await page.keyboard.press(key);
      await page.keyboard.up("Control");
    }

    // These lines pass through the clipboard, by the keys that a person would press.
    await (await field("text")).type(" one\ntwo ");
    await chord("a");
    await chord("x");
    expect(await textIn("text")).toBe("");
    await chord("v");
    await chord("v");
    // A picker takes the month, the day and the year.
    await (await field("Pick day")).type("02282026");
    await (await field("count")).type("1.50");
    await (await field("at")).type("2026-03-01 9:30:15-08:00");
    await (await field("Pick at")).focus();
    await page.keyboard.press("Tab");
    await page.keyboard.press("ArrowUp");
    await (await field("Pick local")).type("03012026");
    await page.keyboard.type("0930A");
    await (await field("Kind of pet")).select("1");
    await press("Call");
    const shown = await page.waitForSelector(".result > pre");
    expect(JSON.parse(await shown.evaluate((pre) => pre.textContent))).toEqual({
      text: " one\ntwo  one\ntwo ",
      day: "2026-02-28",
      local: "2026-03-01T09:30:00+05:30",
      count: 1.5,
      at: "2026-03-02T09:30:15-08:00",
      pet: { kind: "dog" },
      flag: true,
    });
    await press("Copy as test");
    await page.waitForSelector("::-p-text(Copied.)");
    await (await field("text")).focus();
    await chord("a");
    await chord("v");
    expect(await textIn("text")).toMatch(/tests:\s+.*works with text[\s\S]*day: 2026-02-28/);
    await press("Save as test");
    await page.waitForSelector("::-p-text(Saved in)");
    expect((await toolsheet(root, ["test"])).stdout).toContain("1 passed, 0 failed");
    expect(faults).toEqual([]);
  },
);
