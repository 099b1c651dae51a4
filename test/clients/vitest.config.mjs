import { defineConfig } from "vitest/config";
import base from "../vitest.config.mjs";

export default defineConfig({
  // The first run downloads the programs.
  test: { ...base.test, projects: undefined, include: ["test/clients/*.test.js"], exclude: [], testTimeout: 900_000 },
});
