import {
  attempt,
  dictOf,
  isTrue,
  itemsOf,
  resolve,
  textOf,
  Unsupported,
} from "../../../bindings/http/openapi/document.js";
import { OWNED_HEADERS } from "../../../bindings/http/openapi/operations.js";
import { escapeTemplate } from "../../../manifest/template.js";
import type { SchemaObject } from "../../../schema/walk.js";
import { type Dict, own, toList } from "../../../util/json.js";
import { isHeaderName } from "../../../util/text.js";
import { type Arguments, inputReference, slotOf } from "./arguments.js";
import type { Operation } from "./operations.js";

/** The parts of an `http` binding that parameters and the body both add to. */
export interface Request {
  query: Dict<string>;
  join: Dict<string>;
  indexed: string[];
  headers: Dict<string>;
  contentTypes: Dict<string>;
}

const PLACES = ["path", "query", "header", "cookie", "body", "formData"];
const SEPARATORS: Dict<string> = { form: ",", spaceDelimited: " ", pipeDelimited: "|", tabDelimited: "\t" };

/** The separator between a list's items, or undefined if the list repeats its key. */
export function separatorOf({ style = "form", explode = style === "form" }: Dict): string | undefined {
  return isTrue(explode) ? undefined : own(SEPARATORS, String(style));
}

/**
 * Adds an operation's parameters as arguments, and returns the template of its path. `filled` lists the parameters that
 * the source's credentials supply, which are skipped.
 */
export function addParameters(
  document: Dict,
  operation: Operation,
  filled: string[],
  args: Arguments,
  request: Request,
): string {
  // The operation's own parameters come after those of its path, so they override them.
  const parameters = new Map<string, Dict>();
  for (const written of itemsOf(operation.spec.parameters)) {
    const parameter = resolve(document, written);
    parameters.set(slotOf(String(parameter.in), String(parameter.name)), parameter);
  }
  const [path = "", search] = operation.path.replace(/#.*/, "").split("?");
  const keys = new Map<string, string>();
  const template = path.replace(/(\$?)\{([^{}]+)\}|\$(?=\{)/g, (_match, dollar: string, name?: string) => {
    if (name === undefined) return "%24";
    const key = keys.get(name) ?? addPathParameter(name, parameters.get(slotOf("path", name)), args);
    keys.set(name, key);
    // A "$" just before a reference would escape it.
    return (dollar && "%24") + inputReference(key);
  });
  for (const [name, value] of new URLSearchParams(search)) request.query[name] = escapeTemplate(value);
  for (const [slot, parameter] of parameters) {
    if (parameter.in === "path" || filled.includes(slot)) continue;
    const add = () => addParameter(parameter, args, request);
    if (isTrue(parameter.required)) add();
    else attempt(args.notes, `${args.tool}, optional parameter`, add);
  }
  return template.startsWith("/") ? template : `/${template}`;
}

function schemaOf(parameter: Dict, args: Arguments): SchemaObject {
  const [mediaType] = Object.keys(dictOf(parameter.content));
  const written = mediaType ? { type: "string", contentMediaType: mediaType } : dictOf(parameter.schema);
  const description = textOf(parameter.description) ?? written.description;
  const isRequired = isTrue(parameter.required);
  return args.schemas.convert({ ...written, description }, `${args.tool}.${parameter.name}`, isRequired);
}

function addPathParameter(name: string, declared: Dict | undefined, args: Arguments): string {
  if (!declared) args.notes.changed(`${args.tool}: {${name}} is in the path but is not declared; taken as text`);
  const parameter = declared ?? { name, schema: { type: "string" } };
  if ((parameter.style ?? "simple") !== "simple")
    throw new Unsupported(`"${name}" has the path style ${parameter.style}`);
  return args.add(name, "path", schemaOf(parameter, args), true);
}

function addParameter(parameter: Dict, args: Arguments, request: Request): void {
  const name = String(parameter.name);
  const place = String(parameter.in);
  const meant = PLACES.find((known) => known !== place && known.toLowerCase() === place.toLowerCase());
  if (meant) throw new Unsupported(`"${name}" has \`in: ${place}\`, and letter case counts; write \`in: ${meant}\``);
  if (place !== "query" && place !== "header") throw new Unsupported(`"${name}" is sent in a ${place}`);
  if (place === "header" && OWNED_HEADERS.includes(name.toLowerCase())) {
    args.notes.skipped(`${args.tool}, header ${name}: it cannot be an argument; if need be, set it under \`headers:\``);
    return;
  }
  if (place === "header" && !isHeaderName(name)) throw new Unsupported(`"${name}" is no header name`);
  if (place === "header" && (parameter.style ?? "simple") !== "simple")
    throw new Unsupported(`"${name}" has the header style ${parameter.style}`);
  const schema = schemaOf(parameter, args);
  const { type, properties = {} } = args.schemas.open(schema);
  const add = () => args.add(name, place, schema, isTrue(parameter.required));
  if (toList(type).includes("object") && parameter.style !== "deepObject") {
    const members = Object.keys(properties);
    if (place === "header" || separatorOf(parameter) || !members.length || members.some((key) => /[^\w-]/.test(key)))
      throw new Unsupported(`"${name}" is an object in a style that the http binding does not write`);
    const key = add();
    for (const member of members) request.query[member] = inputReference(key, member);
  } else if (place === "header") request.headers[name] = inputReference(add());
  else {
    request.query[name] = inputReference(add());
    if (parameter.style === "deepObject") request.indexed.push(name);
    const separator = separatorOf(parameter);
    if (separator && (!type || toList(type).includes("array"))) request.join[name] = separator;
  }
}
