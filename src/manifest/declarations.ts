import { digest } from "../util/cache.js";
import { type Diagnostic, diagnostic, formatPlace, type Place } from "../util/diagnostic.js";
import type { Dict } from "../util/json.js";
import { type Declaration, keyOf } from "./compiled-file.js";
import type { Entry } from "./types.js";

export function duplicate(what: string, place: Place, first: Place): Diagnostic {
  const message = `${what} is given twice; the first is at ${formatPlace(first)}`;
  return diagnostic(place, { code: "duplicate", message, hint: "Rename or remove one." }, first);
}

export function duplicatesIn(entries: Entry[]): Diagnostic[] {
  const first = new Map<string, Place>();
  const found: Diagnostic[] = [];
  for (const { kind, name, uri, place } of entries) {
    const named = `the ${kind} "${name}"`;
    // Templates that differ only in their path variables' names match the same URIs.
    const pattern = uri?.replace(/(?<=\{[+#./]?)\w+(?=\})/g, "…");
    for (const what of pattern === undefined ? [named] : [named, `the URI ${pattern}`]) {
      const earlier = first.get(what);
      if (earlier) found.push(duplicate(what, place, earlier));
      else first.set(what, place);
    }
  }
  return found;
}

/** The declarations of all manifest files, merged. */
export class Declarations {
  readonly duplicates: Diagnostic[] = [];
  readonly #byKey = new Map<string, Declaration>();
  readonly #digests = new Map<string, string>();

  constructor(declarations: Declaration[]) {
    for (const declaration of declarations) {
      const key = keyOf(declaration.section, declaration.name);
      const first = this.#byKey.get(key);
      if (first) this.duplicates.push(duplicate(key.replace(/\.$/, ""), declaration.place, first.place));
      else this.#byKey.set(key, declaration);
    }
  }

  get(section: string, name = ""): unknown {
    return this.#byKey.get(keyOf(section, name))?.value;
  }

  section<T>(section: string): Dict<T> {
    return Object.fromEntries(this.#membersOf(section).map(({ name, value }) => [name, value as T]));
  }

  places(section: string): Dict<Place> {
    return Object.fromEntries(this.#membersOf(section).map(({ name, place }) => [name, place]));
  }

  #membersOf(section: string): Declaration[] {
    return [...this.#byKey.values()].filter((declaration) => declaration.section === section);
  }

  /** A hash of the values of these declarations, which tells whether a cached file that uses them is stale. */
  digest(keys: string[]): string {
    const id = keys.join();
    const known = this.#digests.get(id) ?? digest(JSON.stringify(keys.map((key) => this.#byKey.get(key)?.value)));
    this.#digests.set(id, known);
    return known;
  }
}
