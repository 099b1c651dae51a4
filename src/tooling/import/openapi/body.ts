import { dictOf, isJson, isTrue, textOf, Unsupported } from "../../../bindings/http/openapi/document.js";
import { escapeTemplate } from "../../../manifest/template.js";
import { canonicalize } from "../../../schema/canonical.js";
import { keywordOf, typesOf } from "../../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../../schema/walk.js";
import { type Dict, toList, valueAt } from "../../../util/json.js";
import { type Arguments, inputReference } from "./arguments.js";
import { type Members, membersOf } from "./members.js";
import { type Request, separatorOf } from "./parameters.js";
import { fileIn } from "./uploads.js";

/** The `http` binding's body key for each media type, in order of preference. Any other type is sent as `raw`. */
const ENCODINGS = [
  ["body", /^application\/json\s*(;|$)/i],
  ["body", /^[^;]*[/+]json\s*(;|$)|^\*\/\*/i],
  ["form", /^application\/x-www-form-urlencoded/i],
  ["multipart", /^multipart\/form-data/i],
] as const;
const TEXTUAL = /^text\/|[/+](xml|yaml|sdp|graphql|x-ndjson|jsonl|json-seq)\b/i;

/** Adds the arguments of a request body, and returns the part of the `http` binding that sends it. */
export function addBody(body: Dict, args: Arguments, request: Request): Dict {
  const content = dictOf(body.content);
  const types = Object.keys(content);
  const offers = ENCODINGS.flatMap(([key, pattern]) =>
    types.filter((type) => pattern.test(type)).map((type) => [key, type] as const),
  );
  const [key, type = types[0]] = offers.find(([, each]) => fitsSchema(each, content, args)) ?? offers[0] ?? [];
  if (type === undefined) return {};
  const media = dictOf(content[type]);
  const isRequired = isTrue(body.required);
  const schema = args.schemas.convert(media.schema, `${args.tool}.body`);
  const description = textOf(body.description);
  if (key === undefined || (key === "body" && fileIn(schema, args.schemas) === "one")) {
    if (type.startsWith("multipart/")) throw new Unsupported(`its body is ${type}`);
    const isText = TEXTUAL.test(type);
    const whole = isText ? { type: "string", description: description ?? `The body, as ${type}.` } : bytes(description);
    const fallback = isText ? "text/plain" : "application/octet-stream";
    const contentType = type.includes("*") ? fallback : escapeTemplate(type);
    return {
      raw: { contentType, [isText ? "text" : "base64"]: inputReference(args.add("body", "request", whole, true)) },
    };
  }
  const members = membersOf(schema, args.schemas, args.schemas.readOnlyIn(media.schema));
  if (key === "multipart") return { multipart: multipartOf(members, media, args, request) };
  if (key === "body" && !/^application\/json$|\*/i.test(type)) request.headers["Content-Type"] = escapeTemplate(type);
  if (key === "form") addFormStyles(dictOf(media.encoding), request);
  // The body stays one argument where separate ones would lose a constraint.
  if (!members.isLossless || args.earlier.hasWholeBody) {
    const whole = { ...schema, ...(description && { description }) };
    return { [key]: inputReference(args.add("body", "request", whole, isRequired)) };
  }
  if (!isRequired && members.required.size > 0)
    args.notes.changed(
      `${args.tool}: its optional body is always sent, so it requires ${[...members.required].join(", ")}`,
    );
  const fields = [...members.properties].map(([name, property]) => [
    name,
    inputReference(args.add(name, "body", property, members.required.has(name))),
  ]);
  return { [key]: Object.fromEntries(fields) };
}

/** A JSON Patch is a list of operations, and a merge patch is not. Documents often give one schema for both. */
function fitsSchema(type: string, content: Dict, args: Arguments): boolean {
  const [, patch] = /[/-](json|merge)-patch\+json/.exec(type.toLowerCase()) ?? [];
  if (!patch) return true;
  const written = args.schemas.convert(dictOf(content[type]).schema, `${args.tool}.body`);
  const { schema } = canonicalize(written, args.schemas, () => {});
  const isList = typesOf(schema, schema)?.includes("array") ?? keywordOf(schema, schema, "items") !== undefined;
  return isList === (patch === "json");
}

function addFormStyles(encodings: Dict, request: Request): void {
  for (const [name, written] of Object.entries(encodings)) {
    const encoding = dictOf(written);
    const separator = separatorOf(encoding);
    const type = typesIn(encoding).find(isJson);
    if (encoding.style === "deepObject") request.indexed.push(name);
    else if (separator) request.join[name] = separator;
    // OpenAPI says that a style overrides the content type.
    else if (type && !("style" in encoding || "explode" in encoding)) request.contentTypes[name] = type;
  }
}

/** The media types that an encoding names, without its wildcards. */
function typesIn(encoding: unknown): string[] {
  const types = textOf(dictOf(encoding).contentType)?.split(",") ?? [];
  return types.map((type) => type.trim()).filter((type) => type.includes("/") && !type.includes("*"));
}

/** Adds the argument of a part that is not a file. */
function addPart(
  name: string,
  schema: SchemaObject,
  encoding: unknown,
  isRequired: boolean,
  args: Arguments,
  request: Request,
): string {
  const types = typesIn(encoding);
  const isData = holdsObjects(schema, args);
  // OpenAPI's defaults are JSON for an object and plain text for the rest, which a part with no type already is.
  const type = isData ? (types.find(isJson) ?? types[0] ?? "application/json") : types[0];
  if (type && type !== "text/plain") request.contentTypes[name] = type;
  // The binding writes data only as JSON, so the caller writes any other format.
  const isWritten = isData && type && type !== "text/plain" && !isJson(type);
  const description = [args.schemas.open(schema).description, `(As ${type})`].filter(Boolean).join(" ");
  return inputReference(args.add(name, "body", isWritten ? { type: "string", description } : schema, isRequired));
}

/** Whether every value of a schema, apart from null, is an object or a list of objects. */
function holdsObjects(schema: Schema | undefined, args: Arguments, depth = 0): boolean {
  const { type, properties, items, allOf = [], anyOf, oneOf } = args.schemas.open(schema);
  if (toList(type).includes("object") || properties) return true;
  if (depth > 3) return false;
  const holds = (part: Schema) => holdsObjects(part, args, depth + 1);
  const choices = (anyOf ?? oneOf ?? []).filter((choice) => args.schemas.open(choice).type !== "null");
  return [...toList<Schema>(items), ...allOf].some(holds) || (choices.length > 0 && choices.every(holds));
}

function bytes(description = "The content."): SchemaObject {
  return { type: "string", contentEncoding: "base64", description: `${description} (In base64)` };
}

function multipartOf(
  { properties, required, isLossless }: Members,
  media: Dict,
  args: Arguments,
  request: Request,
): Dict {
  if (properties.size === 0) throw new Unsupported("its multipart body names no parts");
  if (!isLossless) args.notes.changed(`${args.tool}: the parts of its body are checked one by one, not as a whole`);
  const parts = [...properties].map(([name, schema]) => {
    const file = fileIn(schema, args.schemas);
    const encoding = valueAt(media, ["encoding", name]);
    if (!file) return [name, addPart(name, schema, encoding, required.has(name), args, request)];
    const content = bytes(args.schemas.open(schema).description);
    const argument = file === "one" ? content : { type: "array", items: content };
    const key = args.add(name, "body", argument, required.has(name));
    // Many APIs infer a file's type from its name, so the name is an argument too.
    const named = { type: "string", default: key, description: `The file name of ${key}, with its extension.` };
    const filename = inputReference(args.add(`${key}_filename`, "body", named, false));
    const type = textOf(dictOf(encoding).contentType) ?? textOf(args.schemas.open(schema).contentMediaType);
    const choose = { type: "string", description: `The media type of ${key}: ${type}.` };
    // Where the API takes several types, only the caller knows which one the file has.
    const contentType =
      type && /[*,]/.test(type)
        ? inputReference(args.add(`${key}_content_type`, "body", choose, false))
        : type && escapeTemplate(type);
    return [name, { base64: inputReference(key), filename, contentType }];
  });
  return Object.fromEntries(parts);
}
