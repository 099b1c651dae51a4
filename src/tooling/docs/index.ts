// The reference that `toolsheet docs` prints. It holds what a caller or an operator needs, and no binding.

import { secretVariables } from "../../app/credentials.js";
import { inputForClients } from "../../manifest/added-arguments.js";
import { requestHeadersOf } from "../../manifest/request-headers.js";
import {
  type Confirm,
  type Entry,
  KINDS,
  type Kind,
  type Manifest,
  mustBeSet,
  type Variable,
} from "../../manifest/types.js";
import { type Dict, unique, valueAt } from "../../util/json.js";
import { plural } from "../../util/text.js";
import { code, heading, inline, listItem, prose } from "./markdown.js";
import { anchorOf, SchemaWriter } from "./schema.js";

const SECTIONS: Record<Kind, string> = { tool: "Tools", resource: "Resources", prompt: "Prompts" };

const HINTS: Dict<[whenTrue: string, whenFalse: string]> = {
  readOnlyHint: ["read-only", "not read-only"],
  destructiveHint: ["destructive", "not destructive"],
  idempotentHint: ["idempotent", "not idempotent"],
  openWorldHint: ["open world", "closed world"],
};

/** The keywords of an input that takes no argument. */
const EMPTY_INPUT = ["type", "properties", "required", "additionalProperties", "title"];

const textOf = (value: unknown) => (typeof value === "string" ? value : "");
const paragraphs = (value: unknown) => prose(textOf(value)).join("\n");
const section = (title: string, blocks: string[]) => (blocks.some(Boolean) ? [heading(2, title), ...blocks] : []);

function variableItem([name, variable]: [string, Variable], secrets: string[]): string[] {
  const need = mustBeSet(variable) ? "required" : "optional";
  const notes = [variable.default === undefined ? need : `default ${code(variable.default)}`];
  if (secrets.includes(name)) notes.push("secret");
  return listItem(`${code(name)} (${notes.join(", ")})`, variable.description);
}

function confirmationOf({ confirm, action }: Entry): string {
  const asked = (when: string, given?: Confirm) => {
    const exception = given?.unless ? `, unless the caller has ${given.unless.map(code).join(" and ")}` : "";
    return given ? `the person is asked ${when}${exception}` : [];
  };
  const ofSteps = Object.values(action.steps ?? {}).flatMap((step) => asked("during the call", step.confirm));
  return unique([asked("first", confirm), ...ofSteps].flat()).join("; ");
}

function factsOf(entry: Entry): string[] {
  const { listing, scopes = [], tags = [], rateLimit, as, settings } = entry;
  const hints = Object.entries(HINTS).flatMap(([hint, [whenTrue, whenFalse]]) => {
    const value = valueAt(listing, ["annotations", hint]);
    return value === undefined ? [] : value ? whenTrue : whenFalse;
  });
  const uri = textOf(listing.uri ?? listing.uriTemplate);
  const facts = {
    URI: uri && code(uri),
    "Media type": listing.mimeType && code(textOf(listing.mimeType)),
    Hints: hints.join(", "),
    Scopes: scopes.map(code).join(", "),
    Tags: tags.map(code).join(", "),
    "Rate limit": rateLimit && `${plural(rateLimit.calls, "call")} in ${rateLimit.seconds} s`,
    Confirmation: confirmationOf(entry),
    Task: settings?.task,
    "Called by": settings?.viewOnly && "views only",
    "Result format": as?.toUpperCase(),
  };
  return Object.entries(facts).flatMap(([label, value]) => (value ? listItem(`${label}: ${value}`) : []));
}

function entryBlocks(entry: Entry, schemas: SchemaWriter): string[] {
  const { name, listing, wrapsOutput, outputForClients: output = entry.output } = entry;
  const input = inputForClients(entry);
  const title = inline(textOf(listing.title ?? valueAt(listing, ["annotations", "title"])));
  const takesArguments =
    Object.keys({ ...input.properties, ...input.required }).length > 0 ||
    input.additionalProperties !== false ||
    Object.keys(input).some((keyword) => !EMPTY_INPUT.includes(keyword));
  return [
    heading(3, code(name) + (title && `: ${title}`)),
    paragraphs(listing.description),
    factsOf(entry).join("\n"),
    ...(takesArguments ? schemas.blocks("Arguments", input) : []),
    ...(output ? schemas.blocks(wrapsOutput ? "Output, under `result`" : "Output", output) : []),
  ];
}

function sharedBlocks(schemas: SchemaWriter): string[] {
  const written = new Map<string, string[]>();
  // This loop also visits the schemas that it links to.
  for (const [name, { schema, root }] of schemas.linked)
    written.set(name, [
      heading(3, `<a id="${anchorOf(name)}"></a>${code(name)}`),
      ...schemas.blocks("Schema", root, schema),
    ]);
  return [...written.keys()].sort().flatMap((name) => written.get(name) ?? []);
}

export function referenceOf(manifest: Manifest): string {
  const { server, env, entries, schemas: shared } = manifest;
  const { info, instructions } = server;
  const schemas = new SchemaWriter(shared);
  // An included project's schemas are private, so they are written out where they are used.
  const unshared = new SchemaWriter({});
  const blocksOf = (kind: Kind) =>
    entries
      .filter((entry) => entry.kind === kind && !entry.internal)
      .flatMap((entry) => entryBlocks(entry, entry.project ? unshared : schemas));
  const secrets = secretVariables(manifest);
  const blocks = [
    heading(1, inline(textOf(info.title) || info.name)),
    paragraphs(info.description),
    `This is the reference of the MCP server ${code(info.name)}, version ${code(info.version)}.`,
    ...section("Instructions", [paragraphs(instructions)]),
    ...section("Environment variables", [
      Object.entries(env)
        .flatMap((entry) => variableItem(entry, secrets))
        .join("\n"),
    ]),
    ...section("Logins", [
      Object.entries(manifest.sourceTraits)
        .flatMap(([name, { login }]) =>
          login ? listItem(`${code(name)} acts as you, after ${code(`toolsheet login ${name}`)}`) : [],
        )
        .join("\n"),
    ]),
    ...section("Request headers", [
      requestHeadersOf(Object.values(manifest.sourceTraits))
        .flatMap((name) => listItem(`${code(name)}: the caller's own credential, which is passed on`))
        .join("\n"),
    ]),
    ...KINDS.flatMap((kind) => section(SECTIONS[kind], blocksOf(kind))),
    // These come last, since the entries decide which of them are used.
    ...section("Schemas", sharedBlocks(schemas)),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
