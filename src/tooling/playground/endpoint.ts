import { randomBytes, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { App } from "../../app/app.js";
import { RequestHeaders } from "../../app/request-headers.js";
import { createEndpoint, type Endpoint } from "../../node/endpoint.js";
import { hostnameOf } from "../../node/origins.js";
import { messageOf } from "../../util/errors.js";
import { type Dict, own, parseJson, toList } from "../../util/json.js";
import { distPath } from "../../util/package.js";
import { isLoopback } from "../../util/secure-url.js";
import { readUpTo } from "../../util/streams.js";
import { isHeaders, parseCall, streamCall } from "./call.js";
import { History } from "./history.js";
import { streamTests } from "./run-tests.js";
import { saveTest, snippetOf } from "./save-test.js";
import type { ProjectState } from "./state.js";
import { resourcesFor, viewResponse } from "./view.js";

const FILES: Dict<[file: string, type: string]> = {
  "GET /": ["index.html", "text/html"],
  "GET /main.js": ["main.js", "text/javascript"],
  "GET /style.css": ["style.css", "text/css"],
};

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; media-src data:; " +
    "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  // The token is in the page's address.
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
};

const refuse = (status: number, why: string) =>
  new Response(why, { status, headers: { "content-type": "text/plain" } });

const newToken = () => Buffer.from(randomBytes(24).toString("base64url"));
const matches = (given: Buffer, token: Buffer) => given.length === token.length && timingSafeEqual(given, token);

/** A page on another port of this machine is foreign too. */
function isForeign({ headers }: Request): boolean {
  const [host, origin] = [headers.get("host") ?? "", headers.get("origin")];
  return !isLoopback(hostnameOf(host)) || (origin !== null && origin !== `http://${host}`);
}

/** The page, its calls and `mcp`, all under a `path` that is a fresh random token. `headers` are its calls' defaults. */
export function createPlayground(state: ProjectState, headers?: Dict<string>): Endpoint & { path: string } {
  // A view's scripts can read its address, so views have a token that opens nothing else.
  const [token, viewToken] = [newToken(), newToken()];
  const history = new History();
  let mcp: Endpoint | undefined;
  /** A view acts as the user of the call that it shows. */
  const callerFor = (query: URLSearchParams) => (query.has("id") ? history.get(query.get("id")).caller : undefined);

  /** What the page can ask of a project that has loaded. */
  const routes: Dict<(app: App, query: URLSearchParams, request: Request) => Response | Promise<Response>> = {
    async "POST /call"(app, _, { body }) {
      const limit = app.manifest.server.limits.message;
      const { bytes, isComplete } = await readUpTo(body ?? [], limit);
      if (!isComplete) return refuse(413, `The call is over ${limit} bytes. Send less, or raise limits.message.`);
      const call = parseCall(bytes.toString());
      if (!call) return refuse(400, "A call is JSON with kind, name, input and answers.");
      return streamCall(app, { ...call, headers: { ...headers, ...call.headers } }, history, state.load);
    },
    "GET /history": (_, query) => Response.json(history.of(query.get("kind"), query.get("name"))),
    "GET /past"(_, query) {
      const { start, notes, ending } = history.get(query.get("id"));
      return Response.json([start, ...notes, ...toList(ending)]);
    },
    "GET /test": ({ manifest }, query) => Response.json(snippetOf(manifest, history.get(query.get("id")))),
    "POST /test": async ({ manifest }, query) =>
      Response.json(await saveTest(manifest, history.get(query.get("id")), state.load)),
    "POST /run": ({ manifest, redactor }, query) => streamTests(manifest, redactor, query),
    async "POST /resources"(app, query, { body }) {
      const typed = parseJson((await readUpTo(body ?? [], app.manifest.server.limits.message)).bytes.toString());
      if (!isHeaders(typed)) return refuse(400, "The body is a JSON object of headers.");
      const given = RequestHeaders.given({ ...headers, ...typed }, app.manifest);
      return Response.json(await resourcesFor(app, query, { caller: callerFor(query), headers: given }));
    },
  };

  async function route(request: Request): Promise<Response> {
    if (isForeign(request)) return refuse(403, "The playground answers only its own page, on loopback.");
    const { pathname, search, searchParams } = new URL(request.url);
    const [, given = "", path = ""] = /^\/([^/]*)(.*)/.exec(pathname) ?? [];
    if (state.app && matches(Buffer.from(given), viewToken))
      return viewResponse(state.app, searchParams.get("uri") ?? "", callerFor(searchParams));
    if (!matches(Buffer.from(given), token))
      return refuse(403, "The token is missing or out of date. Open the address that `toolsheet dev` printed.");
    if (path === "") return new Response(null, { status: 308, headers: { location: `/${token}/` } });

    const wanted = `${request.method} ${path}`;
    const [file, type] = own(FILES, wanted) ?? [];
    if (file) {
      const headers = { "content-type": `${type}; charset=utf-8` };
      return new Response(await readFile(distPath(`playground/${file}`)), { headers });
    }
    if (wanted === "GET /view")
      return new Response(null, { status: 307, headers: { location: `/${viewToken}/${search}` } });
    if (wanted === "GET /state") {
      const snapshot = state.snapshotAfter(searchParams.get("revision"));
      return snapshot ? Response.json(snapshot) : new Response(null, { status: 204 });
    }
    const answer = own(routes, wanted);
    if (!answer && path !== "/mcp") return refuse(404, "The playground has no such page.");

    const { app } = state;
    if (!app) return refuse(503, "The project has not loaded. Fix the problems that the playground shows.");
    if (answer) return answer(app, searchParams, request);
    mcp ??= createEndpoint(app, {}, { isPrivate: true });
    return mcp.fetch(request);
  }

  return {
    path: `/${token}/`,
    async fetch(request) {
      const response = await route(request).catch((error) => refuse(409, state.redactor.text(messageOf(error))));
      for (const [name, value] of Object.entries(HEADERS))
        if (!response.headers.has(name)) response.headers.set(name, value);
      return response;
    },
    isCalling: () => state.app?.isCalling === true,
    close: async () => mcp?.close(),
  };
}
