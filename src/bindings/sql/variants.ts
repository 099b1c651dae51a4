// The statements that a `sql` binding can send, as far as they differ in their types.

import { nameOf, parseTemplate, type Reference } from "../../manifest/template.js";
import type { Entry, Manifest } from "../../manifest/types.js";
import { conjuncts, keywordOf, schemasAt, typesOf } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import { digest } from "../../util/cache.js";
import { type Dict, own, toList, valueAt } from "../../util/json.js";
import { isIdentifier } from "./identifiers.js";
import type { SqlSourceSpec, SqlSpec } from "./spec.js";
import { parseStatement, type Statement } from "./statement.js";

const MOST_VARIANTS = 64;

/** PostgreSQL is told the type of a number or a boolean, and may need it. Anything else is described as NULL. */
const SAMPLES: Dict = { integer: 1, "integer,number": 1, boolean: true };

export interface Variants {
  statement: Statement;
  /** For each choice of `identifiers`, the values to describe it with. There are none if the choices are not known. */
  variants: ((reference: Reference) => unknown)[];
  /** Changes with anything in the manifest that could change what the database says. */
  digest: string;
}

/** A schema that the value of an input always fits. */
function schemaAt(input: SchemaObject, { path: [scope, ...names] }: Reference): Schema {
  if (scope !== "input") return true;
  return names.reduce<Schema>((schema, name) => ({ allOf: schemasAt(conjuncts(input, schema), name) }), input);
}

function sampleOf(input: SchemaObject, reference: Reference): unknown {
  const types = typesOf(input, schemaAt(input, reference))?.filter((type) => type !== "null");
  return own(SAMPLES, String(types?.sort())) ?? null;
}

function namesFor(input: SchemaObject, reference: Reference): unknown[] {
  const schema = schemaAt(input, reference);
  return toList(keywordOf(input, schema, "enum") ?? keywordOf(input, schema, "const")).filter((name) => name !== null);
}

function combinations(choices: Map<string, unknown[]>): Dict[] {
  const count = [...choices.values()].reduce((product, names) => product * names.length, 1);
  if (count === 0 || count > MOST_VARIANTS) return [];
  return [...choices].reduce<Dict[]>(
    (partial, [key, names]) => partial.flatMap((chosen) => names.map((name) => ({ ...chosen, [key]: name }))),
    [{}],
  );
}

export function variantsOf(spec: SqlSpec, { sources }: Manifest, { input }: Entry): Variants {
  const { source, query = "", identifiers = [], write = false } = spec;
  const { url, files, settings } = (valueAt(sources, [source, "sql"]) ?? {}) as Partial<SqlSourceSpec>;
  const statement = parseStatement(parseTemplate(query));
  const named = statement.references.filter((reference) => isIdentifier(reference, identifiers));
  const choices = new Map(named.map((reference) => [nameOf(reference), namesFor(input, reference)]));
  // A statement is described without its settings, and these two decide which table a name stands for.
  const picksTables = Object.keys({ ...settings, ...spec.settings }).some((key) => /^(search_path|role)$/i.test(key));
  const variants = (picksTables ? [] : combinations(choices)).map(
    (chosen) => (reference: Reference) =>
      named.includes(reference) ? chosen[nameOf(reference)] : sampleOf(input, reference),
  );
  // Git may have checked a file out with CRLF.
  const text = statement.pieces.join("\0").replaceAll("\r\n", "\n").trim();
  const values = variants.map((valueFor) => statement.references.map(valueFor));
  return { statement, variants, digest: digest(JSON.stringify([url, files, text, write, values])).slice(0, 16) };
}
