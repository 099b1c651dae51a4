// Converts a document's operations to the declarations of a manifest.

import { attempt, type Notes, textOf } from "../../../bindings/http/openapi/document.js";
import { UserError } from "../../../util/errors.js";
import { type Dict, valueAt } from "../../../util/json.js";
import { fileStem, Names } from "../imported.js";
import { normalizeSchema } from "../normalize.js";
import { Arguments, type EarlierArguments } from "./arguments.js";
import { largeResultKeys } from "./large-results.js";
import { listOperations, type Operation, snakeCase } from "./operations.js";
import { Schemas } from "./schemas.js";
import { Sources } from "./sources.js";
import { type Tool, toTool } from "./tool.js";
import { splitUpload } from "./uploads.js";

export const SECTIONS = ["env", "sources", "schemas", "tools"] as const;
export type Section = (typeof SECTIONS)[number];

/** A variable, source, schema or tool that an import declares. */
export interface Declaration {
  section: Section;
  name: string;
  /** What it stands for in the document, whatever it is named. */
  keys: string[];
  /** The name of its file. */
  stem: string;
  value: Dict;
}

export interface Conversion {
  api: string;
  url?: string;
  /** The path of the document's copy in the project. */
  copy: string;
  names: Record<Section, Names>;
  choose(all: Operation[]): Operation[];
  /** Runs before the tools are named. */
  beforeNaming?(operations: Operation[]): void;
  /** For the operation with this key. */
  earlierArguments?(key: string): EarlierArguments | undefined;
}

export interface Converted {
  declarations: Declaration[];
  operations: Operation[];
  changed: string[];
  skipped: string[];
}

export const namesFor = (taken: (section: Section) => string[]) =>
  Object.fromEntries(SECTIONS.map((section) => [section, new Names(taken(section))])) as Conversion["names"];

/** A method and a path without its query or the names of its variables, so that a document's equals a binding's. */
export const routeOf = (method: string, path: string) =>
  `${method.toUpperCase()} ${path.replace(/\$?\{[^{}]*\}/g, "{}").replace(/[?#].*/s, "")}`;

export const keyOf = ({ method, path, name }: Operation) => `${routeOf(method, path)} ${name}`;

/** Derives a short name from the title. For example, "Swagger Petstore - OpenAPI 3.0" gives `petstore`. */
export function apiName(document: Dict): string {
  const title = textOf(valueAt(document, ["info", "title"])) ?? "";
  const words = title.replace(
    /\(.*\)|'s\b|\b(swagger|open ?api|apis?|rest|http|the|documentation|v?\d[\d.]*)\b/gi,
    " ",
  );
  return snakeCase(words.toLowerCase(), "api", 24);
}

/** The file that an operation goes in is named after its first tag, or else the first fixed segment of its path. */
export const groupOf = ({ tags, path }: Pick<Operation, "tags" | "path">) =>
  fileStem(tags[0] ?? /\/(?!v\d|api\/)([a-z][\w-]*)/i.exec(path)?.[1] ?? "");

export function convert(document: Dict, conversion: Conversion): Converted {
  const { api, url, names, choose, beforeNaming, earlierArguments } = conversion;
  const [changed, skipped] = [new Set<string>(), new Set<string>()];
  const notes: Notes = { changed: (text) => changed.add(text), skipped: (text) => skipped.add(text) };
  const sources = new Sources(document, api, url, names, notes);
  const schemas = new Schemas(document, names.schemas, notes);
  const chosen = choose(listOperations(document, notes)).flatMap((each) => splitUpload(document, each, schemas, notes));
  beforeNaming?.(chosen);

  const tools: { name: string; tool: Tool; operation: Operation }[] = [];
  const keys = new Names([], "~");
  const switchesFor = largeResultKeys(document, notes);
  for (const operation of chosen) {
    const key = keys.claim(keyOf(operation));
    const isNew = !names.tools.given.has(key);
    const name = names.tools.claim(operation.name, key);
    const what = `${operation.method.toUpperCase()} ${operation.path}`;
    const tool = attempt(notes, what, () => {
      const { keys = new Map<string, string>(), hasWholeBody = false } = earlierArguments?.(key) ?? {};
      const args = new Arguments(name, schemas, notes, { keys: new Map(), hasWholeBody });
      const fresh = toTool(document, operation, args, sources);
      // Only now is it known which of the earlier arguments remain. The keys of the others are free.
      const kept = [...keys].filter(([slot]) => args.keys.has(slot));
      if (kept.every(([slot, old]) => args.keys.get(slot) === old)) return fresh;
      const renamed = new Arguments(name, schemas, notes, { keys: new Map(kept), hasWholeBody });
      return toTool(document, operation, renamed, sources);
    });
    if (!tool) continue;
    if (isNew && name !== operation.name)
      notes.changed(`${operation.id}: named ${name}, as ${operation.name} is taken`);
    tools.push({ name, tool: { ...tool, ...switchesFor(name, operation, tool) }, operation });
  }
  if (tools.length === 0)
    throw new UserError(["The document has no operation under `paths` that can be a tool.", ...skipped].join("\n"));

  const shared = schemas.usedBy(tools.map(({ tool }) => tool.input ?? true));
  for (const [name, schema] of Object.entries(shared))
    normalizeSchema(schema, schemas, false, (text) => notes.changed(`${name}.${text}`));
  for (const { name, tool } of tools)
    if (tool.input) normalizeSchema(tool.input, schemas, true, (text) => notes.changed(`${name}.input.${text}`));

  const stems = new Names([], "-");
  const declare = (section: Section, stem: string, values: Dict): Declaration[] =>
    Object.entries(values).map(([name, value]) => ({
      section,
      name,
      keys: names[section].keysOf(name),
      stem: stems.claim(stem, section === "tools" ? `tag ${stem}` : stem),
      value: JSON.parse(JSON.stringify(value)),
    }));
  const written = sources.write(conversion.copy);
  const declarations = [
    ...declare("env", "sources", written.env),
    ...declare("sources", "sources", written.sources),
    ...declare("schemas", "schemas", shared),
    ...tools.flatMap(({ name, tool, operation }) => declare("tools", groupOf(operation), { [name]: tool })),
  ];
  const operations = tools.map(({ operation }) => operation);
  return { declarations, operations, changed: [...changed], skipped: [...skipped] };
}
