// The types of the `http` binding and its source, as a manifest writes them.

import { type Dict, isObject } from "../../util/json.js";
import type { SourceHeaders } from "./headers-spec.js";
import type { OAuth } from "./oauth-spec.js";
import type { Tls } from "./tls-spec.js";

export const METHODS = ["get", "post", "put", "patch", "delete", "head"] as const;
export const BODY_KEYS = ["body", "form", "multipart", "raw"] as const;
type Method = (typeof METHODS)[number];

export interface FilePart {
  text?: unknown;
  base64?: unknown;
  filename?: unknown;
  contentType?: unknown;
}

export interface HttpSpec extends Partial<Record<Method, string>> {
  source?: string;
  query?: Dict;
  join?: Dict<string>;
  indexed?: string[];
  contentTypes?: Dict<string>;
  headers?: Dict<string>;
  body?: unknown;
  form?: Dict | string;
  multipart?: Dict | string;
  raw?: FilePart;
  ok?: number[];
  /** Messages, by status. */
  errors?: Dict<string>;
  failIf?: string | false;
  full?: boolean;
  pages?: Pages;
  partial?: boolean;
}

export const DEFAULT_ITEMS = 500;

export interface Pages {
  items?: string;
  next: "link" | { url?: string; cursor?: string; param?: string; offset?: string; page?: string };
  hasMore?: string;
  max?: number;
}

/** A key such as `@odata.nextLink` or `hydra:member` is not JMESPath, but can be written without its quotes. */
export const isBareKey = (path: string) => /^(@\w[\w.]*|[\w$][\w$:-]*)$/.test(path);

/** Where a request carries its cursor, offset or page number: the part of the request, and the keys within it. */
export function placeOfParameter({ pages, query, body, form }: HttpSpec): string[] | undefined {
  const name = typeof pages?.next === "object" ? (pages.next.param ?? pages.next.offset ?? pages.next.page) : undefined;
  if (name === undefined) return undefined;
  const payload = body !== undefined ? "body" : form !== undefined ? "form" : "query";
  const usual = query && Object.hasOwn(query, name) ? "query" : payload;
  const [, part = usual, key = name] = /^(query|body|form)\.(.+)/.exec(name) ?? [];
  return part === "body" ? [part, ...key.split(".")] : [part, key];
}

export const DEFAULT_RETRIES = 3;

export interface HttpSourceSpec {
  url: string;
  openapi?: string;
  headers?: SourceHeaders;
  query?: Dict;
  basic?: { username: string; password: string };
  oauth?: OAuth;
  tls?: Tls;
  retries?: number;
  failIf?: HttpSpec["failIf"];
}

export function targetOf(spec: HttpSpec): { method: Method; path: string } {
  const method = METHODS.find((key) => key in spec) ?? "post";
  return { method, path: spec[method] ?? "" };
}

export const isFilePart = (part: unknown) => isObject(part) && ("text" in part || "base64" in part);
