import { type Dispatcher, interceptors } from "undici";
import { codingsIn, decompress } from "./decompress.js";
import { codeOf, messageOf, UpstreamError, wordsOf } from "./errors.js";
import { toList, valueAt } from "./json.js";
import { lazy } from "./memoize.js";
import { VERSION } from "./package.js";
import { proxiedAgent } from "./proxied-agent.js";
import { hasCredentials } from "./url-credentials.js";
import type { Words } from "./words.js";
import { forAuthor, say } from "./words.js";

export const BODILESS = [204, 205, 304];
const MAX_REDIRECTS = 5;

/** What to do about a failure of TLS, by its code. */
const TLS_FIXES: [RegExp, string][] = [
  [
    /SELF_SIGNED_CERT|UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)|CERT_SIGNATURE_FAILURE/,
    "To trust a private authority, name its PEM file in the source's tls.ca, or else in NODE_EXTRA_CA_CERTS.",
  ],
  [/ALTNAME_INVALID/, "Use a host name that the certificate lists."],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the server's certificate, or correct this machine's clock."],
  [
    // Under TLS 1.3 a client is refused after its handshake, and all that undici reports is the closed connection.
    /ALERT_(.*CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)|UND_ERR_SOCKET|ECONNRESET|EPIPE/,
    "If it needs a client certificate, name one that it accepts in the source's tls.cert and tls.key.",
  ],
];

function explain(origin: string, cause: unknown): Words {
  if (!origin.startsWith("https:") || valueAt(cause, ["socket", "bytesRead"])) return wordsOf(cause);
  const fix = TLS_FIXES.find(([pattern]) => pattern.test(String(codeOf(cause))))?.[1];
  // OpenSSL's whole message is mostly a place in its source.
  return fix ? say`${String(valueAt(cause, ["reason"]) ?? messageOf(cause))}.${forAuthor(` ${fix}`)}` : wordsOf(cause);
}

/** A request that got no answer. Unless it `wasSent`, the other side cannot have acted on it. */
export class NetworkError extends UpstreamError {
  constructor(
    readonly wasSent: boolean,
    origin: string,
    cause: unknown,
  ) {
    super(say`${origin} ${wasSent ? "gave no answer" : "could not be reached"}: ${explain(origin, cause)}`, { cause });
  }
}

/** Calls `onSend` when a connection is open and the request is about to be written to it. */
function watch(onSend: () => void): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) =>
    dispatch(options, {
      onRequestStart(controller, context) {
        onSend();
        handler.onRequestStart?.(controller, context);
      },
      onResponseStart: (...args) => handler.onResponseStart?.(...args),
      onResponseData: (...args) => handler.onResponseData?.(...args),
      onResponseEnd: (...args) => handler.onResponseEnd?.(...args),
      onResponseError: (...args) => handler.onResponseError?.(...args),
    });
}

/** An answer that came through a proxy has no `statusText`, whatever its type says. */
function responseOf({ statusCode, statusText = "", headers: given, body }: Dispatcher.ResponseData, method: string) {
  const headers = new Headers();
  for (const [name, values] of Object.entries(given)) for (const value of toList(values)) headers.append(name, value);
  // RFC 9110 has a client take a status that it does not define, such as 999, for a server's error.
  const init = statusCode > 599 ? { status: 500, statusText: `(sent as ${statusCode})` } : { status: statusCode };
  const head = { statusText: statusText.replace(/[^\t\x20-\x7e\x80-\xff]/g, "?"), ...init, headers };
  // Its reader gets any error, and a body that nobody reads may fail unheard.
  body.on("error", () => {});
  if (method === "HEAD" || BODILESS.includes(statusCode)) {
    body.resume();
    return new Response(null, head);
  }
  const codings = codingsIn(headers.get("content-encoding") ?? "");
  if (codings.length > 0) headers.delete("content-encoding");
  return new Response(decompress(body, codings), head);
}

const sharedAgent = lazy(proxiedAgent);

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/**
 * A request in the shape of `fetch`, through the proxy that the environment names. The real `fetch` acts as a browser:
 * it adds headers that some APIs refuse, bars some ports, repeats a POST after a 421 and forgives a cut body. Only
 * `init.signal` limits the wait for an answer.
 */
export async function proxiedFetch(
  url: string | URL,
  init: RequestInit = {},
  agent: Dispatcher = sharedAgent(),
): Promise<Response> {
  const { origin, pathname, search } = new URL(url);
  if (hasCredentials(url)) throw new NetworkError(false, origin, "this URL cannot hold a user name or password");
  const { method = "GET", body, signal, redirect = "follow" } = init;
  const given = Object.fromEntries(new Headers(init.headers));
  // A range of a compressed body cannot be decompressed.
  const encodings = given.range ? "identity" : "gzip, deflate";
  let wasSent = false;
  const following = redirect === "follow" ? [interceptors.redirect({ maxRedirections: MAX_REDIRECTS })] : [];
  const answer = await agent
    .compose([watch(() => (wasSent = true)), ...following])
    .request({
      origin,
      path: pathname + search,
      method,
      headers: { accept: "*/*", "accept-encoding": encodings, "user-agent": `toolsheet/${VERSION}`, ...given },
      body: (body instanceof URLSearchParams ? String(body) : body) as Dispatcher.RequestOptions["body"],
      signal,
      headersTimeout: 0,
      bodyTimeout: 0,
    })
    .catch((error) => {
      signal?.throwIfAborted();
      throw new NetworkError(wasSent, origin, error);
    });
  return responseOf(answer, method);
}
