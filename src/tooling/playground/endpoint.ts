import { randomBytes, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createEndpoint, type Endpoint } from "../../node/endpoint.js";
import { hostnameOf } from "../../node/origins.js";
import { messageOf } from "../../util/errors.js";
import { type Dict, own } from "../../util/json.js";
import { distPath } from "../../util/package.js";
import { isLoopback } from "../../util/secure-url.js";
import { readUpTo } from "../../util/streams.js";
import { parseCall, streamCall } from "./call.js";
import { RecentTests } from "./recent-tests.js";
import type { ProjectState } from "./state.js";
import { viewResponse } from "./view.js";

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

/** The page, its calls and `mcp`, all under a `path` that is a fresh random token. The page's calls have `headers`. */
export function createPlayground(state: ProjectState, headers?: Dict<string>): Endpoint & { path: string } {
  // A view's scripts can read its address, so views have a token that opens nothing else.
  const [token, viewToken] = [newToken(), newToken()];
  const tests = new RecentTests();
  let mcp: Endpoint | undefined;

  async function route(request: Request): Promise<Response> {
    if (isForeign(request)) return refuse(403, "The playground answers only its own page, on loopback.");
    const { pathname, search, searchParams } = new URL(request.url);
    const [, given = "", path = ""] = /^\/([^/]*)(.*)/.exec(pathname) ?? [];
    if (state.app && matches(Buffer.from(given), viewToken))
      return viewResponse(state.app, searchParams.get("uri") ?? "");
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
    if (path !== "/mcp" && !["POST /call", "GET /test", "POST /test"].includes(wanted))
      return refuse(404, "The playground has no such page.");

    const { app } = state;
    if (!app) return refuse(503, "The project has not loaded. Fix the problems that the playground shows.");
    if (path === "/mcp") {
      mcp ??= createEndpoint(app, {}, { isPrivate: true });
      return mcp.fetch(request);
    }
    if (path === "/test") {
      const id = searchParams.get("id") ?? "";
      try {
        return Response.json(request.method === "GET" ? tests.snippet(app.manifest, id) : tests.save(app.manifest, id));
      } catch (error) {
        return refuse(409, app.redactor.text(messageOf(error)));
      }
    }
    const limit = app.manifest.server.limits.message;
    const { bytes, isComplete } = await readUpTo(request.body ?? [], limit);
    if (!isComplete) return refuse(413, `The call is over ${limit} bytes. Send less, or raise limits.message.`);
    const call = parseCall(bytes.toString());
    if (!call) return refuse(400, "A call is JSON with kind, name, input and answers.");
    return streamCall(app, call, tests, headers);
  }

  return {
    path: `/${token}/`,
    async fetch(request) {
      const response = await route(request);
      for (const [name, value] of Object.entries(HEADERS))
        if (!response.headers.has(name)) response.headers.set(name, value);
      return response;
    },
    isCalling: () => state.app?.isCalling === true,
    close: async () => mcp?.close(),
  };
}
