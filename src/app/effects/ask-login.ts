import type { Call } from "../call.js";
import type { LoginNeeded } from "../login.js";
import type { Redactor } from "../redact.js";
import { elicitation, isAble } from "../replay/questions.js";
import { journalOf, roundOf } from "./frame.js";

/** No other request can be answered with a question. */
const MAY_ASK = ["tools/call", "resources/read", "prompts/get"];

export const LOGIN_KEY = "toolsheet-login-";
export const loginKey = (source: string) => LOGIN_KEY + source;

const outermost = (call: Call): Call => (call.parent ? outermost(call.parent) : call);

/** Stops the call to ask the person to log in, if their client can open a page. `stages/login.ts` takes the answer. */
export async function askToLogIn(call: Call, needed: LoginNeeded, redactor?: Redactor): Promise<void> {
  const { via, capabilities } = call.requester;
  const key = loginKey(needed.source);
  // The library's answers were written beforehand, so nobody would see the page.
  if (via === "library" || !isAble(capabilities, "elicitUrl") || !MAY_ASK.includes(outermost(call).method)) return;
  // With no round, nothing would keep the next run from repeating a write.
  if (call.round ? call.round.hasAsked(key) : call.writes.effect) return;
  const { url, code } = await needed.begin();
  // A question is redacted, which would break the address of a client whose ID is marked as a secret.
  if (redactor?.finds(url) || call.deadline?.hasEnded) return;
  const message = `${needed.reason} Open this page to log in.${code ? ` Your code is ${code}.` : ""}`;
  roundOf(call).askForAll(key, elicitation({ message, url }), journalOf(call));
}
