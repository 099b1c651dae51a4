import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** One folder for all that a run writes, caches included. */
export default function setup() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "toolsheet-test-")));
  process.env.TOOLSHEET_SCRATCH = folder;
  process.env.TOOLSHEET_CACHE = join(folder, "cache");
  process.env.TOOLSHEET_LOGINS = join(folder, "logins");
  return () => rmSync(folder, { recursive: true, force: true });
}
