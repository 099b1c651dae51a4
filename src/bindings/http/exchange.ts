// A request to an API, for the door: see `app/effects/door.ts`.

import type { Call } from "../../app/call.js";
import type { Door } from "../../app/effects/door.js";
import { digest } from "../../util/cache.js";
import { cannedFormOf, cannedResponse, sentOf } from "./canned.js";
import type { CallTerms, HttpClient } from "./client.js";
import type { HttpRequest } from "./request.js";
import { retrier } from "./retry.js";
import { type Reply, readReply } from "./send.js";

export interface Exchange {
  source?: string;
  client: HttpClient;
  request: HttpRequest;
  writes: boolean;
  /** The address as its author gave it, if that differs from the request's path and query. */
  address?: string;
  terms: Omit<CallTerms, "noteWrite" | "requester">;
  /** Whether a reply reports a failure in its body, so that its status does not show that a write took effect. */
  isFailure?(reply: Reply): boolean;
  /** The signal with which a handler may give up on it. */
  signal?: AbortSignal | null;
}

/** A reply as plain data, which the journal can keep. */
type Kept = Omit<Reply, "headers"> & { headers: [string, string][] };

const kept = (reply: Reply): Kept => ({ ...reply, headers: [...reply.headers] });
const revived = (reply: Kept): Reply => ({ ...reply, headers: new Headers(reply.headers) });

/** The same in each run, although a multipart body has another boundary each time. */
function contentOf({ headers, body = "" }: HttpRequest): string | Uint8Array {
  if (typeof body !== "string" && !(body instanceof Uint8Array))
    return JSON.stringify([...body].map(([name, part]) => [name, typeof part === "string" ? part : part.size]));
  const boundary = /boundary=(.+)/.exec(headers["content-type"] ?? "")?.[1];
  return boundary ? Buffer.from(body).toString("latin1").replaceAll(boundary, "") : body;
}

export async function exchange(door: Door, call: Call, given: Exchange): Promise<Reply> {
  const { source, client, request, writes, signal } = given;
  const terms = { ...given.terms, onlyReads: !writes };
  const { method, path, query, link } = request;
  const reply = await door.send<Kept>(call, {
    source,
    what: source === undefined ? `a ${method}` : `a ${method} to "${source}"`,
    writes,
    identity: () => [
      `${method} ${source}`,
      `${given.address ?? link ?? `${path}?${query}`} ${digest(contentOf(request))}`,
    ],
    async send(noteWrite) {
      signal?.throwIfAborted();
      try {
        return kept(await client.send(request, { ...terms, noteWrite, requester: call.requester }));
      } finally {
        if (signal?.aborted) noteWrite("unknown");
      }
    },
    outlivesAbort: true,
    effectOf: (reply) => (reply.effect && given.isFailure?.(revived(reply)) ? "unknown" : reply.effect),
    canned: {
      sent: () => sentOf(request),
      write: (answer) => cannedFormOf({ ...answer, headers: new Headers(answer.headers) }),
      async read(first, next) {
        const waitToRetry = retrier(terms, client.retries);
        let response = cannedResponse(first);
        while (await waitToRetry(method, response)) response = cannedResponse(next());
        return kept(await readReply(response, terms));
      },
    },
  });
  if (call.observed) call.observed.status = reply.status;
  return revived(reply);
}
