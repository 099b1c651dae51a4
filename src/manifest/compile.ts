// Parses and compiles one manifest file. This is the slow part of loading, so it is imported only on a cache miss.

import { resolve } from "node:path";
import type { Schema } from "../schema/walk.js";
import { diagnostic, type Place, under } from "../util/diagnostic.js";
import { type Dict, isObject } from "../util/json.js";
import { checkAuth } from "./check-auth.js";
import { checkPlainText } from "./check-plain-text.js";
import { checkSchema } from "./check-schema.js";
import { createChecker } from "./checker.js";
import {
  type CompileContext,
  type CompiledFile,
  type Declaration,
  type Include,
  keyOf,
  type NamedFolder,
  type SelectScope,
} from "./compiled-file.js";
import type { Declarations } from "./declarations.js";
import { compileEntry } from "./entry.js";
import { manifestFormat } from "./format.js";
import { includesIn } from "./include/compile.js";
import { type ParsedDocument, type ParsedFile, parseFile } from "./parse.js";
import { checkPolicy, policyOf } from "./policy.js";
import { pathFrom } from "./projects.js";
import { readStamped } from "./stamp.js";
import { folderKeys, type Syntax } from "./syntax.js";
import { type Dependency, type Entry, KINDS, parseModule, type Variable } from "./types.js";

const SECTIONS = ["server", "env", "schemas", "sources"];

/**
 * A parsed file whose declarations are known. Its entries are compiled by `finish`, once every file has been parsed.
 */
export interface PendingFile {
  declarations: Declaration[];
  finish(declared: Declarations): Promise<CompiledFile>;
}

/** `path` leads to an included project's root, and opens the name of each file in its diagnostics. */
export function createCompiler(root: string, syntax: Syntax, path = ""): (file: string) => PendingFile {
  const format = manifestFormat(syntax);
  return (file) => pendingFile(root, parseFile(root, file, format, pathFrom({ path }, file)), syntax);
}

function pendingFile(root: string, { stamp, documents, diagnostics }: ParsedFile, syntax: Syntax): PendingFile {
  const declarations = documents.flatMap((document) => declarationsOf(document, syntax));
  return {
    declarations,
    async finish(declared) {
      const entries: Entry[] = [];
      const dependencies: Dependency[] = [];
      const folders: NamedFolder[] = [];
      const includes: Include[] = [];
      const uses = new Set<string>();
      const lookUp = (section: string, name: string) => {
        uses.add(keyOf(section, name));
        return declared.get(section, name);
      };
      const names = (section: string) => Object.keys(declared.section(section));
      let reads: Dict<string> | undefined;
      const read = (file: string) => {
        // A file that cannot be read is listed too, so that `--watch` sees it mended.
        reads = { ...reads, [file]: "" };
        const found = readStamped(resolve(root, file));
        reads[file] = found.stamp;
        return found.text;
      };
      const selects: [Place, string, SelectScope?][] = [];
      const defaults = documents.map(({ data }) => data.defaults).filter(isObject);
      for (const document of documents) {
        const ctx: CompileContext = {
          ...document,
          ...syntax,
          lookUp,
          defaults,
          read,
          templates: new Set(),
          checkSelect: (at, expression, scope) => selects.push([document.locate(at), expression, scope]),
          names,
          schemas: { get: (name) => lookUp("schemas", name) as Schema | undefined, names: () => names("schemas") },
          dependOn: (at, path, exported) => dependencies.push({ ...document.locate(at), path, exported }),
        };
        compileDocument(entries, ctx);
        folders.push(...foldersIn(ctx));
        includes.push(...includesIn(ctx));
      }
      if (entries.length + folders.length + includes.length === 0) documents.forEach(checkUnusedDefaults);
      for (const [place, expression, scope] of selects) {
        const fault = (await import("./check-select.js")).selectFault(expression, scope);
        if (fault) diagnostics.push(diagnostic(place, fault));
      }
      const usesDigest = declared.digest([...uses]);
      const named = { reads, folders, includes: includes.length > 0 ? includes : undefined };
      return { stamp, declarations, diagnostics, entries, dependencies, uses: [...uses], usesDigest, ...named };
    },
  };
}

function checkUnusedDefaults({ data, report }: ParsedDocument): void {
  if (sectionOf(data, "defaults").length === 0) return;
  report(["defaults"], {
    code: "unused-defaults",
    severity: "warning",
    message: "`defaults` applies only to the entries of its own file, and this file has none",
    hint: "Move it to the file with the entries. For every file, write its keys under `server`.",
    atKey: true,
  });
}

function sectionOf<T = Dict>(data: Dict, section: string): [string, T][] {
  return isObject(data[section]) ? (Object.entries(data[section]) as [string, T][]) : [];
}

function declarationsOf({ data, locate }: ParsedDocument, syntax: Syntax): Declaration[] {
  const named = SECTIONS.flatMap((section) =>
    sectionOf<unknown>(data, section).map(([name, value]) => ({
      section,
      name,
      value: value ?? {},
      place: locate([section, name], true),
    })),
  );
  const single = ["setup", "auth", ...Object.keys(folderKeys(syntax))]
    .filter((section) => section in data)
    .map((section) => ({ section, name: "", value: data[section], place: locate([section], true) }));
  return [...named, ...single];
}

function foldersIn(ctx: CompileContext): NamedFolder[] {
  return Object.keys(folderKeys(ctx)).flatMap((key) => {
    const path = ctx.data[key];
    if (typeof path !== "string") return [];
    if (path === "") {
      ctx.report([key], { code: "bad-value", message: `${key} is empty`, hint: "Name a folder." });
      return [];
    }
    ctx.dependOn([key], path);
    return { key, path, place: ctx.locate([key]), policy: policyOf(ctx, {}).policy };
  });
}

function compileDocument(entries: Entry[], ctx: CompileContext): void {
  const { data } = ctx;
  if (typeof data.setup === "string") {
    const { path, exported } = parseModule(data.setup);
    ctx.dependOn(["setup"], path, exported);
  }
  for (const section of ["server", "defaults"]) checkPolicy(ctx, [section], data[section]);
  if (data.auth && !ctx.isMalformed(["auth"])) checkAuth(ctx, data.auth);
  for (const [name, variable] of sectionOf<Variable | null>(data, "env")) {
    if (!variable?.secret || variable.default === undefined) continue;
    const message = "a secret cannot have a default: the manifest is no place for its value";
    ctx.report(["env", name, "default"], {
      code: "secret-in-manifest",
      message,
      hint: "Put it in .env, or mark it `optional: true`.",
    });
  }
  for (const [name, schema] of sectionOf<Schema>(data, "schemas")) {
    checkSchema(schema, ctx.schemas, under(ctx.report, "schemas", name));
  }
  for (const [name, source] of sectionOf(data, "sources")) checkSource(ctx, name, source);
  for (const kind of KINDS) {
    for (const [name, written] of sectionOf(data, `${kind}s`)) entries.push(compileEntry(ctx, kind, name, written));
  }
  checkPlainText(ctx, data, entries);
}

function checkSource(ctx: CompileContext, name: string, source: Dict): void {
  const path = ["sources", name];
  if (ctx.isMalformed(path)) return;
  const kinds = ctx.bindings.filter((binding) => binding.source);
  const [binding, ...others] = kinds.filter(({ key }) => key in source);
  if (binding && others.length === 0)
    binding.source?.check(source[binding.key], createChecker(ctx, [...path, binding.key]));
  else {
    const hint = `Give it exactly one of: ${kinds.map(({ key }) => key).join(", ")}.`;
    ctx.report(path, { code: "bad-source", message: `the source "${name}" must be of one kind`, hint, atKey: true });
  }
}
