import { UpstreamError } from "../../util/errors.js";
import type { Fetch } from "../../util/proxied-fetch.js";
import { discard } from "../http/send.js";

const MAX_REDIRECTS = 5;

/** Follows only the redirects that keep the request as it is, within the origin, since its headers are the caller's. */
export const withinOrigin =
  (fetch: Fetch, left = MAX_REDIRECTS): Fetch =>
  async (url, init) => {
    const response = await fetch(url, { ...init, redirect: "manual" });
    const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
    const next = location && URL.parse(location, String(url));
    if (!next) return response;
    const { origin } = new URL(url);
    const keepsRequest = [307, 308].includes(response.status) || (init?.method ?? "GET") === "GET";
    if (next.origin === origin && (!keepsRequest || left === 0)) return response;
    await discard(response);
    if (next.origin === origin) return withinOrigin(fetch, left - 1)(next, init);
    throw new UpstreamError(`${origin} redirected to another origin, ${next.origin}, which is not followed.`);
  };
