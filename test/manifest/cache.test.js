import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { cacheFile, readCache } from "../../src/manifest/cache.js";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { CHECKOUT, project } from "../support/project.js";

const FOLDER = join(CHECKOUT, "test/format-1");
const NAMES = readdirSync(FOLDER).filter((name) => existsSync(join(FOLDER, name, "manifest")));

test.each(NAMES)("the entries of %s come from the cache as they were compiled", async (name) => {
  vi.stubEnv("TOOLSHEET_CACHE", project());
  const root = join(FOLDER, name);
  const load = async () => JSON.parse(JSON.stringify((await loadManifest(root, features)).manifest.entries));
  const compiled = await load();
  expect(readCache(cacheFile(root))).not.toEqual({});
  expect(await load()).toEqual(compiled);
});
