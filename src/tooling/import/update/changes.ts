import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { replaceFile } from "../../../util/replace-file.js";

/** Writes to a project's files that can be taken back. */
export class Changes {
  readonly #before = new Map<string, { file: string; content?: Buffer }>();

  constructor(private readonly root: string) {}

  get written(): string[] {
    return [...this.#before.keys()];
  }

  write(path: string, text: string): void {
    const given = join(this.root, path);
    const file = existsSync(given) ? realpathSync(given) : given;
    const content = existsSync(file) ? readFileSync(file) : undefined;
    if (content?.toString() === text) return;
    mkdirSync(dirname(file), { recursive: true });
    replaceFile(file, text);
    if (!this.#before.has(path)) this.#before.set(path, { file, content });
  }

  undo(): void {
    for (const { file, content } of this.#before.values()) {
      if (content) replaceFile(file, content);
      else rmSync(file);
    }
    this.#before.clear();
  }
}
