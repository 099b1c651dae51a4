// `check --live` for a `sql` binding.

import type { BindContext } from "../../app/binding.js";
import { lookUp, parseTemplate, type Reference } from "../../manifest/template.js";
import { choicesOf, keywordOf, propertiesOf, typesOf } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import { ProbeWarning } from "../../util/errors.js";
import { type Dict, mapValues, own, toList } from "../../util/json.js";
import type { Database } from "./database.js";
import { fillIdentifiers, isIdentifier } from "./identifiers.js";
import type { SqlSpec } from "./spec.js";
import { parseStatement } from "./statement.js";

const SAMPLES: Dict = { integer: 1, "number,integer": 1, boolean: true };

/** A plausible value for an argument: one that its schema names, or else one of its type. */
function sampleOf(input: SchemaObject, schema: Schema): unknown {
  const [example] = toList(keywordOf(input, schema, "examples"));
  const ofType = own(SAMPLES, String(typesOf(input, schema)?.filter((type) => type !== "null")));
  return keywordOf(input, schema, "default") ?? example ?? choicesOf(input, schema)[0] ?? ofType;
}

export async function probe(
  spec: SqlSpec,
  { entry, env, source: open }: BindContext<Database>,
  signal: AbortSignal,
): Promise<unknown> {
  const { source, query, identifiers = [], write = false } = spec;
  if (query === undefined)
    return spec.adHoc ? (await open(source)).checkAdHoc(signal) : (await open(source)).describe(signal);
  const statement = parseStatement(parseTemplate(query));
  const scope = { input: mapValues(propertiesOf(entry.input), (schema) => sampleOf(entry.input, schema)), env };
  const valueFor = (reference: Reference) => lookUp(reference, scope);
  const unnamed = statement.references.find(
    (reference) => isIdentifier(reference, identifiers) && !valueFor(reference),
  );
  if (unnamed)
    throw new ProbeWarning({
      code: "not-tried",
      message: `the statement cannot be prepared without a name for ${unnamed.text}`,
      hint: "Give that input `examples`, a `default` or an `enum`.",
    });
  const database = await open(source);
  const filled = fillIdentifiers(statement, identifiers, database.quote, valueFor);
  await database.withSession(signal, (session) => session.prepare(filled, write));
  return spec.settings && database.checkSettings(signal, spec.settings);
}
