// Checks a request's parameters and body against its operation.

import { typesOf } from "../../../schema/inspect.js";
import type { Schema } from "../../../schema/walk.js";
import { isObject, type Path, valueAt } from "../../../util/json.js";
import { BODY_KEYS, type HttpSourceSpec, type HttpSpec, placeOfParameter, targetOf } from "../spec.js";
import type { Api } from "./api.js";
import { dictOf, isJson, isTrue, itemsOf } from "./document.js";
import { OWNED_HEADERS, tryResolve } from "./operations.js";
import type { Route } from "./routes.js";
import { anyOf, memberOf, type Values } from "./values.js";

export interface Request {
  api: Api;
  spec: HttpSpec;
  source: HttpSourceSpec;
  /** The source's URL, as far as it is known. */
  url: string;
}

interface Parameter {
  place: string;
  name: string;
  isRequired: boolean;
  schema: Schema;
  /** Set for an object whose members are sent under their own names. */
  isSpread?: boolean;
}

/** The headers of HTTP itself, which documents do not list. */
const STANDARD =
  /^((accept|content|if)(-.*)?|authorization|cache-control|cookie|origin|prefer|range|referer|user-agent)$/;

const queryIn = (url: string) => [...new URLSearchParams(/\?([^#]*)/.exec(url)?.[1])];

/** An operation's parameters. One whose reference leads nowhere is undefined. */
export function parametersOf({ document, types }: Api, { spec, path }: Route): (Parameter | undefined)[] {
  const found = new Map<string, Parameter | undefined>();
  // Some documents tell operations apart by a query in the path.
  for (const [name] of queryIn(path))
    found.set(`query ${name}`, { place: "query", name, isRequired: true, schema: true });
  for (const written of itemsOf(spec.parameters)) {
    const parameter = tryResolve(document, written);
    const { in: place, name, required, style = "form", explode = style === "form" } = parameter ?? {};
    const schema = types.request.convert(parameter?.schema);
    const isSpread = style === "form" && isTrue(explode) && typesOf(types.request.root, schema)?.includes("object");
    const key = `${place} ${place === "header" ? String(name).toLowerCase() : name}`;
    found.set(
      key,
      parameter && { place: String(place), name: String(name), isRequired: isTrue(required), schema, isSpread },
    );
  }
  return [...found.values()];
}

/** The names under which the API takes a key. */
function keyNames({ document }: Api, place: string): string[] {
  return Object.values(dictOf(valueAt(document, ["components", "securitySchemes"])))
    .map((written) => tryResolve(document, written) ?? {})
    .flatMap((scheme) => (String(scheme.in).toLowerCase() === place ? String(scheme.name) : []));
}

/** Whether one name is the other or a member of it, as `page[size]` is of `page`. */
const overlaps = (a: string, b: string) => a === b || a.startsWith(`${b}[`) || b.startsWith(`${a}[`);

function checkQuery(
  { api, spec, source, url }: Request,
  declared: Parameter[],
  isWhole: boolean,
  values: Values,
): void {
  const { method, path } = targetOf(spec);
  const [part, paging] = placeOfParameter(spec) ?? [];
  const sent: [name: string, at: Path, value?: unknown][] = [
    ...queryIn(path).map(([name]): [string, Path] => [name, [method]]),
    ...Object.entries(spec.query ?? {}).map(([name, value]): [string, Path, unknown] => [name, ["query", name], value]),
  ];
  if (part === "query" && paging && !sent.some(([name]) => name === paging)) sent.push([paging, ["pages", "next"]]);
  const spread = declared.filter(({ isSpread }) => isSpread);
  const members = spread.map(({ schema }) => values.keysOf(schema));
  const known = [
    ...declared.map(({ name }) => name),
    ...members.flatMap((keys) => keys ?? []),
    ...keyNames(api, "query"),
  ];
  for (const [name, at, value] of sent) {
    const parameter = declared.find((each) => each.name === name && !each.isSpread);
    if (parameter && value !== undefined) {
      values.check(value, parameter.schema, at, true);
      if (parameter.isRequired && name !== paging) values.checkPresence(value, at, "query parameter", name);
    } else if (isWhole && !members.includes(undefined) && !known.some((other) => overlaps(name, other)))
      values.unknown(at, "query parameter", name, known);
  }
  const all = [...[...sent, ...queryIn(url)].map(([name]) => name), ...Object.keys(source.query ?? {})];
  for (const { name, isRequired, isSpread } of declared)
    if (isRequired && !isSpread && !all.some((other) => overlaps(name, other)))
      values.missing([spec.query ? "query" : method], "query parameter", name, "query");
}

function checkHeaders({ api, spec, source }: Request, all: Parameter[], isWhole: boolean, values: Values): void {
  const lower = (name: string) => name.toLowerCase();
  const declared = all.filter(({ place, name }) => place === "header" && !OWNED_HEADERS.includes(lower(name)));
  const known = [...declared.map(({ name }) => name), ...keyNames(api, "header")];
  const shared = Object.keys(source.headers ?? {}).map(lower);
  for (const [name, value] of Object.entries(spec.headers ?? {})) {
    const parameter = declared.find((each) => lower(each.name) === lower(name));
    if (parameter) values.check(value, parameter.schema, ["headers", name], true);
    else if (isWhole && !STANDARD.test(lower(name)) && ![...known.map(lower), ...shared].includes(lower(name)))
      values.unknown(["headers", name], "header", name, known);
    if (parameter?.isRequired && !shared.includes(lower(name)))
      values.checkPresence(value, ["headers", name], "header", name);
  }
  const sent = [...shared, ...Object.keys(spec.headers ?? {}).map(lower), "user-agent"];
  const at = [spec.headers ? "headers" : targetOf(spec).method];
  for (const { name, isRequired } of declared)
    if (isRequired && !sent.includes(lower(name))) values.missing(at, "header", name, "headers");
  for (const { place, name, isRequired } of all)
    if (place === "cookie" && isRequired && !sent.includes("cookie")) values.missing(at, "cookie", name, "headers");
}

/** The value of a request's own header, or else of its source's. */
export function headerOf({ spec, source }: Request, wanted: string): string | undefined {
  const all = [spec, source].flatMap(({ headers = {} }) => Object.entries(headers));
  return all.find(([name]) => name.toLowerCase() === wanted)?.[1].toString();
}

const SENDS = {
  body: (type: string) => isJson(type) || type.includes("*"),
  form: (type: string) => /^application\/x-www-form-urlencoded|\*/i.test(type),
  multipart: (type: string) => /^multipart\/|\*/i.test(type),
};

function checkBody(request: Request, route: Route, values: Values): void {
  const { api, spec } = request;
  const body = tryResolve(api.document, route.spec.requestBody);
  const key = BODY_KEYS.find((each) => spec[each] !== undefined);
  if (!body) return;
  const content = dictOf(body.content);
  const offered = Object.keys(content);
  if (key === undefined) {
    if (isTrue(body.required) && offered.length > 0) values.missingBody([route.method], offered);
    return;
  }
  const value = spec[key];
  const label = headerOf(request, "content-type")?.toLowerCase();
  const fitting = key === "raw" ? offered : offered.filter((type) => type.toLowerCase() === label);
  if (key !== "raw" && fitting.length === 0) fitting.push(...offered.filter(SENDS[key]));
  const isEmpty = isObject(value) && Object.keys(value).length === 0;
  if (fitting.length === 0 && !isEmpty) values.unknownBody([key], offered);
  if (fitting.length === 0 || key === "raw") return;

  const schemas = fitting.map((type) => api.types.request.convert(dictOf(content[type]).schema));
  const schema = anyOf(schemas);
  const [part, ...keys] = placeOfParameter(spec) ?? [];
  const paging = part === key ? keys : [];
  values.check(value, schema, [key], key !== "body", paging.length > 0 ? [paging.join(".")] : []);
  if (valueAt(value, paging) !== undefined) return;
  let holder: Schema = schema;
  for (const name of paging) {
    const known = values.keysOf(holder);
    if (known && !known.includes(name)) values.unknown(["pages", "next"], "key", name, known);
    holder = memberOf(api.types.request.root, holder, name);
  }
}

export function checkRequest(request: Request, route: Route, listed: (Parameter | undefined)[], values: Values): void {
  const parameters = listed.filter((parameter) => parameter !== undefined);
  const isWhole = parameters.length === listed.length;
  const inQuery = parameters.filter(({ place }) => place === "query");
  checkQuery(request, inQuery, isWhole, values);
  checkHeaders(request, parameters, isWhole, values);
  checkBody(request, route, values);
}
