import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { watchPath } from "../../src/bindings/file/disk.js";
import { project, write } from "../support/project.js";

test("a change in the very tick that the watch began is told, and so is each later one", async () => {
  const root = project(Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`${index}.md`, ""])));
  const onChange = vi.fn();
  // Files 50 to 59 do not exist yet.
  const names = Array.from({ length: 60 }, (_, index) => `${index}.md`);
  for (const name of names) {
    onTestFinished(watchPath(join(root, name), onChange));
    write(root, { [name]: "edited" });
  }
  await expect.poll(() => onChange.mock.calls.length).toBe(60);
  for (const name of names) rmSync(join(root, name));
  await expect.poll(() => onChange.mock.calls.length).toBe(120);
});
