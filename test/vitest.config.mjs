import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    root: fileURLToPath(new URL("..", import.meta.url)),
    include: ["test/**/*.test.js"],
    // These install other programs, and have a command of their own.
    exclude: ["test/clients/**"],
    globalSetup: ["test/support/scratch.js", "test/support/shared-servers.js"],
    // Generous, because most tests spawn processes. No test asserts a speed.
    testTimeout: 300_000,
    hookTimeout: 120_000,
    // The scratch folder holds several installs, and removing it holds up the last worker's exit.
    teardownTimeout: 120_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 2,
    // The official clients warn of every format that they do not know.
    onConsoleLog: (text) => !text.startsWith("unknown format"),
  },
});
