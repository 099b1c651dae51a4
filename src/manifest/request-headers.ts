// References to the headers of the caller's request, which only a source's `headers` can hold.

import type { Finding } from "../util/diagnostic.js";
import { unique } from "../util/json.js";
import { isHeaderName } from "../util/text.js";
import type { Facts } from "./syntax.js";
import { type Reference, referencesIn } from "./template.js";
import type { SourceTraits } from "./traits.js";

/** These sign the caller in, to this server or to a proxy before it, or name their session. */
const SIGN_IN = /^(authorization|proxy-authorization|cookie|mcp-.*)$/i;

/** In lower case. Undefined if the reference is to something else. */
export const requestHeaderOf = ({ path: [scope, , name] }: Reference) =>
  scope === "request" ? name?.toLowerCase() : undefined;

export function checkRequestReference({ path, text }: Reference, isAllowed: boolean): Facts | Finding {
  const refuse = (message: string, hint: string) => ({ code: "bad-template", message: `${text} ${message}`, hint });
  const [, part, name = "", ...rest] = path;
  if (!isAllowed)
    return refuse(
      "is not a reference that can be used here",
      "Only the `headers` of an http or mcp source can refer to the request. Write $${ for a literal ${.",
    );
  if (part !== "headers" || !isHeaderName(name) || rest.length > 0)
    return refuse("names no header", "Write ${request.headers.x-api-token}.");
  if (SIGN_IN.test(name))
    return refuse(
      "is meant for this server, so it is never passed on",
      "Have callers send the API's credential in another header, such as x-api-token, or use `grant: exchange`.",
    );
  return { isAlwaysPresent: false, types: ["string"] };
}

/** The headers of a request that these sources read. */
export const requestHeadersOf = (sources: SourceTraits[]): string[] =>
  unique(
    referencesIn(sources.map(({ callerHeaders }) => callerHeaders)).flatMap((each) => requestHeaderOf(each) ?? []),
  );
