import type { JSONSchema } from "json-schema-to-typescript";
import { BYTES } from "../../manifest/infer/type.js";
import { MASKED } from "../../manifest/types.js";
import { conjuncts, keywordOf, propertiesOf, typesOf, unionsOf } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import { type Dict, mapValues, toList, unique } from "../../util/json.js";
import type { PrintedTypes } from "./printed.js";

interface Printing {
  root: SchemaObject;
  /** The type name of a reference. */
  nameOf(ref: string): string;
  /** Whether the type is of a value with its defaults filled in, such as a handler's input. */
  filled: boolean;
  /** Whether it is of a value that code is given, in which bytes and masked fields are not text. */
  isValue?: boolean;
}

const STAND_INS = new Map<unknown, string>([
  [MASKED, "_.Masked"],
  [BYTES, "_.Bytes"],
]);

const OPTIONS = { bannerComment: "", format: false, $refOptions: { resolve: { external: false } } };

/** Escapes text so that it cannot end its comment or act as a compiler directive. */
const commentText = (text: string) =>
  text
    .trim()
    .replaceAll("*/", "*\\/")
    .replace(/@(?=ts-)/g, "@\u200b")
    .replace(/\r\n?|[\u2028\u2029]/g, "\n");

export function docComment(text: unknown): string {
  if (typeof text !== "string") return "";
  const lines = commentText(text).split("\n");
  return lines.length === 1 ? `/** ${lines[0]} */\n` : `/**\n${lines.map((line) => `* ${line}\n`).join("")}*/\n`;
}

/** The TypeScript type of a canonical schema. */
export function printType(schema: Schema, printing: Printing, printed: PrintedTypes): Promise<string> {
  const { root, filled, isValue } = printing;
  // With no reference, the text follows from the schema alone. With one, it depends on targets and their aliases too.
  if (!root.$defs && typeof schema === "object")
    return printed.get(schema, `${+filled}${+!!isValue}`, () => printPrepared(prepare(schema, printing)));
  const prepared = prepare(schema, printing);
  return printed.get(prepared, "", () => printPrepared(prepared));
}

async function printPrepared(prepared: Dict): Promise<string> {
  // The library takes longer to load than all the rest of a small codegen.
  const { compile } = await import("json-schema-to-typescript");
  const wrapper = { type: "object", properties: { it: prepared }, required: ["it"], additionalProperties: false };
  const code = await compile(wrapper as JSONSchema, "Wrapper", OPTIONS);
  return code.slice(code.indexOf("it: ") + 4, code.lastIndexOf("}")).trim();
}

/**
 * Rebuilds a schema from the few keywords that json-schema-to-typescript handles correctly. Given the original, the
 * library would fetch references from the network, name types after titles, paste `tsType` as code and misread
 * `prefixItems`.
 */
function prepare(schema: Schema, printing: Printing, inherited?: SchemaObject, outerTypes?: string[]): Dict {
  if (typeof schema === "boolean") return { tsType: schema ? "unknown" : "never" };
  const values = schema.enum ?? ("const" in schema ? [schema.const] : undefined);
  const literal = (value: unknown) => (printing.isValue && STAND_INS.get(value)) || JSON.stringify(value);
  if (values) return { tsType: unique(values.map(literal)).join(" | ") || "never" };

  const { root } = printing;
  const hasProperties = conjuncts(root, schema).some((node) => node.properties);
  // A keyword such as `properties` suggests a type only if no schema of the same value names one.
  const allowed = typesOf(root, schema) ?? outerTypes ?? (hasProperties ? ["object"] : undefined);
  const inner = (child: Schema) => prepare(child, printing, schema.properties ? schema : inherited, allowed);
  const composed = [
    ...(schema.$ref ? [reference(schema.$ref, printing, allowed)] : []),
    ...(schema.allOf ?? []).map(inner),
    ...unionsOf(schema).map((branches) => ({ anyOf: branches.map(inner) })),
  ].filter((part) => !("tsType" in part) || part.tsType !== "unknown");
  const isConditional = Object.keys(conditionalProperties(root, schema, {})).length > 0;
  const hasMembers = schema.properties || schema.required || (isConditional && allowed);
  const implied = hasMembers ? "object" : schema.items || schema.prefixItems ? "array" : undefined;
  const types = toList(schema.type ?? (implied && (allowed ?? implied)));
  const saysNothingMore = composed.length > 0 && String(types) === "object" && !hasMembers;
  const variants = saysNothingMore
    ? []
    : types.map((type) => ofType(type, schema, printing, composed.length > 0 ? schema : inherited));
  const parts = [...(variants.length > 1 ? [{ anyOf: variants }] : variants), ...composed];
  return parts.length > 1 ? { allOf: parts } : (parts[0] ?? { tsType: "unknown" });
}

/** The alias of a schema with no `type` is an object or a list, though the schema lets any scalar through. */
function reference(ref: string, { root, nameOf }: Printing, allowed: string[] = []): Dict {
  const scalars = typesOf(root, { $ref: ref }) ? [] : allowed.filter((type) => type !== "object" && type !== "array");
  const alias = { tsType: nameOf(ref) };
  return scalars.length > 0 ? { anyOf: [alias, ...scalars.map((type) => ({ type }))] } : alias;
}

function ofType(type: string, schema: SchemaObject, printing: Printing, context?: SchemaObject): Dict {
  const inner = (child: Schema = true) => prepare(child, printing);
  if (type === "array") {
    if (!schema.prefixItems) return { type, items: inner(schema.items) };
    const minItems = Math.min(Number(schema.minItems ?? 0), schema.prefixItems.length);
    return {
      type,
      items: schema.prefixItems.map(inner),
      minItems,
      additionalItems: schema.items === false ? false : inner(schema.items),
    };
  }
  if (type !== "object") return { type };

  const { root, filled } = printing;
  const { properties = {}, required = [] } = schema;
  const defaulted = Object.entries(properties).filter(
    ([, child]) => filled && keywordOf(root, child, "default") !== undefined,
  );
  const named = { ...Object.fromEntries(required.map((name) => [name, true])), ...properties };
  const members = mapValues({ ...named, ...conditionalProperties(root, schema, named) }, (child) => {
    const description = keywordOf(root, child, "description");
    return { ...inner(child), ...(typeof description === "string" && { description: commentText(description) }) };
  });
  // An index signature would hide typos, so an object with properties gets one only where the schema asks for it.
  const others = [...Object.values(schema.patternProperties ?? {}), ...toList<Schema>(schema.additionalProperties)];
  const isFreeForm = Object.keys(members).length === 0 && !context;
  const open = others.length > 0 ? others.filter((other) => other !== false) : isFreeForm ? [true] : [];
  if (open.length === 0 && isFreeForm) return { tsType: "{ [key: string]: never }" };
  const rest = open.length === 1 && isFreeForm ? inner(open[0]) : { tsType: "unknown" };
  return {
    type,
    properties: members,
    required: [...required, ...defaulted.map(([name]) => name)],
    additionalProperties: open.length > 0 && rest,
  };
}

/**
 * The properties that only a conditional schema declares. They are typed `unknown`, because they may be anything when
 * the condition does not hold.
 */
function conditionalProperties(root: SchemaObject, schema: SchemaObject, named: Dict): Dict<Schema> {
  const branches = [schema.then, schema.else, ...Object.values(schema.dependentSchemas ?? {})];
  const declared = propertiesOf(root, { allOf: branches.filter((branch) => branch !== undefined) });
  return mapValues(declared, (_child, name) => (Object.hasOwn(named, name) ? undefined : true));
}
