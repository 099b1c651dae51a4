// Failures that an API reports in the body of a 2xx reply.

import type { Secrets } from "../../app/binding.js";
import { UpstreamError } from "../../util/errors.js";
import { isObject, valueAt } from "../../util/json.js";
import { asText } from "../../util/text.js";
import { dataIn, excerpt, excerptOfBody } from "./reply.js";
import type { Reply } from "./send.js";
import type { HttpSpec } from "./spec.js";

/** The GraphQL specification allows a response no other keys. */
const GRAPHQL_KEYS = ["data", "errors", "extensions"];
const summary = "The API reported a failure";

/** The messages of a GraphQL response's errors. One that has no `data` is known only by the request's `query`. */
function graphqlErrors(reply: Reply, spec: HttpSpec): string | undefined {
  const body = reply.bytes.includes('"errors"') && dataIn(reply);
  if (!isObject(body) || !Array.isArray(body.errors) || body.errors.length === 0) return undefined;
  const sendsQuery = [spec.body, spec.query, spec.form].some((part) => typeof valueAt(part, ["query"]) === "string");
  if (!("data" in body || sendsQuery) || Object.keys(body).some((key) => !GRAPHQL_KEYS.includes(key))) return undefined;
  const describe = (error: unknown) => {
    const path = valueAt(error, ["path"]);
    return asText(valueAt(error, ["message"]) ?? error) + (Array.isArray(path) ? ` (at ${path.join(".")})` : "");
  };
  return body.errors.map(describe).join("; ");
}

/** Gives a function that finds the failure in a reply, by the author's `failIf` or else by GraphQL's rule. */
export async function failureFinder(spec: HttpSpec, failIf: HttpSpec["failIf"], secrets: Secrets) {
  const paths = typeof failIf === "string" ? await import("./body-path.js") : undefined;

  function saidIn(reply: Reply): string | undefined {
    if (paths) return paths.holds(dataIn(reply), String(failIf)) ? excerptOfBody(reply, secrets) : undefined;
    const errors = graphqlErrors(reply, spec);
    return errors === undefined ? undefined : excerpt(errors, secrets);
  }

  return (reply: Reply): UpstreamError | undefined => {
    const said = failIf === false || reply.status >= 300 || reply.bytes.length === 0 ? undefined : saidIn(reply);
    return said === undefined ? undefined : new UpstreamError(`${summary}: ${said}`, { summary });
  };
}
