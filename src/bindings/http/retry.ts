// When a request is sent again.

import { setTimeout as sleep } from "node:timers/promises";
import { NetworkError } from "../../util/proxied-fetch.js";
import { discard } from "./send.js";

const IDEMPOTENT = ["GET", "HEAD", "PUT", "DELETE"];
const FIRST_WAIT_MS = 250;
const NUMBER = /^\d*\.?\d+$/;

export interface RetryTerms {
  signal: AbortSignal;
  /** When the call times out, as `Date.now()` counts. No retry waits past it. */
  deadline: number;
  /** Set if the request changes nothing, whatever its method. */
  onlyReads?: boolean;
}

type Head = Pick<Response, "status" | "headers">;

const quotaHeader = ({ headers }: Head, name: string) =>
  headers.get(`x-ratelimit-${name}`) ?? headers.get(`x-rate-limit-${name}`) ?? headers.get(`ratelimit-${name}`);

/** When a spent quota is renewed. APIs send these headers with every answer, so they count only in such a refusal. */
export function quotaResetOf(head: Head): Date | undefined {
  const remaining = quotaHeader(head, "remaining") ?? (head.status === 429 ? "0" : "");
  const reset = quotaHeader(head, "reset") ?? "";
  if (![403, 429].includes(head.status) || Number.parseFloat(remaining) !== 0) return undefined;
  // It is a date, a time in seconds or milliseconds since 1970, or a number of seconds to wait.
  const number = Number(reset);
  const time = number > 1e12 ? number : number * 1000 + (number > 1e9 ? 0 : Date.now());
  const date = new Date(NUMBER.test(reset) ? time : dateIn(reset));
  return Number.isNaN(date.getTime()) ? undefined : date;
}

/** `Date.parse` finds a date in almost any text, but these dates all have a time of day. */
const dateIn = (text: string) => (/\d:\d\d:\d/.test(text) ? Date.parse(text) : Number.NaN);

/** The milliseconds that the API asks a client to wait, if it does. */
function waitAskedIn(head: Head): number | undefined {
  const asked = head.headers.get("retry-after") ?? "";
  if (NUMBER.test(asked)) return Math.ceil(Number(asked) * 1000);
  const time = dateIn(asked) || quotaResetOf(head)?.getTime();
  return time === undefined ? undefined : Math.max(0, time - Date.now());
}

/** Gives a function that says whether to send a request again, given its answer or the lack of one, after any wait. */
export function retrier({ deadline, signal, onlyReads }: RetryTerms, most: number) {
  let [retries, wasCutOff] = [0, false];

  function waitAfter(method: string, answer: Response | NetworkError): number | undefined {
    if (answer instanceof NetworkError) {
      // An API may close an idle connection just as a request is put on it. RFC 9110 allows one retry for that.
      const isWorthIt = answer.wasSent && onlyReads && !wasCutOff;
      wasCutOff = true;
      return isWorthIt ? FIRST_WAIT_MS : undefined;
    }
    if (![403, 429, 503].includes(answer.status) || !(onlyReads || IDEMPOTENT.includes(method))) return undefined;
    // A 403 is about the rate, as GitHub's can be, only if it says how long to wait.
    return waitAskedIn(answer) ?? (answer.status === 403 ? undefined : FIRST_WAIT_MS * 2 ** retries);
  }

  return async (method: string, answer: Response | NetworkError): Promise<boolean> => {
    const wait = waitAfter(method, answer);
    if (wait === undefined || retries++ === most || Date.now() + wait >= deadline) return false;
    if (!(answer instanceof NetworkError)) await discard(answer);
    await sleep(wait, undefined, { signal });
    return true;
  };
}
