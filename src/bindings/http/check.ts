// The load-time checks of an `http` binding and of its source.

import { posix } from "node:path";
import { MANIFEST_FOLDER } from "../../manifest/files.js";
import type { Checker } from "../../manifest/syntax.js";
import { fixedPart, isCallers, type Template } from "../../manifest/template.js";
import { omit, type Path } from "../../util/json.js";
import { isHeaderName } from "../../util/text.js";
import { checkExactlyOne } from "../exactly-one.js";
import { checkNoRival, checkSourceHeaders } from "./headers-spec.js";
import { checkOAuth, checkSoleCredential } from "./oauth-spec.js";
import {
  BODY_KEYS,
  type HttpSourceSpec,
  type HttpSpec,
  isBareKey,
  isFilePart,
  METHODS,
  type Pages,
  placeOfParameter,
  targetOf,
} from "./spec.js";
import { checkTls } from "./tls-spec.js";

const FORMS = "Write link, { url: PATH }, { cursor: PATH, param: NAME }, { offset: NAME } or { page: NAME }.";

const keyRefuser = (checker: Checker) => (path: Path, message: string, hint: string) =>
  checker.report(path, { code: "bad-http", message, hint, atKey: true });

/** The host must be fixed. A caller who could choose it could have the request's credentials sent anywhere. */
function checkUrl(checker: Checker, key: string, template: Template, hasSource: boolean): void {
  const refuse = (message: string, hint: string) => checker.report([key], { code: "bad-http", message, hint });
  const fixed = fixedPart(template)
    .map((part, index) => (typeof part === "string" ? part : index === 0 ? "http://env" : "env"))
    .join("");
  if (hasSource) {
    if (/^\w+:\/\//.test(String(template[0])))
      refuse("with a source, this is a path", "Remove the scheme and host, or the source.");
  } else if (template.some(isCallers) && !/^https?:\/\/[^/?#\\]+[/?]/i.test(fixed)) {
    refuse("a caller's value cannot be part of the host", "Put a fixed host and a / before it.");
  } else if (!/^https?:\/\/[^/]/i.test(fixed))
    refuse("this is not an http or https URL", "Write a whole URL, or a path and a `source`.");
}

function checkHeaderNames(checker: Checker, headers: object = {}): void {
  for (const name of Object.keys(headers).filter((item) => !isHeaderName(item)))
    keyRefuser(checker)(["headers", name], `"${name}" cannot be a header's name`, "Use letters, digits and -.");
}

function checkPages(spec: HttpSpec, { items, next, hasMore }: Pages, checker: Checker): void {
  const refuse = keyRefuser(checker);
  const { method, path } = targetOf(spec);
  if (spec.full) refuse(["full"], "full and pages cannot go together", "Each page has its own status. Remove one.");
  if (method === "head") refuse(["pages"], "head has no body to find items in", "Use get.");
  const form = next === "link" ? {} : next;
  const paths = { items, hasMore, "next.url": form.url, "next.cursor": form.cursor };
  for (const [key, written] of Object.entries(paths))
    if (written !== undefined && !isBareKey(written)) checker.expression(written, ["pages", ...key.split(".")]);
  if (next === "link") return;

  const keys = Object.keys(next).filter((key) => !key.startsWith("x-"));
  if (!["url", "cursor,param", "offset", "page"].includes(keys.sort().join()))
    refuse(["pages", "next"], "this is not a way to find the next page", FORMS);
  // A filter before a pipe may only pick which list to read.
  if ((next.offset ?? next.page) !== undefined && items?.split("|").at(-1)?.includes("[?")) {
    const message = "a filter here would hide how many items a page has, and so where the next one starts";
    refuse(["pages", "items"], message, "Filter in `select`.");
  }
  const [part, name] = placeOfParameter(spec) ?? [];
  if (name === "") refuse(["pages", "next"], "the parameter has no name", FORMS);
  if ((part === "body" || part === "form") && spec[part] === undefined)
    refuse(["pages", "next"], `the request has no ${part}`, `Add \`${part}: {}\`, or name a query parameter.`);
  if (part === "query" && name && new URLSearchParams(path.split("?")[1]).has(name))
    refuse([method], `"${name}" changes with each page, so it cannot be in the path`, "Move it to `query`.");
}

function checkFailIf(failIf: unknown, checker: Checker): void {
  if (typeof failIf === "string" && !isBareKey(failIf)) checker.expression(failIf, ["failIf"]);
  if (failIf === true)
    keyRefuser(checker)(["failIf"], "every call would fail", 'Write a test such as "!ok", or false.');
}

function checkDocumentPath(file: string, checker: Checker): void {
  const refuse = (message: string, hint: string) => checker.report(["openapi"], { code: "bad-http", message, hint });
  if (/^\w+:\/\//.test(file))
    refuse("this is a URL, and no document is downloaded", "Save the document in the project, and give its path.");
  else if (posix.normalize(file).startsWith(`${MANIFEST_FOLDER}/`) && /\.ya?ml$/i.test(file))
    refuse(`each YAML file in ${MANIFEST_FOLDER}/ is read as a manifest`, "Move the document to another folder.");
}

export function checkSource({ url, openapi, failIf, ...rest }: HttpSourceSpec, checker: Checker): void {
  if (openapi !== undefined) checkDocumentPath(openapi, checker);
  checkFailIf(failIf, checker);
  checkUrl(checker, "url", checker.template(url, ["url"], "never"), false);
  checkHeaderNames(checker, rest.headers);
  checkOAuth(rest, checker);
  checkTls(rest, checker);
  checkSourceHeaders(rest, checker);
  checker.data(omit(rest, ["headers"]), [], "anywhere");
}

export function checkSpec(spec: HttpSpec, checker: Checker): void {
  const refuse = keyRefuser(checker);
  const isGiven = (key: string) => key in spec;
  const { method, path } = targetOf(spec);
  const body = BODY_KEYS.find(isGiven);
  const source = spec.source === undefined ? undefined : checker.source(spec.source);
  checkSoleCredential(source, spec, checker);
  checkNoRival(source, spec, checker);
  checkExactlyOne(checker, "bad-http", METHODS, METHODS.filter(isGiven));
  if (body) checkExactlyOne(checker, "bad-http", BODY_KEYS, BODY_KEYS.filter(isGiven));
  if (isGiven(method)) checkUrl(checker, method, checker.template(path, [method], "never"), spec.source !== undefined);
  checkHeaderNames(checker, spec.headers);
  for (const key of ["query", "headers", ...BODY_KEYS] as const) checker.data(spec[key], [key], "whole");
  for (const [status, message] of Object.entries(spec.errors ?? {})) {
    checker.template(message, ["errors", status], "never");
    if (spec.ok?.includes(Number(status)))
      refuse(["errors", status], `${status} is in ok too, so it is never an error`, "Remove one.");
  }
  checkFailIf(spec.failIf, checker);
  if (spec.pages) checkPages(spec, spec.pages, checker);
  if (body && (method === "get" || method === "head"))
    refuse([body], `${method} cannot have a body`, "Use `query`, or post.");
  if (spec.raw && !isFilePart(spec.raw))
    checker.report(["raw"], { code: "bad-http", message: "raw has no content", hint: "Add `text` or `base64`." });
}
