// Caches how each binding compares with a document. Comparing a few hundred takes longer than the rest of `check`.

import type { TypeContext } from "../../../manifest/infer/context.js";
import { actionsOf, type Manifest, type Project } from "../../../manifest/types.js";
import { digest, readCachedBytes, writeCached } from "../../../util/cache.js";
import { type Dict, valueAt } from "../../../util/json.js";
import type { ApiFile } from "./api.js";
import type { Verdict } from "./match.js";

export class Verdicts {
  readonly #cache: ApiFile["cache"];
  readonly #earlier: Dict<Verdict>;
  readonly #current: Dict<Verdict> = {};
  /** The specs of the bindings that have yet to ask. The cache is written after the last. */
  readonly #waiting: Set<unknown>;
  #isChanged = false;

  constructor({ entries, sources }: Manifest, document: string, { file, key }: ApiFile["cache"], owner?: Project) {
    this.#cache = { file: `${file}-verdicts`, key };
    this.#earlier = JSON.parse(readCachedBytes(this.#cache.file, key)?.toString() ?? "{}");
    const users = entries
      .filter(({ project }) => project?.path === owner?.path)
      .flatMap(actionsOf)
      .filter(({ traits: { source = "" } }) => valueAt(sources, [source, "http", "openapi"]) === document);
    this.#waiting = new Set(users.map(({ spec }) => spec));
  }

  /** `facts` must have all that `judge` reads, apart from the document and the types of references. */
  of(facts: unknown, { entry, action }: TypeContext, judge: () => Verdict): Verdict {
    const text = JSON.stringify([facts, entry.middleware, actionsOf(entry).indexOf(action)]);
    // A step's type may come from anywhere in the project.
    const key = /\$\{\s*steps/.test(text) ? undefined : digest(text + JSON.stringify(entry.input));
    const known = key === undefined ? undefined : this.#earlier[key];
    const verdict = known ?? judge();
    if (key !== undefined) {
      this.#current[key] = verdict;
      this.#isChanged ||= !known;
    }
    this.#waiting.delete(action.spec);
    if (this.#waiting.size === 0 && this.#isChanged)
      writeCached(this.#cache.file, JSON.stringify(this.#current), this.#cache.key);
    return verdict;
  }
}
