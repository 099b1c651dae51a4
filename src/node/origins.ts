import { UserError } from "../util/errors.js";
import { isLoopback } from "../util/secure-url.js";
import { clip } from "../util/text.js";

export interface Allowed {
  /** Host names that requests may be addressed to, beside loopback; `*` for any. */
  allowHosts?: string[];
  /** Origins whose pages may call, beside loopback; `*` for any. */
  allowOrigins?: string[];
}

export const hostnameOf = (host: string) => host.replace(/:\d+$/, "").toLowerCase();

function normalOrigin(origin: string): string {
  if (origin !== "*" && !/^[a-z-]+:\/\/[^/]+\/?$/i.test(origin)) {
    throw new UserError(`"${origin}" is not an origin. Write it like https://app.example.com.`);
  }
  return origin.replace(/\/$/, "").toLowerCase();
}

/**
 * Returns a check that gives the reason to reject a request's Host or Origin, if there is one. It stops web pages from
 * reaching a local server through DNS rebinding.
 */
export function foreignCheck({
  allowHosts = [],
  allowOrigins = [],
}: Allowed): (request: Request) => string | undefined {
  const [hosts, origins] = [allowHosts.map(hostnameOf), allowOrigins.map(normalOrigin)];
  const lists = (list: string[], item: string) => list.includes("*") || list.includes(item);
  return ({ headers, url }) => {
    const host = hostnameOf(headers.get("host") ?? new URL(url).host);
    if (!isLoopback(host) && !lists(hosts, host))
      return `The host "${clip(host, 100)}" is not allowed. Allow it with --allow-host.`;
    const origin = headers.get("origin")?.toLowerCase();
    if (origin === undefined || lists(origins, origin) || isLoopback(hostnameOf(origin.replace(/^https?:\/\//, ""))))
      return undefined;
    return `The origin "${clip(origin, 100)}" is not allowed. Allow it with --allow-origin.`;
  };
}

export function preflight({ headers }: Request): Response {
  return new Response(null, {
    status: 204,
    headers: {
      "access-control-allow-methods": "GET, POST, DELETE",
      // The requested headers are echoed, because the names of Mcp-Param-* headers depend on the tool.
      "access-control-allow-headers": headers.get("access-control-request-headers") ?? "",
      "access-control-max-age": "600",
    },
  });
}

export function withCors(response: Response, origin: string | null): Response {
  if (origin === null) return response;
  response.headers.set("access-control-allow-origin", origin);
  response.headers.set("access-control-expose-headers", "mcp-session-id, www-authenticate, retry-after");
  response.headers.append("vary", "origin");
  return response;
}
