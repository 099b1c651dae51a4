// `ctx.sources.name.fetch`.

import { ToolError } from "../../api/errors.js";
import type { HttpSource } from "../../api/sources.js";
import type { SourceUse } from "../../app/binding.js";
import { UpstreamError } from "../../util/errors.js";
import { BODILESS } from "../../util/proxied-fetch.js";
import { clip } from "../../util/text.js";
import { forAuthor, say } from "../../util/words.js";
import type { HttpClient } from "./client.js";
import { exchange } from "./exchange.js";
import type { Reply } from "./send.js";

const SAFE_METHODS = ["GET", "HEAD", "OPTIONS"];
const CUT = say`The body of the API's error was cut short, or is ${forAuthor("over limits.response", "too large")}.`;
/** `encodeURIComponent` leaves dots alone, so an id of `..` would turn `/projects/ID/issues` into `/issues`. */
const DOT_SEGMENT = /^[^?#]*[/\\](\.|%2e){1,2}($|[/\\?#])/i;

function responseOf({ status, statusText, headers, bytes, isCut }: Omit<Reply, "ok">): Response {
  // The body has been decompressed, so the headers that describe it as it was sent would mislead.
  const kept = [...headers].filter(
    ([name]) => name !== "content-encoding" && (name !== "content-length" || !bytes.length),
  );
  const body = isCut
    ? new ReadableStream({ pull: (stream) => stream.error(new UpstreamError(CUT)) })
    : new Uint8Array(bytes);
  return new Response(BODILESS.includes(status) ? null : body, { status, statusText, headers: kept });
}

export async function fetchFrom(
  use: SourceUse<HttpClient>,
  ...[address, init = {}]: Parameters<HttpSource["fetch"]>
): Promise<Response> {
  const { name, call, context, limits, door } = use;
  const method = (init.method ?? "GET").toUpperCase();
  const writes = !SAFE_METHODS.includes(method);
  // `Request` would send such a body as "[object Object]".
  if (Array.isArray(init.body) || init.body?.constructor === Object)
    throw new TypeError("fetch takes its body as text or bytes. For JSON, use JSON.stringify and set content-type.");
  const client = await use.open();
  // A `Request` encodes every kind of body. It is read whole, so that it can be sent again after a refusal.
  const given = new Request("http://source/", { ...init, method, duplex: "half" } as RequestInit);
  const body = given.body ? new Uint8Array(await given.arrayBuffer()) : undefined;
  const headers = { ...Object.fromEntries(given.headers), ...context.trace };
  const request = { method, ...client.pathOf(String(address)), headers, body };
  if (DOT_SEGMENT.test(String(address)))
    throw new ToolError(
      `"${clip(request.path, 200)}" was reached through . or .., which a path cannot have as a part.`,
    );
  const signal = init.signal ? AbortSignal.any([use.signal, init.signal]) : use.signal;
  const terms = { signal, maxBytes: limits.response, deadline: Date.now() + use.timeout, isConfined: true };
  const sent = { source: name, client, request, writes, address: String(address), terms, signal: init.signal };
  return responseOf(await exchange(door, call, sent));
}
