import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { MAX_FILE_BYTES } from "../../manifest/parse.js";
import type { Entry, Manifest } from "../../manifest/types.js";
import { messageOf, UserError } from "../../util/errors.js";
import { readText } from "../../util/text.js";
import { formatBytes } from "../../util/units.js";
import { editFile } from "../edit-file.js";
import { testYaml } from "../test/test-yaml.js";
import type { NamedTest } from "./as-test.js";
import { insertTest } from "./insert-test.js";
import type { Snippet } from "./wire.js";

const KEPT = 100;

/** The latest calls, as tests. The page names one by its id, so it can choose neither a file nor what is written. */
export class RecentTests {
  readonly #tests = new Map<string, { of: Pick<Entry, "kind" | "name">; test: NamedTest }>();

  keep({ kind, name }: Entry, test: NamedTest): string {
    const id = randomUUID();
    this.#tests.set(id, { of: { kind, name }, test });
    for (const old of [...this.#tests.keys()].slice(0, -KEPT)) this.#tests.delete(old);
    return id;
  }

  snippet(manifest: Manifest, id: string): Snippet {
    const { entry, file, test } = this.#find(manifest, id);
    try {
      const source = readText(join(manifest.root, file));
      const { start, end, text, lines } = insertTest(source, entry, test);
      const above = source.slice(0, start).split(/\r\n?|\n/);
      const column = (above.at(-1)?.length ?? 0) + 1;
      if (lines) return { text, hint: `Paste it after line ${above.length - (column === 1 ? 1 : 0)} of ${file}.` };
      const replaced = start === end ? "" : `, in place of ${source.slice(start, end)}`;
      return { text, hint: `Paste it at line ${above.length}, column ${column} of ${file}${replaced}.` };
    } catch (error) {
      const text = `${testYaml({ [test.name]: test.body }, { indent: 2 })}\n`;
      return { text, hint: `Indent it under the entry's "tests:". In ${file}, ${messageOf(error)}.` };
    }
  }

  /** Adds the test to its entry's file, and says what happened. */
  save(manifest: Manifest, id: string): string {
    const { entry, file, test } = this.#find(manifest, id);
    if (entry.project)
      throw new UserError(`"${entry.name}" is included from ${entry.project.name}, so its tests are kept there.`);
    let name = "";
    try {
      const changed = editFile(manifest.root, file, (source) => {
        const insertion = insertTest(source, entry, test);
        if (Buffer.byteLength(insertion.edited) > MAX_FILE_BYTES)
          throw new UserError(`it would be over ${formatBytes(MAX_FILE_BYTES)}. Split it, or use a smaller result`);
        name = insertion.name;
        return insertion.edited;
      });
      return changed ? `Saved in ${file} as "${name}".` : `${file} already has this test, as "${name}".`;
    } catch (error) {
      throw new UserError(`Not saved in ${file}: ${messageOf(error)}.`);
    }
  }

  #find({ entries }: Manifest, id: string) {
    const kept = this.#tests.get(id);
    if (!kept) throw new UserError(`Only the last ${KEPT} calls are kept. Make this one again.`);
    const entry = entries.find(({ kind, name }) => kind === kept.of.kind && name === kept.of.name);
    if (!entry) throw new UserError(`The manifest no longer has the ${kept.of.kind} "${kept.of.name}".`);
    return { entry, file: entry.place.file, test: kept.test };
  }
}
