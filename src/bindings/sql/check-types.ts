// Finds what does not fit the types that the database gave for a statement.

import type { TypeContext, ValueType } from "../../manifest/infer/context.js";
import type { ColumnType, ParameterType } from "../../manifest/infer/record.js";
import type { Reference } from "../../manifest/template.js";
import { maskedFields, namesOf } from "../../manifest/types.js";
import { choicesOf, composition, schemasAt, typesOf } from "../../schema/inspect.js";
import { Validator } from "../../schema/validator.js";
import type { SchemaObject } from "../../schema/walk.js";
import type { Finding } from "../../util/diagnostic.js";
import { type Path, unique } from "../../util/json.js";
import { suggest } from "../../util/text.js";

const isPresent = (type: string) => type !== "null";
const inWords = (types: string[]) =>
  types.filter((type) => type !== "integer" || !types.includes("number")).join(" or ");

/** Each value that an input's `enum` allows, or its items' does, and that the database would refuse. */
function refusedChoices({ root, schema }: ValueType, wanted: SchemaObject, validator: Validator): unknown[] {
  const ofItems = schemasAt(composition(root, schema), 0).flatMap((items) => choicesOf(root, items));
  const refused = [
    ...choicesOf(root, schema).filter((choice) => !validator.accepts(wanted, choice)),
    ...(wanted.items ? ofItems.filter((choice) => !validator.accepts(wanted, [choice])) : []),
  ];
  return unique(refused).filter((choice) => choice !== null);
}

function faultsOf(
  { text, path }: Reference,
  given: ValueType,
  { type: name = "this type", schema: wanted = {} }: ParameterType,
  validator: Validator,
): Finding[] {
  const has = typesOf(given.root, given.schema)?.filter(isPresent) ?? [];
  const takes = typesOf(wanted, wanted)?.filter(isPresent);
  if (!takes) return [];
  const fits = has.length === 0 || has.some((type) => takes.includes(type));
  const usual = inWords(takes.length > 1 ? takes.filter((type) => type !== "string") : takes);
  if (!fits) {
    const message = `${text} has the type ${inWords(has)}, but the database wants ${name} here`;
    const severity = given.isFromDocument ? "warning" : "error";
    return [{ code: "wrong-type", severity, message, hint: `Give it a value of the type ${usual}.` }];
  }
  if (path[0] !== "input") return [];

  const labels = [wanted, ...schemasAt([wanted], 0)].flatMap((node) => choicesOf(wanted, node));
  const names = labels.filter((label) => typeof label === "string");
  const limitsText = (node: SchemaObject) => ["pattern", "format", "enum", "const"].some((key) => key in node);
  if (wanted.pattern && String(has) === "string" && !composition(given.root, given.schema).some(limitsText)) {
    const message = `${text} may be any text, but the database wants ${name} here`;
    return [{ code: "wrong-type", severity: "warning", message, hint: `Give it the type ${usual}, or a \`pattern\`.` }];
  }
  return refusedChoices(given, wanted, validator).map((choice) => ({
    code: "wrong-type",
    message: `${text} may be ${JSON.stringify(choice)}, which is not a value of the database's ${name}`,
    hint: suggest(String(choice), names, "Take it out of the `enum`."),
  }));
}

export function checkParameters(bound: Reference[], parameters: ParameterType[], at: Path, context: TypeContext): void {
  const validator = context.once("sql parameters", () => new Validator({}));
  const told = new Set<string>();
  for (const [index, reference] of bound.entries()) {
    const parameter = parameters[index];
    const given = parameter?.schema && context.typeOfReference(reference);
    for (const fault of given ? faultsOf(reference, given, parameter, validator) : [])
      if (told.size < told.add(fault.message).size) context.report(at, { ...fault, atText: reference.text });
  }
}

/** A mask goes by the key, so an alias gets past it. It is a warning, since the author may mean that. */
export function checkAliases(columns: ColumnType[], at: Path, { action, report }: TypeContext): void {
  const masks = (action.masks ?? []).map((mask) => maskedFields([mask]));
  const hides = (fields: Set<string>, key: string) => namesOf(key.toLowerCase()).some((name) => fields.has(name));
  for (const { name, origin } of columns) {
    if (!origin || !masks.some((fields) => hides(fields, origin.column) && !hides(fields, name))) continue;
    report(at, {
      code: "bad-mask",
      severity: "warning",
      message: `"${name}" is the column "${origin.column}" of ${origin.table}, and gets past its mask under this name`,
      hint: `Add "${name}" to the mask's \`fields\`, or keep the name "${origin.column}".`,
      atText: name,
    });
  }
}
