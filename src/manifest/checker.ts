// Implements the `Checker` with which bindings check their templates, sources and files at load time.

import { composition, keywordOf, memberSchemas, propertiesOf, requiredOf, typesOf } from "../schema/inspect.js";
import type { Schema, SchemaObject } from "../schema/walk.js";
import { type Finding, type Report, under } from "../util/diagnostic.js";
import { codeOf, messageOf } from "../util/errors.js";
import { own, type Path, valueAt } from "../util/json.js";
import { suggest } from "../util/text.js";
import { type CompileContext, templateKey } from "./compiled-file.js";
import { checkRequestReference } from "./request-headers.js";
import type { Absence, Checker, Facts } from "./syntax.js";
import { formatReference, parseTemplate, type Reference, referencesOf, stringsIn, wholeReference } from "./template.js";
import type { Variable } from "./types.js";

const badReference = (message: string, hint: string): Finding => ({ code: "bad-template", message, hint });

function checkInput(input: SchemaObject, { path, text }: Reference): Facts | Finding {
  let schema: Schema = input;
  let present = true;
  for (const [index, step] of path.slice(1).entries()) {
    const parts = composition(input, schema);
    const properties = propertiesOf(input, schema);
    const members: Schema[] = parts.flatMap((part) => [
      ...memberSchemas(part, step),
      ...(/^\d+$/.test(step) ? memberSchemas(part, Number(step)) : []),
    ]);
    const freeForm: boolean =
      schema !== input && Object.keys(properties).length === 0 && keywordOf(input, schema, "type") === "object";
    const member: Schema | undefined =
      own(properties, step) ?? members.find(Boolean) ?? (freeForm ? { type: "object" } : undefined);
    if (member === undefined) {
      const dotted = path.slice(index + 1).join(".");
      const hint = Object.hasOwn(properties, dotted)
        ? `Write ${formatReference([...path.slice(0, index + 1), dotted])}.`
        : suggest(step, Object.keys(properties), "Declare it under `input.properties`.");
      return badReference(`${text} names no input`, hint);
    }
    present &&= requiredOf(input, schema).includes(step) || keywordOf(input, member, "default") !== undefined;
    schema = member;
  }
  const choices = keywordOf(input, schema, "enum") as unknown[] | undefined;
  return { isAlwaysPresent: present, types: typesOf(input, schema), choices };
}

/** The steps of an entry, as one of them sees them. */
export interface StepNames {
  earlier: string[];
  all: string[];
}

function checkStep({ path: [, name = ""], text }: Reference, { earlier, all }: StepNames): Facts | Finding {
  // A step's value has no schema, so a member that turns out to be absent fails the call.
  if (earlier.includes(name)) return { isAlwaysPresent: true };
  if (all.includes(name)) return badReference(`${text} has not run yet`, "A step can refer only to those above it.");
  return badReference(`${text} names no step`, suggest(name, earlier, "No step comes before this one."));
}

function checkReference(
  ctx: CompileContext,
  input: SchemaObject | undefined,
  reference: Reference,
  steps?: StepNames,
  hasRequest = false,
): Facts | Finding {
  const [scope, name = "", ...rest] = reference.path;
  if (scope === "request") return checkRequestReference(reference, hasRequest);
  if (scope === "steps" && name && steps) return checkStep(reference, steps);
  if (scope === "input" && input && !hasRequest) return checkInput(input, reference);
  if (scope === "user" && name && input) {
    if (ctx.lookUp("auth", "") !== undefined) return { isAlwaysPresent: true };
    return badReference(`${reference.text} needs a caller who has signed in`, "Add `auth:` to the manifest.");
  }
  if (scope === "env" && name && rest.length === 0) {
    const variable = ctx.lookUp("env", name) as Variable | undefined;
    if (variable) return { isAlwaysPresent: !variable.optional || variable.default !== undefined, types: ["string"] };
    return badReference(
      `${reference.text} is not declared`,
      `${suggest(name, ctx.names("env"), "")} Declare it under \`env:\`.`.trim(),
    );
  }
  const usual = input ? '${input.name}, ${input["any name"]} or ${env.NAME}' : "${env.NAME}";
  const forms = hasRequest ? "${env.NAME}, ${request.headers.name} or ${user.claim}" : usual;
  return badReference(
    `${reference.text} is not a reference that can be used here`,
    `Write ${forms}, or $\${ for a literal \${.`,
  );
}

/** `path` ends in the binding's key. Without `input`, as in a source, templates can refer only to the environment. */
export function createChecker(
  ctx: CompileContext,
  path: Path,
  input?: SchemaObject,
  steps?: StepNames,
  hasRequest?: boolean,
): Checker {
  const report: Report = under(ctx.report, ...path);
  const checker: Checker = {
    report,
    dependOn: (file, exported) => ctx.dependOn(path, file, exported),
    data(value, at, absence) {
      for (const [text, inner] of stringsIn(value, at)) checker.template(text, inner, absence);
    },
    expression: (text, at) => ctx.checkSelect([...path, ...at], text),
    factsOf(reference) {
      const facts = checkReference(ctx, input, reference, steps, hasRequest);
      return "code" in facts ? undefined : facts;
    },
    source(name, kind = String(path.at(-1)), key = "source") {
      const source = ctx.lookUp("sources", name);
      const spec = valueAt(source, [kind]);
      if (spec !== undefined) return spec;
      const message = source ? `the source "${name}" is not of the kind ${kind}` : `there is no source "${name}"`;
      const fitting = ctx.names("sources").filter((other) => valueAt(ctx.lookUp("sources", other), [kind]));
      report([key], { code: "bad-source", message, hint: suggest(name, fitting, "Declare it under `sources:`.") });
      return undefined;
    },
    withCaller: (options) => createChecker(ctx, path, input ?? {}, steps, options?.andRequest),
    read(file, at) {
      ctx.dependOn([...path, ...at], file);
      try {
        return ctx.read(file);
      } catch (error) {
        // A missing file has a diagnostic of its own.
        const finding = { code: "unreadable", message: `${file}: ${messageOf(error)}`, hint: "Save it as UTF-8 text." };
        if (codeOf(error) !== "ENOENT") report(at, finding);
        return undefined;
      }
    },
    template(text: string, at: Path, absence: Absence, file?: string) {
      const template = parseTemplate(text);
      if (text.includes("${")) ctx.templates.add(templateKey([...path, ...at], text));
      const mayBeAbsent = absence === "anywhere" || (absence === "whole" && wholeReference(template));
      for (const reference of referencesOf(template)) {
        const facts = checkReference(ctx, input, reference, steps, hasRequest);
        const tell = (finding: Finding) => {
          const line = file && text.slice(0, text.indexOf(reference.text)).split("\n").length;
          const message = file ? `${file}:${line}: ${finding.message}` : finding.message;
          report(at, { ...finding, message, atText: reference.text });
        };
        if ("code" in facts) tell(facts);
        else if (!facts.isAlwaysPresent && !mayBeAbsent) {
          const message = `${reference.text} may be absent, which would leave a gap in this text`;
          tell({ code: "optional-reference", message, hint: "Make it required, or give it a default." });
        }
      }
      return template;
    },
  };
  return checker;
}
