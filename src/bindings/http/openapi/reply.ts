// The type of what the `http` binding gives for an operation.

import type { TypeContext, ValueType } from "../../../manifest/infer/context.js";
import { propertiesOf, typesOf } from "../../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../../schema/walk.js";
import { type Dict, own, type Path } from "../../../util/json.js";
import { isBareKey, type Pages } from "../spec.js";
import { dictOf, isJson } from "./document.js";
import { successesOf, tryResolve } from "./operations.js";
import { headerOf, type Request } from "./request.js";
import type { Route } from "./routes.js";
import { anyOf, memberOf } from "./values.js";

const HEADERS: Schema = { type: "object", additionalProperties: { type: "string" } };

const objectWith = (properties: Dict<Schema>): SchemaObject => ({
  type: "object",
  required: Object.keys(properties),
  properties,
  additionalProperties: false,
});

/** The schema of each body that the call may succeed with. One that is not known to be JSON may be anything. */
function bodiesOf(request: Request, { spec: operation }: Route, empty: Schema): Schema[] {
  const { api, spec } = request;
  const responses = dictOf(operation.responses);
  const accepted = (spec.ok ?? []).map(String).map((status): [string, Dict] => {
    const written = own(responses, status) ?? own(responses, `${status[0]}XX`) ?? responses.default;
    return [status, tryResolve(api.document, written) ?? {}];
  });
  const successes = successesOf(api.document, operation);
  if (successes.length === 0) return [true];
  const asked = headerOf(request, "accept")?.split(",")[0]?.trim() ?? "*/*";
  // With `pages`, a status in `ok` ends the list.
  return [...successes, ...(spec.pages ? [] : accepted)].map(([status, response]) => {
    if (["204", "205", "304"].includes(status)) return empty;
    const content = dictOf(response.content);
    const offered = Object.keys(content);
    const type = offered.includes(asked) ? asked : (offered.find(isJson) ?? offered.find((each) => each === "*/*"));
    if (type === undefined || !(isJson(type) || type === "*/*")) return true;
    const schema = api.types.reply.convert(dictOf(content[type]).schema);
    return isJson(type) || !typesOf(api.types.reply.root, schema)?.includes("string") ? schema : true;
  });
}

/** Reads a path as `readPath` does: as a key of the body if it can be one. */
function typeAt(body: ValueType | undefined, text: string, path: Path, context: TypeContext): ValueType | undefined {
  const isKey = isBareKey(text) || (body && Object.hasOwn(propertiesOf(body.root, body.schema), text));
  return context.checkExpression(isKey ? JSON.stringify(text) : text, body, path);
}

function pagedType(body: ValueType | undefined, { items, next, hasMore }: Pages, context: TypeContext): ValueType {
  const { url, cursor } = next === "link" ? {} : next;
  for (const [key, text] of Object.entries({ hasMore, "next.url": url, "next.cursor": cursor }))
    if (text !== undefined) typeAt(body, text, ["pages", ...key.split(".")], context);
  const list = items === undefined ? body : typeAt(body, items, ["pages", "items"], context);
  const { root = {}, schema = true } = list ?? {};
  const types = typesOf(root, schema)?.filter((type) => type !== "null");
  if (types?.length && !types.includes("array")) {
    const lists = Object.entries(propertiesOf(root, schema)).filter(([, each]) =>
      typesOf(root, each)?.includes("array"),
    );
    context.report(items === undefined ? ["pages"] : ["pages", "items"], {
      code: "api-type",
      severity: "warning",
      message: `the document has no list ${items === undefined ? "as the body" : `at ${items}`}`,
      hint: `Give the list's path as \`items\`${lists[0] ? `, such as ${items ? `${items}.` : ""}${lists[0][0]}` : ""}.`,
      atKey: items === undefined,
    });
  }
  const all = objectWith({
    items: { type: "array", items: memberOf(root, schema, 0) },
    truncated: { type: "boolean" },
  });
  return { schema: all, root, isFromDocument: true };
}

/** It also checks the paths of `pages` and `failIf`. */
export function replyType(request: Request, route: Route, context: TypeContext): ValueType {
  const { api, spec } = request;
  const isPlain = context.entry.kind !== "tool" && !spec.full && !spec.pages;
  const bodies: Schema[] =
    route.method === "head" ? [{ type: "null" }] : bodiesOf(request, route, isPlain ? { const: "" } : { type: "null" });
  const schema = bodies.includes(true) ? true : anyOf(bodies);
  const body = schema === true ? undefined : api.types.replyType(schema);
  if (typeof spec.failIf === "string") typeAt(body, spec.failIf, ["failIf"], context);
  if (spec.pages) return pagedType(body, spec.pages, context);
  if (spec.full)
    return api.types.replyType(objectWith({ status: { type: "integer" }, headers: HEADERS, body: schema }));
  return api.types.replyType(route.method === "head" ? HEADERS : schema);
}
