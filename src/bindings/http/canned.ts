import { isUtf8 } from "node:buffer";
import { parse } from "node:querystring";
import type { Reply } from "../../manifest/tests.js";
import { type Dict, mapValues, parseJson } from "../../util/json.js";
import { exactJson, parseExactJson } from "../../util/numbers.js";
import { publicHeaders } from "./reply.js";
import type { HttpRequest } from "./request.js";
import type { Reply as Answer } from "./send.js";

/** A request as a test's `sent` sees it. */
export function sentOf({ query, body, link, ...request }: HttpRequest): Dict {
  const text = body instanceof Uint8Array ? Buffer.from(body).toString() : body;
  const [, linkPath, linkQuery] = /^([^?#]*)\??([^#]*)/.exec(link ?? "") ?? [];
  return {
    ...request,
    ...(link && { path: linkPath }),
    query: { ...parse(query), ...parse(linkQuery ?? "") },
    body: typeof text === "string" ? (parseJson(text) ?? text) : undefined,
  };
}

/** Turns a test's canned reply into a `Response`, so that the same code reads it as reads a real one. */
export function cannedResponse({ status, headers, base64, body }: Reply): Response {
  if (base64 !== undefined) return new Response(Buffer.from(String(base64), "base64"), { status, headers });
  return body === undefined || typeof body === "string"
    ? new Response(body, { status, headers })
    : Response.json(body, { status, headers });
}

/** These tell of one connection or one moment, or of the body as it was sent. */
const PASSING =
  /^(connection|keep-alive|transfer-encoding|content-(length|encoding)|date|age|server|via|vary|alt-svc)$/;

/** An API's answer as a canned reply. */
export function cannedFormOf(reply: Answer): Reply {
  const { status, bytes } = reply;
  const headers = mapValues(publicHeaders(reply), (value, name) => (PASSING.test(name) ? undefined : value));
  const text = isUtf8(bytes) && !/charset=(?!"?utf-8)/i.test(headers["content-type"] ?? "") ? String(bytes) : undefined;
  const data = /json/i.test(headers["content-type"] ?? "") ? parseJson(text ?? "", parseExactJson) : undefined;
  // YAML cannot hold a long number, so such a body stays text.
  const isPlain = typeof data === "object" && data !== null && exactJson(data) === JSON.stringify(data);
  if (isPlain && /^application\/json(;|$)/i.test(headers["content-type"] ?? "")) delete headers["content-type"];
  return {
    status: status === 200 ? undefined : status,
    headers: Object.keys(headers).length > 0 ? headers : undefined,
    ...(text === undefined ? { base64: bytes } : { body: isPlain ? data : text || undefined }),
  };
}
