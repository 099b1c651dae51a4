import { parse } from "node:querystring";
import type { Reply } from "../../manifest/tests.js";
import { type Dict, parseJson } from "../../util/json.js";
import type { HttpRequest } from "./request.js";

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
export function cannedResponse({ status, headers, body }: Reply): Response {
  return body === undefined || typeof body === "string"
    ? new Response(body, { status, headers })
    : Response.json(body, { status, headers });
}
