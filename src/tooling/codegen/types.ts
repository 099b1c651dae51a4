import { posix } from "node:path";
import { bindings } from "../../bindings/index.js";
import { readRecord } from "../../manifest/infer/record.js";
import { namedEntries, ownPart } from "../../manifest/projects.js";
import { type Entry, KINDS, type Manifest, parseModule } from "../../manifest/types.js";
import type { SchemaObject } from "../../schema/walk.js";
import { Aliases, hasDefaults } from "./aliases.js";
import { indent } from "./indent.js";
import { capitalize } from "./names.js";
import { docComment } from "./print-type.js";
import type { PrintedTypes } from "./printed.js";
import { stepMembers } from "./steps.js";
import { handlerUses } from "./uses.js";
import { valueTypes } from "./values.js";

export const GENERATED_FILE = "handlers/manifest.gen.ts";

export function importPath(from: string, to: string): string {
  const folder = posix.dirname(from);
  // Most handlers are beside the generated file, and `relative` is slow.
  const relative = posix.dirname(to) === folder ? posix.basename(to) : posix.relative(folder, to);
  const path = relative.replace(/\.(m?)ts$/, ".$1js");
  return path.startsWith("../") ? path : `./${path}`;
}

/** The text of the generated file. It holds types only, and the same manifest always gives the same text. */
export async function generateTypes(joined: Manifest, printed: PrintedTypes): Promise<string> {
  // Included entries can be called and pass through middleware. All else in an included project is private to it.
  const [manifest, entries] = [ownPart(joined), namedEntries(joined)];
  const record = readRecord(manifest.root);
  const aliases = new Aliases(manifest.schemas, record !== undefined, printed);
  const values = await valueTypes(joined, record, aliases);
  const print = ({ kind, name, project }: Entry, root: SchemaObject, part: string, filled = false) =>
    aliases.print(root, { root, owner: `${kind} ${name} ${part}`, filled, isIncluded: project !== undefined });
  async function member(entry: Entry): Promise<string> {
    const { kind, name, input, output, listing } = entry;
    const lines = [`input: ${await print(entry, input, "input", true)}`];
    const outputType = output && (await print(entry, output, "output"));
    if (outputType) lines.push(`output: ${outputType}`);
    const value = kind === "tool" && (await values.ofTool(entry));
    if (value && value !== outputType) lines.push(`value: ${value}`);
    return `${docComment(listing.description)}${JSON.stringify(name)}: {\n${lines.join("\n")}\n}\n`;
  }
  /** Each as its blocks of lines. */
  const interfaces: string[][] = [];
  for (const kind of KINDS) {
    const members: string[] = [];
    for (const entry of entries) if (entry.kind === kind) members.push(await member(entry));
    interfaces.push([`export interface ${capitalize(kind)}s {\n`, ...members, "}\n"]);
  }
  const sent: string[] = [];
  for (const entry of entries) {
    const { kind, name, input } = entry;
    if (kind === "tool" && hasDefaults(input))
      sent.push(`${JSON.stringify(name)}: ${await print(entry, input, "arguments")}\n`);
  }
  const steps = await stepMembers(manifest, values);
  interfaces.push(
    ["/** Each step that is a handler, with what it gets. */\nexport interface Steps {\n", steps, "}\n"],
    ["/** What a caller sends to each tool whose input has defaults. */\ninterface _Arguments {\n", ...sent, "}\n"],
  );
  if (values.rows !== undefined)
    interfaces.push(["/** A row of each table and view, by source. */\nexport interface Rows {\n", values.rows, "}\n"]);
  await aliases.declareAll();

  const variables = Object.entries(manifest.env).map(
    ([name, { optional, default: fallback, description }]) =>
      `${docComment(description)}${name}${optional && fallback === undefined ? "?" : ""}: string\n`,
  );
  const setup = manifest.setup && typeOfExport(manifest.setup);
  const head = `// Generated from manifest/ by \`toolsheet codegen\`. Edit the YAML, not this file.
// biome-ignore-all lint: generated
/* eslint-disable */
import type { generated as _ } from "toolsheet";

export type Tool<Name extends keyof Tools> = _.Tool<${handledTool(manifest)}, Context>;
export type Resource<Name extends keyof Resources> = _.Resource<Resources[Name], Context>;
export type Prompt<Name extends keyof Prompts> = _.Prompt<Prompts[Name], Context>;
export type Completion = _.Completion<Context>;
export type ResourceList = _.ResourceList<Context>;
export type Step<Entry extends keyof Steps, Name extends keyof Steps[Entry]> = _.Step<Steps[Entry][Name], Context>;
export type Middleware = _.Middleware<Context, ${middlewareEntries(entries)}>;
export type Context = _.HandlerContext<_.Context<State, Env>, Sources, Tools, _Arguments>;
export type HandlerContext = Context;
export type SetupContext = _.SetupContext<Env>;
export type State = ${setup ? `_.StateOf<${setup}>` : manifest.setup ? "unknown" : "undefined"};

export type Env = {\n${variables.join("")}};

export type Sources = {\n${sourceMembers(manifest)}};

`;
  const tail = `// An error below means that a handler does not match its YAML.
export type _Checks = {\n${checks(manifest).join("\n")}\n};
`;
  const declarations = [...interfaces, ...aliases.lines.map((line) => [line])];
  return indent([head, ...declarations.flatMap((blocks) => blocks.concat("\n")), tail]);
}

/** With a `select`, `output` describes what that gives, and not what the handler returns. */
function handledTool({ entries }: Manifest): string {
  const reshaped = entries.filter(({ output, action }) => output && action.select && action.traits.runsCode);
  const names = reshaped.map(({ name }) => JSON.stringify(name)).join(" | ");
  return names ? `Name extends ${names} ? Pick<Tools[Name], "input"> : Tools[Name]` : "Tools[Name]";
}

/** The compiler's work on a union of calls grows with the square of its size. */
const MOST_NARROWED = 500;

function middlewareEntries(entries: Entry[]): string {
  const isNarrowed = (kind: string) => entries.filter((entry) => entry.kind === kind).length <= MOST_NARROWED;
  return KINDS.map((kind) => (isNarrowed(kind) ? `${capitalize(kind)}s` : "_.AnyEntries")).join(", ");
}

function sourceMembers({ sources }: Manifest): string {
  const members = Object.entries(sources).map(([name, spec]) => {
    const type = bindings.find(({ key }) => key in spec)?.source?.handle.type;
    return `readonly ${JSON.stringify(name)}: ${type ? `_.${type}` : "unknown"}\n`;
  });
  return members.join("");
}

/**
 * The type of a handler's export. It is undefined for a JavaScript module, which `tsc` reads only if the project allows
 * it.
 */
function typeOfExport(reference: string): string | undefined {
  const { path, exported } = parseModule(reference);
  return path.endsWith("ts")
    ? `typeof import(${JSON.stringify(importPath(GENERATED_FILE, path))}).${exported}`
    : undefined;
}

function checks(manifest: Manifest): string[] {
  return handlerUses(manifest).flatMap(({ reference, type, label, isMiddleware }) => {
    const actual = typeOfExport(reference);
    if (!actual) return [];
    const undeclared = isMiddleware ? "" : `, _.None<_.UndeclaredInputs<${type}, ${actual}>>`;
    return `${JSON.stringify(label)}: [_.Implements<${type}, ${actual}>${undeclared}]`;
  });
}
