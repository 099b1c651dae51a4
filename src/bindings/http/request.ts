import { FormData } from "undici";
import { ToolError } from "../../api/errors.js";
import { Fault } from "../../app/fault.js";
import {
  callersNameOf,
  compileData,
  fillIfComplete,
  isCallers,
  lookUp,
  parseTemplate,
  type Scope,
} from "../../manifest/template.js";
import type { SchemaObject } from "../../schema/walk.js";
import { type Dict, isObject, mapValues, membersOf, own, toList, valueAt } from "../../util/json.js";
import { exactJson } from "../../util/numbers.js";
import { asText, isBase64 } from "../../util/text.js";
import { say } from "../../util/words.js";
import { integerMarker } from "./integers.js";
import { type FilePart, type HttpSourceSpec, type HttpSpec, isFilePart, targetOf } from "./spec.js";

export interface HttpRequest {
  method: string;
  /** The path, already percent-encoded. It is a whole URL if the binding has no source. */
  path: string;
  query: string;
  headers: Dict<string>;
  body?: string | Uint8Array | FormData;
  /** The address that an earlier page gave, which is fetched in place of the path. */
  link?: string;
}

/** Changes the `query`, `body` or `form` of a request after they are filled in, and before they are encoded. */
export type Amend = (parts: Dict) => Dict;

/** The trip through UTF-8 replaces half of a surrogate pair, on which `encodeURIComponent` would throw. */
const encodeText = (text: string) => encodeURIComponent(Buffer.from(text).toString());

type Styles = Pick<HttpSpec, "join" | "indexed" | "contentTypes">;

/**
 * Encodes a query or a form. A list repeats its key unless `join` gives it a separator or it is under an `indexed` key.
 * An object's members are sent as `key[member]`, unless it has a content type and so goes as JSON.
 */
export function encodePairs(values: unknown, { join, indexed, contentTypes }: Styles = {}): string {
  const pairsOf = (key: string, value: unknown, isIndexed: boolean): string[] => {
    if (isObject(value) && own(contentTypes, key)) return pairsOf(key, asText(value), false);
    if (isObject(value) || (isIndexed && Array.isArray(value)))
      return membersOf(value).flatMap(([member, item]) => pairsOf(`${key}[${member}]`, item, isIndexed));
    if (!Array.isArray(value))
      return value === null || value === undefined ? [] : [`${encodeText(key)}=${encodeText(asText(value))}`];
    const separator = own(join, key);
    if (separator === undefined)
      return value.flatMap((item) => pairsOf(key, isObject(item) ? asText(item) : item, false));
    const items = value.map((item) => encodeText(asText(item)));
    return items.length > 0
      ? [`${encodeText(key)}=${items.join(separator === "," ? "," : encodeText(separator))}`]
      : [];
  };
  return Object.entries(isObject(values) ? values : {})
    .flatMap(([key, value]) => pairsOf(key, value, indexed?.includes(key) ?? false))
    .join("&");
}

/** Fills in a source's headers. Of a list of alternatives, it takes the first whose variables are all set. */
export function fillHeaders(headers: HttpSourceSpec["headers"] = {}, scope: Scope): Dict<string> {
  return mapValues(headers, (choices) =>
    toList(choices)
      .map((choice) => fillIfComplete(choice, scope))
      .find((value) => value !== undefined),
  );
}

export function encodeHeaders(values: unknown): Dict<string> {
  const given = Object.entries(isObject(values) ? values : {}).filter(([, value]) => value !== null);
  return Object.fromEntries(
    given.map(([name, value]) => {
      const text = toList(value).map(asText).join(",");
      if (/[^\t\x20-\x7e\x80-\xff]/.test(text))
        throw new ToolError(
          `The value for the header ${name} has a line break, or another character that a header cannot carry.`,
        );
      return [name.toLowerCase(), text];
    }),
  );
}

/** Fills in a path. A caller's value is encoded so that it stays in one segment, and cannot be empty, `.` or `..`. */
function fillPath(path: string, scope: Scope): string {
  let filled = "";
  for (const part of parseTemplate(path)) {
    if (typeof part === "string" || !isCallers(part)) {
      filled += typeof part === "string" ? part : asText(lookUp(part, scope));
      continue;
    }
    const value = toList(lookUp(part, scope) ?? "")
      .map((item) => encodeText(asText(item)))
      .join(",");
    if (!filled.includes("?") && /^\.{0,2}$/.test(value))
      throw new Fault(say`${callersNameOf(part)} goes into a path, so it cannot be null, empty, "." or "..".`);
    filled += value;
  }
  return filled;
}

function bytesOf({ text, base64 }: FilePart): Uint8Array | undefined {
  if (base64 instanceof Uint8Array) return base64;
  if (base64 === undefined) return text === undefined ? undefined : Buffer.from(asText(text));
  // The URL-safe alphabet is taken too, and the padding may be left out.
  const given = asText(base64).trim().replace(/\r?\n/g, "").replaceAll("-", "+").replaceAll("_", "/");
  if (!isBase64(given.padEnd(Math.ceil(given.length / 4) * 4, "=")))
    throw new ToolError(
      "A file's content must be base64, and this is not. Encode the file's bytes, even if it is text.",
    );
  return Buffer.from(given, "base64");
}

function encodeMultipart(parts: unknown, { multipart: written, contentTypes }: HttpSpec): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(isObject(parts) ? parts : {})) {
    // Only the manifest can declare a file part. A caller's object that looks like one is sent as a plain value.
    if (!isFilePart(valueAt(written, [name]))) {
      const type = own(contentTypes, name);
      for (const text of toList(value)
        .filter((item) => item !== null)
        .map(asText)) {
        // Only a blob can have a type. With an empty name it is written as a field, and not as a file.
        if (type) form.append(name, new Blob([text], { type }), "");
        else form.append(name, text);
      }
      continue;
    }
    const { filename = name, contentType = "application/octet-stream", ...content } = value as FilePart;
    const [key, items] = "base64" in content ? ["base64", content.base64] : ["text", content.text];
    for (const item of toList(items))
      form.append(name, new Blob([bytesOf({ [key]: item }) ?? ""], { type: asText(contentType) }), asText(filename));
  }
  return form;
}

/** A body is built as data and encoded last, so that no value can inject fields or syntax into it. */
export function requestBuilder(spec: HttpSpec, input: SchemaObject): (scope: Scope, amend?: Amend) => HttpRequest {
  const { method, path } = targetOf(spec);
  const { query, headers, body, form, multipart, raw } = spec;
  const fillers = mapValues({ query, body, form, multipart }, compileData);
  const [fillOwnHeaders, fillRaw] = [compileData(headers), compileData(raw)];
  const markIntegers = integerMarker(input);

  function bodyOf(filled: Dict): [contentType?: string, body?: HttpRequest["body"]] {
    if (filled.body !== undefined) return ["application/json", exactJson(filled.body)];
    if (filled.form !== undefined) return ["application/x-www-form-urlencoded", encodePairs(filled.form, spec)];
    if (filled.multipart !== undefined) return [undefined, encodeMultipart(filled.multipart, spec)];
    return isObject(filled.raw) ? [asText(filled.raw.contentType), bytesOf(filled.raw)] : [];
  }

  return (scope, amend = (parts) => parts) => {
    const marked = { ...scope, input: markIntegers(scope.input) };
    const filled = amend(mapValues(fillers, (fill) => fill(marked)));
    const [contentType, content] = bodyOf({ ...filled, raw: fillRaw(scope) });
    return {
      method: method.toUpperCase(),
      path: fillPath(path, scope),
      query: encodePairs(filled.query, { join: spec.join, indexed: spec.indexed }),
      headers: {
        ...encodeHeaders(contentType && { "content-type": contentType }),
        ...encodeHeaders(fillOwnHeaders(scope)),
      },
      body: content,
    };
  };
}
