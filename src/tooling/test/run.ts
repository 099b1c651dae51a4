import type { App } from "../../app/app.js";
import { Deadline } from "../../app/deadline.js";
import { converse } from "../../app/replay/converse.js";
import { RequestHeaders } from "../../app/request-headers.js";
import { fillMembers } from "../../manifest/template.js";
import type { ManifestTest } from "../../manifest/tests.js";
import type { Entry } from "../../manifest/types.js";
import { answerTo, EVERY_CAPABILITY, isConfirm } from "../../node/answers.js";
import { callerWith } from "../../node/auth/claims.js";
import { type Dict, isObject, unique } from "../../util/json.js";
import { expandUri, parseUriTemplate } from "../../util/uri-template.js";
import { useEntry } from "../by-entry.js";
import { excerpt, faultsInEquals, type Observed, observe, specialKey } from "./equals.js";
import { differences } from "./match.js";
import type { Reach, Replies } from "./replies.js";

const ROLLBACK_MS = 30_000;

/** A statement's line breaks and indentation are free, and so are a path's first slash and HTTP's letter case. */
const normalized = ({ sql, path, ...rest }: Dict): Dict => ({
  ...rest,
  ...(typeof rest.method === "string" && { method: rest.method.toUpperCase() }),
  ...(isObject(rest.headers) && {
    headers: Object.fromEntries(Object.entries(rest.headers).map(([name, value]) => [name.toLowerCase(), value])),
  }),
  ...(typeof sql === "string" && { sql: sql.trim().replace(/\s+/g, " ") }),
  ...(typeof path === "string" && { path: path.includes("://") ? path : path.replace(/^\/?/, "/") }),
});

function faultsInSent(wanted: Dict, sent: unknown): string[] {
  if (isObject(sent)) return differences(normalized(wanted), normalized(sent), ["sent"]);
  return ["sent: nothing of that kind was sent."];
}

/** A test that gives an answer says that the question is asked. */
function unaskedIn({ confirm, answers = {} }: ManifestTest, asked: string[]): string[] {
  const unasked = Object.keys(answers).filter((key) => !asked.includes(key));
  const lacksConfirm = confirm !== undefined && !asked.some(isConfirm);
  return [...(lacksConfirm ? ["confirm"] : []), ...unasked.map((key) => `answers.${key}`)];
}

/** What is wrong, and the value that the call gave. */
export interface Verdict {
  faults: string[];
  value?: unknown;
}

/** Runs a test through the real call path. */
export async function runTest(
  app: App,
  replies: Replies,
  entry: Entry,
  test: ManifestTest,
  reach: Reach,
  headers?: RequestHeaders,
): Promise<Verdict> {
  replies.load(test, reach);
  const asked: string[] = [];
  const { faults, value } = await verdictOf(app, replies, entry, test, asked, headers);
  if (replies.refusals.length > 0) return { faults: unique(replies.refusals) };
  faults.push(...unaskedIn(test, asked).map((key) => `${key}: nothing asked for this answer.`));
  // A test that passes may have a reply only to keep a call that it does not expect from really running.
  if (faults.length === 0) return { faults, value };
  const hint = entry.action.traits.runsCode ? " It stands in only for what a handler does through `ctx`." : "";
  return { faults: [...faults, ...replies.unused.map((key) => `${key}: nothing asked for it.${hint}`)], value };
}

async function verdictOf(
  app: App,
  replies: Replies,
  entry: Entry,
  test: ManifestTest,
  asked: string[],
  headers?: RequestHeaders,
): Promise<Verdict> {
  const uri = entry.uri && expandUri(parseUriTemplate(entry.uri), test.input ?? {});
  let unanswered = false;
  const outcome = await converse(
    {
      capabilities: EVERY_CAPABILITY,
      via: "author",
      caller: test.user && callerWith(test.user, app.current),
      headers: test.headers
        ? RequestHeaders.given(fillMembers(test.headers, { input: {}, env: app.current.env }), app.manifest)
        : headers,
    },
    (requester) => {
      replies.startRound();
      return useEntry(app, { ...entry, uri, input: structuredClone(test.input ?? {}) }, requester);
    },
    async (question, key) => {
      // The flag stays set if the test has no answer, since `answerTo` then throws.
      unanswered = true;
      asked.push(key);
      const answer = answerTo(question, key, test, "the test");
      unanswered = false;
      return answer;
    },
  );
  // An idle database does not keep the process alive, so the deadline's timer must.
  await new Deadline("The rollback", ROLLBACK_MS).race(() => app.current.sources.undo());
  const observed = observe(outcome, entry.wrapsOutput);
  if (unanswered) return { faults: [observed.text] };
  const sent = test.sent ? faultsInSent(test.sent, app.redactor.data(replies.lastLike(test.sent))) : [];
  return { faults: faultsIn(observed, test, sent), value: observed.value };
}

function faultsIn(observed: Observed, test: ManifestTest, sent: string[]): string[] {
  const { failed, text, value } = observed;
  const lacks = (wanted: string, what: string) =>
    text.includes(wanted) ? [] : [`expected ${what} to contain ${JSON.stringify(wanted)}, got: ${excerpt(text)}`];
  if (test.error !== undefined)
    return failed ? [...lacks(test.error, "the error"), ...sent] : [`expected an error, got: ${excerpt(text)}`];
  if (failed && !specialKey(test.equals, value)) return [`the call failed: ${excerpt(text)}`];
  // Every text contains the empty one, so `expect: ""` can only mean that there is no text.
  const { expect, equals = expect === "" ? "" : undefined } = test;
  const faults: string[][] = [];
  if (typeof expect === "string") faults.push(lacks(expect, "the text"));
  else if (expect !== undefined) faults.push(differences(expect, value));
  if (equals !== undefined) faults.push(faultsInEquals(equals, observed));
  return [...faults.flat(), ...sent];
}
