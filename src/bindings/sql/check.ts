// The load-time checks of a `sql` binding and of its source.

import type { Checker } from "../../manifest/syntax.js";
import { isCallers, nameOf, wholeReference } from "../../manifest/template.js";
import type { Path } from "../../util/json.js";
import { suggest } from "../../util/text.js";
import { checkExactlyOne } from "../exactly-one.js";
import { statementFault } from "./check-statement.js";
import { dialectOf, URL_FORMS, unsupportedKey } from "./dialects.js";
import { rowCountsIn } from "./row-counts.js";
import type { SqlSourceSpec, SqlSpec } from "./spec.js";
import { parseStatement, type Statement } from "./statement.js";

const FORMS = ["query", "file", "adHoc", "describe"] as const;

const refuse = (checker: Checker, path: Path, message: string, hint: string, atKey = false) =>
  checker.report(path, { code: "bad-sql", message, hint, atKey });

/** A URL that comes from a variable is checked when the source opens. */
function checkKeys(url: string, given: Pick<SqlSourceSpec, "files" | "settings">, checker: Checker): void {
  const dialect = dialectOf(url);
  const fault = dialect && unsupportedKey(dialect, given);
  if (fault) refuse(checker, [fault.key], fault.message, "Remove it.", true);
}

export function checkSource(spec: SqlSourceSpec, checker: Checker): void {
  const [start] = checker.template(spec.url, ["url"], "never");
  if (typeof start !== "object" && !dialectOf(spec.url))
    refuse(checker, ["url"], "this is not a database URL", URL_FORMS);
  checkKeys(spec.url, spec, checker);
  checker.withCaller().data(spec.settings, ["settings"], "never");
  for (const [index, file] of (spec.files ?? []).entries())
    if (checker.template(file, ["files", index], "never").every((part) => typeof part === "string"))
      checker.dependOn(file);
}

/** Puts the content of `file` in `query`. */
export function expand(spec: SqlSpec, checker: Checker): SqlSpec {
  const given = FORMS.filter((key) => spec[key] !== undefined && spec[key] !== false);
  checkExactlyOne(checker, "bad-sql", FORMS, given);
  return spec.file === undefined ? spec : { ...spec, query: checker.read(spec.file, ["file"]) };
}

/** It is a warning, since a call that gives the value works. */
function checkRowCounts({ tokens, references }: Omit<Statement, "pieces">, at: Path, checker: Checker): void {
  const isCount = rowCountsIn(tokens.map(({ text }) => text.toLowerCase()));
  for (const [index, reference] of references.entries()) {
    if (!isCount[index] || checker.factsOf(reference)?.isAlwaysPresent !== false) continue;
    checker.report(at, {
      code: "optional-reference",
      severity: "warning",
      message: `${reference.text} may be absent, and this database cannot take NULL as a limit or an offset`,
      hint: "Make it required, or give it a default.",
    });
  }
}

function checkQuery({ query = "", file, identifiers = [] }: SqlSpec, url: string, checker: Checker): void {
  const at = [file === undefined ? "query" : "file"];
  const { tokens, references } = parseStatement(checker.template(query, at, "anywhere"));
  const fault = statementFault(tokens, identifiers, checker);
  if (fault) refuse(checker, at, fault.message, fault.hint);
  if (file !== undefined && tokens.length === 0) refuse(checker, at, `${file} holds no statement`, "Write one there.");
  if (!fault && dialectOf(url)?.needsRowCounts) checkRowCounts({ tokens, references }, at, checker);
  for (const [index, name] of identifiers.entries()) {
    const reference = references.find((candidate) => nameOf(candidate) === name);
    const path = ["identifiers", index];
    if (!reference)
      refuse(
        checker,
        path,
        `the query does not refer to "${name}"`,
        suggest(name, references.map(nameOf), "Remove it."),
      );
    else if (checker.factsOf(reference)?.isAlwaysPresent === false) {
      const message = `${reference.text} may be absent, and a name cannot be NULL`;
      refuse(checker, path, message, "Make it required, or give it a default.");
    }
  }
}

function checkAdHoc(adHoc: string, hasSettings: boolean, checker: Checker): void {
  if (!isCallers(wholeReference(checker.template(adHoc, ["adHoc"], "never"))))
    refuse(checker, ["adHoc"], "adHoc must be one reference and nothing else", "Write ${input.sql}, or use `query`.");
  if (hasSettings) {
    const message = "a caller's own statement could change the `settings` with set_config";
    refuse(
      checker,
      ["adHoc"],
      message,
      "Give it a source without `settings`, whose user may see all that it can read.",
      true,
    );
  }
}

export function checkSpec(spec: SqlSpec, checker: Checker): void {
  const { query, adHoc, describe, one, settings } = spec;
  const source = checker.source(spec.source) as Partial<SqlSourceSpec> | undefined;
  checkKeys(source?.url ?? "", { settings }, checker);
  checker.data(settings, ["settings"], "never");
  if (typeof one === "string") checker.template(one, ["one"], "never");
  if (typeof describe === "string") checker.template(describe, ["describe"], "whole");
  if (query !== undefined) checkQuery(spec, source?.url ?? "", checker);
  else if (adHoc !== undefined) checkAdHoc(adHoc, Boolean(settings ?? source?.settings), checker);

  const form = query === undefined && (adHoc === undefined ? describe && "describe" : "adHoc");
  const unused = [
    "write",
    "identifiers",
    ...(form === "describe" ? ["one", "maxRows", "partial"] : []),
  ] as (keyof SqlSpec)[];
  for (const key of form ? unused.filter((name) => spec[name]) : [])
    refuse(checker, [key], `${key} cannot go with ${form}`, "Remove it, or use `query`.", true);
}
