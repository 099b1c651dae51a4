// Follows the pages of a list, for the `pages` key of the `http` binding.

import type { BindContext } from "../../app/binding.js";
import type { Call } from "../../app/call.js";
import { sourceChecker, startOf } from "../../app/cursor/start.js";
import { Fault } from "../../app/fault.js";
import { ECHO_MARK } from "../../app/request-headers.js";
import { flagged } from "../../app/value/facts.js";
import type { Scope } from "../../manifest/template.js";
import { digest } from "../../util/cache.js";
import { UpstreamError } from "../../util/errors.js";
import { type Dict, isObject, valueAt } from "../../util/json.js";
import { clip, plural } from "../../util/text.js";
import { say, setBy, type Words } from "../../util/words.js";
import { readPath } from "./body-path.js";
import type { CallTerms } from "./client.js";
import { aimAt, type Build, type Page, type PageRequest, pagerOf } from "./next-page.js";
import { dataIn, failureOf, notTextError, statusError } from "./reply.js";
import type { HttpRequest } from "./request.js";
import type { Reply } from "./send.js";
import { DEFAULT_ITEMS, type HttpSpec, type Pages } from "./spec.js";
import { Trail } from "./trail.js";

/** An API that filters after it pages gives empty pages with a cursor. So does a feed, which never ends. */
const MAX_EMPTY_PAGES = 10;
const DISTINCTIVE_ITEMS = 5;
/** The rest of the timeout is kept for giving what has been read. */
const SHARE_OF_TIMEOUT = 0.9;

interface PagedCall {
  build: Build;
  send(request: HttpRequest, terms?: Partial<CallTerms>): Promise<Reply>;
  scope: Scope;
  signal: AbortSignal;
  call: Call;
}

const idsOf = (items: unknown[]) => items.map((item) => valueAt(item, ["id"]));

function hasIds(items: unknown[]): boolean {
  const ids = idsOf(items);
  return !ids.includes(undefined) && new Set(ids).size === ids.length;
}

/** Whether two pages of such items cannot be alike by chance, as those of one column with few values can. */
const isDistinctive = (items: unknown[]) =>
  hasIds(items) || new Set(items.map((item) => JSON.stringify(item))).size >= DISTINCTIVE_ITEMS;

const contentOf = (items: unknown[]) => digest(JSON.stringify(items));

/** Items with distinct ids are known by those, because their other fields may change between two requests. */
const identityOf = (items: unknown[]) => contentOf(items.length > 1 && hasIds(items) ? idsOf(items) : items);

export function pageReader(spec: HttpSpec, pages: Pages, bound: BindContext) {
  const { limits, secrets } = bound;
  const { max = DEFAULT_ITEMS } = pages;
  /** Only saves requests. The result is cut to its exact size when it is presented. */
  const room = bound.isShown && !bound.entry.isShownWhole ? limits.result : Number.POSITIVE_INFINITY;
  const checker = sourceChecker(bound.action);

  function pageIn(reply: Reply): Page {
    const body = dataIn(reply);
    if (body instanceof Uint8Array) throw notTextError(reply);
    const items = pages.items === undefined ? body : readPath(body, pages.items);
    if (Array.isArray(items)) return { reply, body, items };
    // Some APIs write an empty list as null, or answer with nothing. A missing key may be a mistake or an error.
    const isNull = body === null || (isObject(body) && valueAt(body, pages.items?.split(".") ?? []) === null);
    if (isNull || (isObject(body) && Object.keys(body).length === 0)) return { reply, body, items: [] };
    const summary = say`The API's answer has no list${pages.items ? ` at ${pages.items}` : ""}${setBy("pages.items")}`;
    const said = clip(secrets.text(reply.bytes.toString()), 300);
    throw new UpstreamError(say`${summary}: ${said}`, { summary });
  }

  function hasMore({ body }: Page): boolean | undefined {
    if (pages.hasMore === undefined || body === null) return undefined;
    const more = readPath(body, pages.hasMore);
    if (typeof more === "boolean") return more;
    throw new UpstreamError(
      say`The API's answer has neither true nor false at ${pages.hasMore}${setBy("pages.hasMore")}.`,
    );
  }

  /** Adds to `items`. Returns why it stopped, in brackets, unless that was the end of the list. */
  async function read(paged: PagedCall, items: unknown[], trail?: Trail): Promise<Words | undefined> {
    const { send, scope, call } = paged;
    const pager = pagerOf(spec, pages, paged.build);
    const time = Math.floor(bound.timeoutOf(call) * SHARE_OF_TIMEOUT);
    const deadline = Date.now() + time;
    const positions = new Set<string>();
    /** The digest of each page's whole content, by its identity. */
    const seen = new Map<string, string>();
    let [bytes, characters, emptyPages, longest] = [0, 0, 0, 0];

    /** The first page has all the time there is. A later one is given up when the time is nearly over. */
    async function fetchPage({ request }: PageRequest, isFirst: boolean): Promise<Reply | undefined> {
      const aim = (usual: URL) => (request.link ? aimAt(request.link, usual) : usual);
      if (isFirst) return send(request, { aim, deadline });
      if (Date.now() >= deadline) return undefined;
      const late = new AbortController();
      const timer = setTimeout(() => late.abort(), deadline - Date.now());
      try {
        return await send(request, { aim, deadline, signal: AbortSignal.any([paged.signal, late.signal]) });
      } catch (error) {
        if (late.signal.aborted) return undefined;
        throw error;
      } finally {
        clearTimeout(timer);
      }
    }

    let wanted = trail ? pager.resume(trail.start) : pager.first;
    const isResumed = wanted !== pager.first;
    /** A cursor's last item is read again, and counts towards no limit. */
    const most = max + Number(trail?.start.isRepeat ?? false);
    /** Whether the API has said that the wanted page exists. */
    let isPromised = isResumed && !pager.isCounted;

    /** Stops before the wanted page. One that is only counted off may not exist, so a cursor goes on from the last item. */
    function stop(cause: Words): Words {
      if (pager.isCounted) trail?.stopAfter(items);
      else trail?.stopBefore(wanted);
      return cause;
    }

    for (let count = 1; ; count++) {
      positions.add(wanted.position);
      const reply = await fetchPage(wanted, count === 1);
      if (!reply) return stop(setBy("timeout"));
      if (reply.status >= 300) {
        if (reply.ok && !isPromised) return void trail?.enter(wanted, [], items.length);
        // The list exists, so a page that is missing must not be reported as if the list were.
        throw (count > 1 || isResumed) && reply.status === 404
          ? statusError(reply, secrets)
          : failureOf(reply, spec, bound, scope);
      }
      bytes += reply.bytes.length;
      if (bytes > limits.response) return stop(setBy("limits.response"));

      const page = pageIn(reply);
      // Only a 204 says that nothing is what the API meant to send.
      if (isPromised && page.body === null && reply.status !== 204)
        throw new UpstreamError(`The API led to page ${count} of the list, and then answered it with nothing.`);
      // A 204 has no place for `hasMore`, so there the previous page's value stands.
      const more: boolean | undefined = hasMore(page) ?? (isPromised && pages.hasMore !== undefined ? true : undefined);
      const next = more === false ? undefined : pager.after(page);
      const identity = page.items.length > 0 ? identityOf(page.items) : undefined;
      if (identity && seen.has(identity) && next) {
        if (count === 2 && pager.mayRestart && !isResumed) {
          wanted = next;
          continue;
        }
        // An API may answer a number past the end with its last page. But if it has only ever given one page, it may
        // as well be ignoring the parameter.
        // The same ids with other fields may be other items, such as each day's figures for the same things.
        const isSame = seen.get(identity) === contentOf(page.items);
        const isLast =
          isSame && (seen.size > 1 || isResumed) && (isDistinctive(page.items) || page.items.length < longest);
        return pager.isCounted && !more && isLast ? undefined : " (the API repeated a page)";
      }
      if (identity) seen.set(identity, contentOf(page.items));
      longest = Math.max(longest, page.items.length);
      for (const item of trail?.enter(wanted, page.items, items.length) ?? page.items) {
        characters += bound.isShown && !call.isNarrowed ? JSON.stringify(item).length + 1 : 0;
        // Under a cursor, the rest of a page is worth keeping, since the API's own cursor leads on from its end.
        const limit = items.length === most ? "pages.max" : !trail && characters > room && "limits.result";
        if (limit && items.length === 0)
          throw new Fault(say`The first item alone is too long${setBy(limit)}. Ask for fewer fields.`);
        if (limit) {
          trail?.stopAfter(items);
          return setBy(limit);
        }
        items.push(item);
      }

      if (!next) return more ? " (the API has more, but gave no way to it)" : undefined;
      // With the header taken out, it is no longer what the API gave, and could lead to another list.
      if (next.position.includes(ECHO_MARK)) return " (the API's way to its next page repeats the caller's header)";
      // A cursor that stands still over an empty page is how some APIs end a list.
      if (positions.has(next.position)) return identity || more ? " (the API repeated a cursor)" : undefined;
      emptyPages = identity ? 0 : emptyPages + 1;
      wanted = next;
      if (emptyPages === MAX_EMPTY_PAGES) {
        const cause = ` (the API gave ${MAX_EMPTY_PAGES} empty pages in a row)`;
        // Only a call that has found something leads on, or a feed would be read for ever.
        return trail?.hasNew(items) ? stop(cause) : cause;
      }
      isPromised = more ?? !pager.isCounted;
      if (isPromised && items.length === most) return stop(setBy("pages.max"));
      if (characters > room && trail?.hasNew(items)) return stop(setBy("limits.result"));
    }
  }

  return async (paged: PagedCall): Promise<Dict> => {
    const items: unknown[] = [];
    const start = startOf(paged.call);
    const trail = start && new Trail(start, checker);
    const cause = await read(paged, items, trail);
    const cut = cause && say`The list may go on after the ${plural(items.length, "item")} that could be read${cause}`;
    return flagged("items", items, { cut, isAccepted: spec.partial, span: trail?.span });
  };
}
