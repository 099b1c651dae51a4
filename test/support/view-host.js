// A host for views: the extension's own `AppBridge`, in Chromium, around a sandboxed frame.
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { afterAll } from "vitest";
import { needs } from "./needs.js";
import { CHECKOUT } from "./project.js";
import { findProgram } from "./servers.js";

const executablePath = findProgram("chromium");
export const browserTest = needs(executablePath, "chromium on PATH");

/** What the specification has a host enforce on a view that declares no origins. */
const DEFAULT_CSP =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; media-src 'self' data:; connect-src 'none'";

/** The view that the page shows now. One browser and one page serve all the tests of a file. */
let current;
let starting;
afterAll(async () => (await starting)?.context().browser().close());

async function start() {
  const [browser, bundle] = await Promise.all([
    chromium.launch({ executablePath, args: ["--disable-background-networking"] }),
    build({
      stdin: { contents: 'export * from "@modelcontextprotocol/ext-apps/app-bridge";', resolveDir: CHECKOUT },
      bundle: true,
      minify: true,
      globalName: "sdk",
      write: false,
    }),
  ]);
  // West of Greenwich, a date that is read in the browser's zone falls on the day before.
  const page = await (await browser.newContext({ offline: true, timezoneId: "America/Los_Angeles" })).newPage();
  page.on("pageerror", (error) => current.faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && current.faults.push(message.text()));
  await page.exposeFunction("callTool", (params) => {
    current.calls.push(params);
    return current.callTool(params);
  });
  await page.exposeFunction("download", (params) => current.download(params));
  await page.addScriptTag({ content: bundle.outputFiles[0].text });
  return page;
}

/** Runs in the host's page, and ends when the view has initialized. */
async function mount({ html, hostContext, capabilities }) {
  await window.bridge?.close();
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-scripts";
  frame.style = "display: block; width: 100%; border: 0";
  document.body.style.margin = 0;
  document.body.replaceChildren(frame);
  const bridge = new sdk.AppBridge(null, { name: "test", version: "1" }, capabilities, { hostContext });
  bridge.oncalltool = ({ name, arguments: input }) => window.callTool({ name, arguments: input });
  bridge.ondownloadfile = (params) => window.download(params);
  let [displayMode, wanted] = ["inline", 0];
  const resize = () => {
    frame.style.height = displayMode === "inline" ? `${wanted}px` : "100vh";
  };
  bridge.onrequestdisplaymode = async ({ mode }) => {
    displayMode = mode;
    resize();
    return { mode };
  };
  bridge.addEventListener("sizechange", ({ height }) => {
    wanted = height;
    resize();
  });
  const initialized = new Promise((resolve) => bridge.addEventListener("initialized", resolve));
  await bridge.connect(new sdk.PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  window.bridge = bridge;
  await initialized;
}

/**
 * Shows a view in place of the last. `callTool` and `download` answer its requests, and `send` calls a method of the bridge. `faults` collects errors in the
 * page, which include whatever the policy refused.
 */
export async function showView(html, options = {}) {
  const { callTool, download, hostContext = {}, capabilities = { serverTools: {} } } = options;
  const { width = 720, height = 1000 } = options;
  starting ??= start();
  const page = await starting;
  const [faults, calls] = [[], []];
  current = { faults, calls, callTool, download };
  await page.setViewportSize({ width, height });
  const policy = `<meta http-equiv="Content-Security-Policy" content="${DEFAULT_CSP}">`;
  const guarded = html.replace(/^(<!doctype html>)?/i, `<!doctype html>${policy}`);
  await page.evaluate(mount, { html: guarded, hostContext, capabilities });
  const frame = page.frames().at(-1);
  return {
    page,
    frame,
    faults,
    calls,
    send: (method, params) => page.evaluate(([name, value]) => window.bridge[name](value), [method, params]),
    button: (name) => frame.getByRole("button", { name, exact: true }),
    text: () => frame.locator("body").innerText(),
    /** The text of each cell of each row. */
    cells: () =>
      frame
        .locator("tbody tr:not(.answer-row)")
        .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.replace(/\s/g, " ")))),
  };
}
