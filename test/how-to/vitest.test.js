import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { write } from "../support/project.js";
import { install, packagesIn, recipe, run, starter } from "./recipe.js";

const { page, files, scripts } = recipe("vitest");

/** What the page says under "What needs care". */
const CARE = {
  ".env": "REGION=saved",
  "manifest/care.yaml": {
    env: { REGION: { optional: true } },
    tools: { care: { handler: "handlers/care.js", rateLimit: "1/h" } },
  },
  "handlers/word.js": 'export const word = "real";',
  "handlers/care.js": `
    import { word } from "./word.js";
    export default (_, { env }) => [word, globalThis.stubbed, env.REGION].join(" ");`,
  "test/care.test.js": `
    import { loadProject } from "toolsheet";
    import { expect, test, vi } from "vitest";
    vi.mock("../handlers/word.js", () => ({ word: "mocked" }));
    test("what reaches a loaded project", { timeout: 0 }, async () => {
      vi.stubGlobal("stubbed", "stubbed");
      vi.stubEnv("REGION", "process");
      for (const project of [await loadProject({ env: {} }), await loadProject({ env: {} })]) {
        expect((await project.callTool("care")).content[0].text).toBe("real stubbed saved");
        expect(await project.callTool("care")).toMatchObject({ isError: true });
        await expect(project.callTool("refund", { amount: 20 }, { user: { sub: "bob" } })).rejects.toThrow("refunds");
        await project.close();
      }
    });`,
};

test("the page's tests pass, and their types check", async () => {
  const root = install(await starter(), [...packagesIn(page), "typescript", "@types/node"]);
  // Vitest's own limits of a few seconds would make this a test of speed.
  write(root, {
    ...files,
    ...CARE,
    "vitest.config.js": "export default { test: { testTimeout: 0, hookTimeout: 0 } };",
  });
  expect(await run(root, scripts[0].replace(/^npm install.*/, ""))).toMatch(/Tests +6 passed \(6\)/);

  const tsconfig = JSON.parse(readFileSync(join(root, "tsconfig.json"), "utf8"));
  write(root, { "tsconfig.json": JSON.stringify({ ...tsconfig, include: [...tsconfig.include, "test/*.ts"] }) });
  await run(root, "node node_modules/typescript/bin/tsc");
});
