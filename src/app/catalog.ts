import { type CacheHints, type Entry, isTemplate, type Kind } from "../manifest/types.js";
import { propertiesOf, typesOf } from "../schema/inspect.js";
import type { Dict } from "../util/json.js";
import { clip, listSome, nearest } from "../util/text.js";
import { matchUri, parseUriTemplate, type UriTemplate, unescapeUnicode } from "../util/uri-template.js";
import { mayUse, type Requester } from "./call.js";
import type { Failure } from "./outcome.js";

const MAX_URI_LENGTH = 65_536;

export type Section = "tools" | "resources" | "resourceTemplates" | "prompts";

/** Every tool by name, even those that are hidden from clients. */
export type AllTools = () => Map<string, Entry>;

/**
 * How a client comes to know of an entry. A "listed" one may be left to a search, and a "pinned" one is listed even then.
 * One for the "host" is pinned too, but never suggested to a model. A "hidden" one is not named at all.
 */
export type Exposure = "listed" | "pinned" | "host" | "hidden";
export type ExposureOf = (entry: Entry, requester: Requester) => Exposure | undefined;

const sectionOf = (entry: Entry): Section => (isTemplate(entry) ? "resourceTemplates" : `${entry.kind}s`);

/** Finds entries by name and by URI. */
export class Catalog {
  readonly sections: Record<Section, Entry[]> = { tools: [], resources: [], resourceTemplates: [], prompts: [] };
  readonly #byName: Record<Kind, Map<string, Entry>> = { tool: new Map(), resource: new Map(), prompt: new Map() };
  #templates?: { entry: Entry; template: UriTemplate }[];

  constructor(
    entries: Entry[],
    private readonly rules: ExposureOf[],
  ) {
    for (const entry of entries) {
      this.sections[sectionOf(entry)].push(entry);
      this.#byName[entry.kind].set(entry.uri ?? entry.name, entry);
    }
  }

  /** The name of a resource is its URI, or its template as written. */
  get(kind: Kind, name: string): Entry | undefined {
    return this.#byName[kind].get(name);
  }

  exposure(entry: Entry, requester: Requester): Exposure {
    if (!mayUse(entry, requester)) return "hidden";
    for (const rule of this.rules) {
      const exposure = rule(entry, requester);
      if (exposure) return exposure;
    }
    return "listed";
  }

  /** Whether a hint or a search may name the entry. */
  maySuggest(entry: Entry, requester: Requester): boolean {
    return ["listed", "pinned"].includes(this.exposure(entry, requester));
  }

  /** The failure for a name that no entry has. Its hints leave out what the caller may not use. */
  unknown(kind: Kind, name: string, requester: Requester): Failure {
    const names = [...this.#byName[kind]].filter(([, other]) => this.maySuggest(other, requester)).map(([key]) => key);
    const near = nearest(name, names);
    const hint = near ? ` Did you mean "${near}"?` : names.length > 0 ? ` Available: ${listSome(names, 20)}.` : "";
    return { failure: "unknown-entry", message: `Unknown ${kind} "${clip(name, 200)}".${hint}` };
  }

  /** A plain URI wins over a template, and among templates the first. */
  resolve(uri: string): { entry: Entry; input: Dict } | Failure {
    if (uri.length > MAX_URI_LENGTH)
      return { failure: "invalid-input", message: `The URI is over ${MAX_URI_LENGTH} characters.` };
    const plain = this.get("resource", uri) ?? this.get("resource", unescapeUnicode(uri));
    if (plain && !isTemplate(plain)) return { entry: plain, input: {} };
    this.#templates ??= this.sections.resourceTemplates.map((entry) => ({
      entry,
      template: parseUriTemplate(entry.uri ?? ""),
    }));
    try {
      for (const { entry, template } of this.#templates) {
        const isList = (name: string) =>
          typesOf(entry.input, propertiesOf(entry.input)[name] ?? true)?.includes("array") === true;
        const input = matchUri(template, uri, isList);
        if (input) return { entry, input };
      }
    } catch {
      return {
        failure: "invalid-input",
        message: `The URI ${clip(uri, 200)} has a bad percent escape. A literal % is written %25.`,
      };
    }
    return notFound(uri);
  }
}

export function notFound(uri: string): Failure {
  return { failure: "not-found", message: `Resource not found: ${clip(uri, 200)}`, data: { uri } };
}

/** What one caller gets may differ from what another would, so no shared cache may keep it. */
export function cacheFor(hints: CacheHints | undefined, { caller, headers }: Requester): CacheHints | undefined {
  return hints && (caller || headers) ? { ...hints, cacheScope: "private" } : hints;
}
