// The ways in which APIs lead from one page of a list to the next.

import { Fault } from "../../app/fault.js";
import type { Start } from "../../app/value/facts.js";
import { isCallers, referencesIn } from "../../manifest/template.js";
import { UpstreamError } from "../../util/errors.js";
import { type Dict, isObject, omit, own, pick, valueAt } from "../../util/json.js";
import { exactJson, parseExactJson } from "../../util/numbers.js";
import { asText } from "../../util/text.js";
import { withoutCredentials } from "../../util/url-credentials.js";
import { forAuthor, say, serverFault } from "../../util/words.js";
import { isBlank, nearMissIn, readPath } from "./body-path.js";
import { nextLink } from "./link-header.js";
import type { Amend, HttpRequest } from "./request.js";
import type { Reply } from "./send.js";
import { type HttpSpec, type Pages, placeOfParameter } from "./spec.js";

export interface Page {
  reply: Reply;
  body: unknown;
  items: unknown[];
}

export interface PageRequest {
  request: HttpRequest;
  /** The cursor, address or number that it asks for. */
  position: string;
  /** What a client's cursor keeps of it. The first page needs nothing. */
  mark?: Mark;
}

type Mark = Pick<Start, "page" | "link">;

/** One call's way through a list. */
export interface Pager {
  first: PageRequest;
  /** Set if pages are counted off, so that a next one is only a guess until it has been asked for. */
  isCounted?: boolean;
  /** Set if the second request may ask for the first page again, because the API may count from 0 or from 1. */
  mayRestart?: boolean;
  after(page: Page): PageRequest | undefined;
  /** Goes to the page that had this mark in an earlier call. */
  resume(mark: Mark): PageRequest;
}

export type Build = (amend?: Amend) => HttpRequest;

/**
 * Gives a function that reads each page's cursor or link. Its absence ends the list, so a path that is only misspelt
 * must not pass for that. Once the path has found something, it is known to be right.
 */
function nextReader(path: string): (page: Page) => unknown {
  let hasFound = false;
  return ({ body }) => {
    const value = readPath(body, path);
    hasFound ||= !isBlank(value);
    const miss = hasFound ? undefined : nearMissIn(body, path);
    if (!miss) return value;
    const fix = `Correct the path or, if it is right, write it as not_null(${path}).`;
    throw new Fault(
      serverFault(
        `The API's answer has no "${miss.key}" to lead to its next page.`,
        `The API's answer has no "${miss.key}" (pages.next), but it has "${miss.meant}". ${fix}`,
      ),
    );
  };
}

/**
 * The URL to fetch for a link. `usual` is where the request would go without it, and has the credentials that travel in
 * the query. A link may repeat them or leave them out.
 */
export function aimAt(link: string, usual: URL): URL {
  const url = new URL(link, usual);
  if (url.origin !== usual.origin || url.protocol !== usual.protocol) {
    const summary = "The API's next page is at another origin";
    const fix = forAuthor(
      " If that is the same API under its public address, use that in the source's `url`, or count the pages with `next: { page: NAME }`.",
    );
    throw new UpstreamError(say`${summary}, ${url.origin}, which is not followed.${fix}`, { summary });
  }
  const isMissing = (pair: string) => [...new URLSearchParams(pair).keys()].some((key) => !url.searchParams.has(key));
  url.search = [url.search.slice(1), ...usual.search.slice(1).split("&").filter(isMissing)].filter(Boolean).join("&");
  return withoutCredentials(url);
}

function byLink(spec: HttpSpec, build: Build, linkIn: (page: Page) => unknown): Pager {
  const isSetting = (value: unknown) => referencesIn(value).length > 0 && !referencesIn(value).some(isCallers);
  const settings = Object.keys(spec.query ?? {}).filter((key) => isSetting(spec.query?.[key]));
  const { path, query, headers } = build((parts) => ({ query: pick(parts.query ?? {}, settings) }));
  const request = { method: "GET", path: path.replace(/\?.*/s, ""), query, headers: omit(headers, ["content-type"]) };
  const first = { request: build(), position: "" };
  const requestFor = (link: string) => ({
    request: { ...request, link } as HttpRequest,
    position: link,
    mark: { link },
  });
  return {
    first,
    resume: ({ link }) => (link === undefined ? first : requestFor(link)),
    after(page) {
      const written = linkIn(page);
      if (isBlank(written)) return undefined;
      const { url } = page.reply;
      if (typeof written !== "string" || !URL.canParse(written, url ?? "http://canned"))
        throw new UpstreamError("What the API gives as its next page is not a URL.");
      return requestFor(url ? new URL(written, url).href : written);
    },
  };
}

function withValue(data: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const members = isObject(data) ? data : {};
  return { ...members, [key]: withValue(own(members, key), rest, value) };
}

export function pagerOf(spec: HttpSpec, { next }: Pages, build: Build): Pager {
  if (next === "link") return byLink(spec, build, ({ reply }) => nextLink(reply.headers.get("link") ?? ""));
  const { url, cursor, offset } = next;
  if (url !== undefined) return byLink(spec, build, nextReader(url));

  const place = placeOfParameter(spec) ?? [];
  let start: unknown;
  const request = build((parts) => {
    start = valueAt(parts, place);
    return parts;
  });
  const first = { request, position: isBlank(start) ? "" : asText(start) };
  const requestFor = (value: unknown, mark: Mark): PageRequest => ({
    request: build((parts) => withValue(parts, place, value) as Dict),
    position: asText(value),
    mark,
  });
  if (cursor !== undefined) {
    const cursorIn = nextReader(cursor);
    return {
      first,
      resume: ({ link }) => (link === undefined ? first : requestFor(parseExactJson(link), { link })),
      after(page) {
        const value = cursorIn(page);
        return isBlank(value) ? undefined : requestFor(value, { link: exactJson(value) });
      },
    };
  }

  const origin = Number(first.position);
  let page = 0;
  if (!Number.isSafeInteger(origin)) throw new UpstreamError(`"${place.at(-1)}" must be a whole number.`);
  return {
    first,
    isCounted: true,
    mayRestart: offset === undefined && origin === 0,
    resume(mark) {
      page = mark.page ?? 0;
      return page === 0 ? first : requestFor(origin + page, { page });
    },
    after({ items }) {
      page += offset === undefined ? 1 : items.length;
      return items.length > 0 ? requestFor(origin + page, { page }) : undefined;
    },
  };
}
