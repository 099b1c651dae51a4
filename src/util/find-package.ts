import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";

/** Where Node finds a package from this folder. */
export function findPackage(name: string, from: string): string | undefined {
  const folder = join(from, "node_modules", name);
  if (existsSync(folder)) return realpathSync(folder);
  return from === dirname(from) ? undefined : findPackage(name, dirname(from));
}
