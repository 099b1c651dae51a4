import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const common = {
  root: fileURLToPath(new URL("..", import.meta.url)),
  // Generous, because most tests spawn processes. No test asserts a speed.
  testTimeout: 300_000,
  hookTimeout: 120_000,
  expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
};

const named = (name, more) => ({ test: { ...common, name, include: [`test/**/*.${name}.test.js`], ...more } });

// A file's name gives its project: `a.unit.test.js`, `a.browser.test.js`, `a.soak.test.js`, and otherwise integration.
const bySuffix = [
  // Needs no build and no server.
  named("unit", { provide: { sharedServers: null } }),
  // Opens a browser.
  named("browser"),
  // Keeps a server under load or under faults for long.
  named("soak"),
];
const integration = named("integration", {
  include: ["test/**/*.test.js"],
  // The clients' tests install other programs, and have a command of their own.
  exclude: ["test/clients/**", ...bySuffix.flatMap(({ test }) => test.include)],
});

export default defineConfig({
  test: {
    ...common,
    projects: [...bySuffix, integration],
    globalSetup: ["test/support/scratch.js", "test/support/shared-servers.js"],
    // The scratch folder holds several installs, and removing it holds up the last worker's exit.
    teardownTimeout: 120_000,
    maxWorkers: 2,
    // The official clients warn of every format that they do not know.
    onConsoleLog: (text) => !text.startsWith("unknown format"),
  },
});
