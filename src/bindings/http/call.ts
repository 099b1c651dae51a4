// Runs a call of the `http` binding.

import { type BindContext, type Handler, scopeOf } from "../../app/binding.js";
import type { Call } from "../../app/call.js";
import { data } from "../../app/value/value.js";
import { activeMasks } from "../../app/value/withhold.js";
import { omit } from "../../util/json.js";
import { HttpClient } from "./client.js";
import { type Exchange, exchange } from "./exchange.js";
import { nextLink } from "./link-header.js";
import { dataIn, failureOf, isLabelledJson, notTextError, publicHeaders, valueIn } from "./reply.js";
import { failureFinder } from "./reported-failure.js";
import { type HttpRequest, requestBuilder } from "./request.js";
import type { Reply } from "./send.js";
import { type HttpSpec, targetOf } from "./spec.js";

export async function httpHandler(spec: HttpSpec, bound: BindContext<HttpClient>): Promise<Handler> {
  const build = requestBuilder(spec, bound.entry.input);
  const { entry, action, limits, door, root, secrets } = bound;
  const { source } = spec;
  // A POST may be a search, so there the author's word counts. These methods say for themselves what they do.
  const writes = bound.mayWrite || ["put", "patch", "delete"].includes(targetOf(spec).method);
  const readPages = spec.pages && (await import("./pages.js")).pageReader(spec, spec.pages, bound);

  function fullValue(reply: Reply, call: Call): unknown {
    const body = dataIn(reply);
    if (body instanceof Uint8Array && isLabelledJson(reply)) throw notTextError(reply);
    const isMasked = activeMasks(action.masks, call).length > 0;
    // A mask refuses text and bytes, in which it can find no key. Inside an object they would get past it.
    if (isMasked && (typeof body === "string" || body instanceof Uint8Array)) return body;
    return { status: reply.status, headers: publicHeaders(reply), body };
  }

  return async (input, context, call) => {
    const { signal, trace } = context;
    const scope = scopeOf(input, context, call);
    const request = build(scope);
    const client = source ? await bound.source(source) : new HttpClient({ url: "" }, { root, scope, secrets });
    const usual = { signal, maxBytes: limits.response, deadline: Date.now() + bound.timeoutOf(call), accepts: spec.ok };
    const failureIn = await failureFinder(spec, spec.failIf ?? client.failIf, secrets);
    async function send(each: HttpRequest, terms?: Partial<Exchange["terms"]>): Promise<Reply> {
      const reply = await exchange(door, call, {
        source,
        client,
        request: { ...each, headers: { ...each.headers, ...trace } },
        writes,
        terms: { ...usual, ...terms },
        isFailure: (given) => failureIn(given) !== undefined,
      });
      const failure = failureIn(reply);
      if (failure) throw failure;
      return reply;
    }
    if (readPages) return data(await readPages({ build: (amend) => build(scope, amend), send, scope, signal, call }));

    const reply = await send(request);
    if (!reply.ok) throw failureOf(reply, spec, bound, scope);
    if (spec.full) return data(fullValue(reply, call));
    if (request.method === "HEAD") return data(omit(Object.fromEntries(reply.headers), ["set-cookie"]));
    if (reply.bytes.length === 0) return data(entry.kind === "tool" ? undefined : "");
    const value = valueIn(reply);
    // A step or a handler may want a file's bytes, but a `select` can find nothing in them.
    const needsData = action.select !== undefined || (bound.isRead && isLabelledJson(reply));
    if (needsData && value.body instanceof Uint8Array) throw notTextError(reply);
    if (call.paging && !spec.partial && value.kind === "data")
      call.paging.hasUnreadPage = nextLink(reply.headers.get("link") ?? "") !== undefined;
    return value;
  };
}
