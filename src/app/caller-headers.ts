// Fills in those of a source's headers that refer to the caller's request or claims.

import { requestHeaderOf } from "../manifest/request-headers.js";
import {
  isCallers,
  lookUp,
  nameOf,
  parseTemplate,
  type Reference,
  referencesOf,
  type Scope,
} from "../manifest/template.js";
import { type Dict, mapValues, toList, unique } from "../util/json.js";
import { asText } from "../util/text.js";
import { forAuthor, say, serverFault } from "../util/words.js";
import type { Requester } from "./call.js";
import { Fault } from "./fault.js";

/** A shorter value would be found all over a source's answers. */
export const SHORTEST_SECRET = 8;
const LONGEST_SECRET = 8192;

/** What one request to a source carries for its caller. */
export interface CallerHeaders {
  /** By name, in lower case. */
  headers: Dict<string>;
  /** The values that came from the caller's request. */
  secrets: string[];
}

/** No error here quotes a value. */
function headerValue(name: string, { headers }: Requester): string | undefined {
  const value = headers?.get(name);
  if (value === undefined) return undefined;
  if (headers?.repeatsSignIn(value))
    throw new Fault(
      `The header ${name} repeats what you signed in to this server with, which is never passed on. Send your credential for the other system in it.`,
    );
  if (value.length < SHORTEST_SECRET || value.length > LONGEST_SECRET || /[^ -~]/.test(value))
    throw new Fault(
      `The header ${name} is kept secret, so it must have ${SHORTEST_SECRET} to ${LONGEST_SECRET} printable ASCII characters. Send your whole credential in it.`,
    );
  return value;
}

function claimValue(reference: Reference, scope: Scope): string | undefined {
  const claim = lookUp(reference, scope);
  const items = toList(claim ?? []).map(asText);
  // HTTP drops the spaces around a value, and splits a list at commas. Either could make one name pass for another.
  const isUnfit = (item: string) =>
    /[^ -~\xa0-\xff]|^\s|\s$/.test(item) || (Array.isArray(claim) && item.includes(","));
  if (items.some(isUnfit))
    throw new Fault(
      `The claim "${nameOf(reference)}" cannot be sent in a header as it is. It has a line break, a space at one end, a comma in a list's item, or a character beyond Latin-1.`,
    );
  return items.join(",") || undefined;
}

function absent(references: Reference[], { via, headers: given }: Requester): Fault {
  const headers = references.flatMap((reference) => requestHeaderOf(reference) ?? []);
  const needs = references.map((reference) => {
    const header = requestHeaderOf(reference);
    return header ? `the header ${header}` : `the claim "${nameOf(reference)}"`;
  });
  const [header] = headers;
  const forHeader = given?.isOverHttp
    ? "Add it to the HTTP headers in the client's settings for this server."
    : forAuthor(
        `With no HTTP request, give it with --header '${header}: \${env.NAME}', or in a test's \`headers\`.`,
        via === "library" ? "Give it in the call's `headers`." : "Whoever runs this server must start it with that.",
      );
  const forClaim = forAuthor(
    "With no HTTP request, give it with --user, or in a test's `user`.",
    "Sign in with a token that has it.",
  );
  const fix = header ? forHeader : forClaim;
  return new Fault(say`This call needs ${unique(needs).join(" or ")}, and came without it. ${fix}`);
}

export const isAuthorization = (name: string) => name.toLowerCase() === "authorization";

/**
 * The headers of a source that also has a login. That stands in for a missing Authorization, but never over HTTP, where
 * a caller who forgot their header would act as the person who logged in.
 */
export function besideLogin(templates: Dict<string[]>, { headers }: Requester): Dict<string[]> {
  if (headers?.isOverHttp) return templates;
  return mapValues(templates, (choices, name) => (isAuthorization(name) ? [...choices, ""] : choices));
}

/** Takes the first of each header's alternatives that is complete, and throws if none is. An empty one sends nothing. */
export function fillCallerHeaders(templates: Dict<string[]>, env: Scope["env"], requester: Requester): CallerHeaders {
  const scope = { input: {}, env, user: requester.caller?.claims };
  const filled: CallerHeaders = { headers: {}, secrets: [] };

  function valueFor(reference: Reference): string | undefined {
    const header = requestHeaderOf(reference);
    if (header) return headerValue(header, requester);
    return isCallers(reference) ? claimValue(reference, scope) : (lookUp(reference, scope) as string | undefined);
  }

  for (const [name, written] of Object.entries(templates)) {
    const choices = written.map(parseTemplate);
    const all = choices.flatMap(referencesOf);
    // An alternative must not make a task act as somebody else than the call that started it.
    const [needed] = requester.job ? all.flatMap((reference) => requestHeaderOf(reference) ?? []) : [];
    if (needed)
      throw new Fault(`This needs the caller's header ${needed}. That is never stored, so a task cannot use it.`);
    const lacking = (references: Reference[]) => references.filter((reference) => valueFor(reference) === undefined);
    const chosen = choices.find((choice) => lacking(referencesOf(choice)).length === 0);
    if (!chosen) {
      const missing = lacking(all);
      const variables = unique(missing.map(nameOf)).join(" and ");
      if (missing.some(isCallers)) throw absent(missing.filter(isCallers), requester);
      throw new Fault(
        serverFault(
          "A setting that this call needs is missing.",
          `The header ${name} cannot be sent until the server's ${variables} is set.`,
        ),
      );
    }
    const text = chosen.map((part) => (typeof part === "string" ? part : valueFor(part))).join("");
    if (text) filled.headers[name.toLowerCase()] = text;
    filled.secrets.push(
      ...referencesOf(chosen)
        .filter(requestHeaderOf)
        .flatMap((each) => valueFor(each) ?? []),
    );
  }
  return filled;
}
