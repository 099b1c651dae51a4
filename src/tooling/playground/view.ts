// The server's half of showing a view: its page, under the policy that the MCP Apps specification has a host enforce.

import type { App } from "../../app/app.js";
import type { Caller, Requester } from "../../app/call.js";
import type { Failure, Success } from "../../app/outcome.js";
import { UserError } from "../../util/errors.js";
import { type Dict, isObject, mapValues, toList, valueAt } from "../../util/json.js";

export const VIEW_CAPABILITY = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };

/** The sandbox is in the header too, so that it holds even if the page is opened in a tab of its own. */
function policyOf(csp: unknown): string {
  // An origin with a space or a semicolon could add sources or directives.
  const origins = (key: string) => toList(valueAt(csp, [key])).filter((origin) => /^[\w+:/*.-]+$/.test(String(origin)));
  const resources = origins("resourceDomains");
  const directives = {
    sandbox: ["allow-scripts", "allow-forms"],
    "default-src": [],
    "script-src": ["'unsafe-inline'", ...resources],
    "style-src": ["'unsafe-inline'", ...resources],
    "img-src": ["data:", ...resources],
    "media-src": ["data:", ...resources],
    "font-src": resources,
    "connect-src": origins("connectDomains"),
    "frame-src": origins("frameDomains"),
    "base-uri": origins("baseUriDomains"),
    "form-action": [],
    "frame-ancestors": ["'self'"],
  };
  return Object.entries(directives)
    .map(([name, sources]) => `${name} ${sources.join(" ") || "'none'"}`)
    .join("; ");
}

/** A host cannot see into the frame, so the page reports its own faults, as logs. Libraries try `eval`, which is none. */
const REPORTER = `<script>{
  const tell = (data) => parent.postMessage({ jsonrpc: "2.0", method: "notifications/message", params: { level: "error", data } }, "*");
  addEventListener("error", (event) => tell(event.message));
  addEventListener("unhandledrejection", (event) => tell("Uncaught (in promise) " + event.reason));
  addEventListener("securitypolicyviolation", ({ blockedURI }) => blockedURI.includes(":") && tell("The view's origins do not allow " + blockedURI));
}</script>`.replace(/\n */g, "");

/** Anything before the doctype would change how the page is laid out. */
const withReporter = (page: string) =>
  page.replace(/^(\s*(<!--[\s\S]*?-->\s*)*<!doctype[^>]*>)?/i, (start) => start + REPORTER);

export async function viewResponse(app: App, uri: string, caller?: Caller): Promise<Response> {
  const respond = (text: string, type: string, status: number, csp?: unknown) =>
    new Response(text, {
      status,
      headers: { "content-type": `${type}; charset=utf-8`, "content-security-policy": policyOf(csp) },
    });
  // Whoever holds a view's address must not read other resources with it.
  const isView = app.manifest.entries.some(({ listing }) => valueAt(listing, ["_meta", "ui", "resourceUri"]) === uri);
  if (!isView) return respond("No tool has this view.", "text/plain", 404);
  const answer = await app.request("resources/read", { uri }, { via: "author", caller });
  if ("failure" in answer) return respond(app.redactor.text(answer.message), "text/plain", 500);
  const content = valueAt(answer, ["result", "contents", 0]);
  return respond(
    withReporter(String(valueAt(content, ["text"]))),
    "text/html",
    200,
    valueAt(content, ["_meta", "ui", "csp"]),
  );
}

const RESOURCE_METHODS = ["resources/read", "resources/list", "resources/templates/list"];

/** Passes on a view's request about resources. */
export async function resourcesFor(app: App, query: URLSearchParams, requester: Requester): Promise<Dict> {
  const { method = "", uri, cursor } = Object.fromEntries(query);
  if (!RESOURCE_METHODS.includes(method)) throw new UserError(`A view cannot send "${method}".`);
  const answer = await app.request(method, { uri: uri ?? "", cursor }, { ...requester, via: "author" });
  if ("result" in answer) return answer.result;
  throw new UserError("failure" in answer ? answer.message : "A view cannot answer a resource's questions.");
}

/** `toolsheet test` shows no views, so it does not get what toolsheet adds to a result for one. */
export function withoutViewData(outcome: Success | Failure): Success | Failure {
  if ("failure" in outcome || !isObject(outcome.result._meta)) return outcome;
  const { _meta, ...result } = outcome.result;
  const kept = mapValues(_meta, (value, key) => (key.startsWith("toolsheet/") ? undefined : value));
  if (Object.keys(kept).length === Object.keys(_meta).length) return outcome;
  return { ...outcome, result: Object.keys(kept).length > 0 ? { ...result, _meta: kept } : result };
}
