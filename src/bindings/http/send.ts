// Sends a request, follows its redirects and reads the answer.

import type { NoteWrite } from "../../app/effects/door.js";
import { type Effect, messageOf, UpstreamError } from "../../util/errors.js";
import { omit } from "../../util/json.js";
import { type Fetch, NetworkError, proxiedFetch } from "../../util/proxied-fetch.js";
import { readUpTo } from "../../util/streams.js";
import { quotable, withoutCredentials } from "../../util/url-credentials.js";
import { overflowError } from "../overflow.js";
import type { HttpRequest } from "./request.js";
import { isRefusal } from "./status.js";

const MAX_REDIRECTS = 5;
/** An error's body is read this far even under a lower limit, so that the cut does not split a secret that is shown. */
const LEAST_ERROR_BYTES = 65_536;

/** One request to one URL. A redirect leads to another. */
export interface Hop extends Pick<HttpRequest, "method" | "headers" | "body"> {
  url: URL;
}

/** What a call allows its request. */
export interface Terms {
  signal: AbortSignal;
  maxBytes: number;
  noteWrite?: NoteWrite;
  /** Set for a source, which may have TLS files of its own. */
  fetch?: Fetch;
  /** Statuses that count as a 2xx does. A redirect among them is not followed. */
  accepts?: number[];
  /** Gives the URL to ask for in place of the one that the source and the request make. */
  aim?(url: URL): URL;
}

/** An answer that has been read. If it is `ok`, its body is whole. */
export interface Reply extends Pick<Response, "ok" | "status" | "statusText" | "headers"> {
  bytes: Buffer;
  /** Set if `bytes` is only the start of an error's body. */
  isCut?: boolean;
  /**
   * Where it came from, after redirects. It can hold a credential, and a handler's reply may be stored, so it is given
   * only if the request had an `aim`. A canned reply has none.
   */
  url?: string;
  /** What the answer shows of a write. It is absent if the request was refused. */
  effect?: Effect;
}

export function httpUrl(address: string): URL {
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  const hint = address.includes("@") ? " In a password, write / as %2F, ? as %3F and # as %23." : "";
  throw new UpstreamError(`"${quotable(address)}" is not an http or https URL.${hint}`);
}

export async function sendHop(
  { url, method, headers, body }: Hop,
  { signal, noteWrite, fetch = proxiedFetch }: Terms,
): Promise<Response> {
  signal.throwIfAborted();
  return fetch(url, { method, body, headers, signal, redirect: "manual" } as RequestInit).catch((error) => {
    if (error instanceof NetworkError && error.wasSent) noteWrite?.("unknown");
    throw error;
  });
}

/** Frees the connection of an answer whose body does not matter. */
export const discard = (response: Response) => response.body?.cancel().catch(() => {});

export async function readReply(response: Response, { signal, maxBytes, noteWrite, accepts }: Terms): Promise<Reply> {
  const { status, statusText, headers, body } = response;
  const ok = response.ok || accepts?.includes(status) === true;
  const effect = response.ok ? "ran" : isRefusal(status) ? undefined : "unknown";
  if (!ok) {
    // The status is worth reporting even if the body is lost.
    const read = await readUpTo(body ?? [], Math.max(maxBytes, LEAST_ERROR_BYTES)).catch(() => undefined);
    return { ok, status, statusText, headers, bytes: read?.bytes ?? Buffer.alloc(0), isCut: !read?.isComplete, effect };
  }
  noteWrite?.(effect);
  const { bytes, isComplete } = await readUpTo(body ?? [], maxBytes).catch((error) => {
    signal.throwIfAborted();
    const cause = messageOf(error.cause ?? error);
    throw new UpstreamError(`The API's answer could not be read to its end: ${cause}.`);
  });
  if (!isComplete) throw overflowError("The API's answer", maxBytes);
  return { ok, status, statusText, headers, bytes, effect };
}

function redirected(hop: Hop, status: number, location: string): Hop {
  const { origin } = hop.url;
  if (!URL.canParse(location, hop.url.href))
    throw new UpstreamError(`${origin} redirected to something that is not a URL.`);
  const url = withoutCredentials(new URL(location, hop.url));
  if (url.origin !== origin)
    throw new UpstreamError(`${origin} redirected to another origin, ${url.origin}, which is not followed.`);
  // As in the Fetch standard, these redirects turn the request into a GET.
  return (status === 303 && hop.method !== "HEAD") || (status < 303 && hop.method === "POST")
    ? { url, method: "GET", headers: omit(hop.headers, ["content-type"]) as Hop["headers"] }
    : { ...hop, url };
}

/**
 * Follows redirects within the origin only. `sendOne` is given each hop by itself, so that it can repeat one that was
 * refused without repeating a write before it.
 */
export async function send(first: Hop, terms: Terms, sendOne = sendHop): Promise<Reply> {
  let hop = { ...first, url: terms.aim?.(first.url) ?? first.url };
  // A server often redirects after it has done the work, so from then on a failure says nothing of the write.
  let earlier: Effect | undefined;
  try {
    for (let redirects = 0; ; redirects++) {
      const response = await sendOne(hop, terms);
      const location = response.headers.get("location");
      const isRedirect = [301, 302, 303, 307, 308].includes(response.status) && location !== null;
      if (!isRedirect || terms.accepts?.includes(response.status)) {
        const reply = await readReply(response, terms);
        return { ...reply, url: terms.aim && hop.url.href, effect: earlier ?? reply.effect };
      }
      await discard(response);
      earlier = "unknown";
      if (redirects === MAX_REDIRECTS)
        throw new UpstreamError(`${hop.url.origin} redirected more than ${MAX_REDIRECTS} times.`);
      hop = redirected(hop, response.status, location);
    }
  } catch (error) {
    terms.noteWrite?.(earlier);
    throw error;
  }
}
