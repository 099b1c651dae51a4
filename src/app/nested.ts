// Calls of one tool by another: `ctx.call`, and the `call` binding.

import { type Entry, isReadOnly } from "../manifest/types.js";
import { worded } from "../util/errors.js";
import { isObject } from "../util/json.js";
import { suggest } from "../util/text.js";
import { forAuthor, say, serverFault } from "../util/words.js";
import type { Call, Next } from "./call.js";
import type { AllTools } from "./catalog.js";
import type { Door } from "./effects/door.js";
import { roundOf, transactionsOf } from "./effects/frame.js";
import { Writes } from "./effects/writes.js";
import { Fault, nameOf, QuotingError } from "./fault.js";
import { wordsIn } from "./outcome.js";
import { perform } from "./replay/perform.js";
import { plainJson } from "./results/encode.js";
import { accepted } from "./value/facts.js";

/** Gives the body of the tool's value. */
export type CallTool = (
  parent: Call,
  name: string,
  input: unknown,
  options?: { partial?: boolean; paging?: Call["paging"] },
) => Promise<unknown>;

const MARK_AS_READ = "If it only reads, the server's author can give it `annotations: { readOnlyHint: true }`.";

function refuseLoop(parent: Call, entry: Entry): void {
  const chain = [entry];
  for (let call: Call | undefined = parent; call; call = call.parent) {
    const caller = call.route.entry;
    if (!caller || call.steps) continue;
    chain.unshift(caller);
    if (caller === entry)
      throw new Fault(
        serverFault(
          "The server's tools call each other in a loop.",
          `The tools call each other in a loop: ${chain.map(({ name }) => name).join(" -> ")}.`,
        ),
      );
  }
}

/** `handle` is the request pipeline, so a nested call meets every policy that a client's would. */
export function toolCaller(allTools: AllTools, handle: Next, pipelineOf: (entry: Entry) => Next, door: Door): CallTool {
  return async (parent, name, input, options) => {
    const entry = allTools().get(name);
    if (!entry)
      throw worded(
        Error,
        serverFault(
          "This call uses a tool that does not exist.",
          `There is no tool "${name}" to call. ${suggest(String(name), [...allTools().keys()])}`,
        ),
      );
    if (!isObject(input)) throw new TypeError("call takes a tool's name, then an object of its arguments.");
    const [writes, what] = [!isReadOnly(entry), `a call of "${name}"`];
    door.admit(parent, { writes, what }, MARK_AS_READ);
    refuseLoop(parent, entry);
    // The callee gets a copy, as it would from a client.
    const text = plainJson(input);
    const sent = JSON.parse(text);
    const transactions = transactionsOf(parent);

    const body = await perform(parent, {
      identity: () => [name, text],
      writes: writes ? what : undefined,
      // A rate limit counts it only in the first run that starts it.
      keeps: entry.rateLimit && "start",
      async runWith(journal, isRepeat) {
        const { via, caller, headers, client, job, capabilities, log } = parent.requester;
        const round = roundOf(parent).within(journal);
        const outcome = await handle({
          method: "tools/call",
          params: { name, arguments: sent, _meta: parent.trace },
          requester: { via, caller, headers, client, job, capabilities, log },
          route: { target: name, entry, arguments: sent, run: pipelineOf(entry) },
          sent,
          input: {},
          writes: new Writes(parent.writes),
          isRepeat,
          paging: options?.paging,
          parent,
          round,
          transactions,
        });
        round.throwIfInterrupted();
        if ("result" in outcome) return outcome.result.body;
        if (!("failure" in outcome)) throw worded(Error, say`${nameOf(entry)} gave no result.`);
        if ("error" in outcome) throw outcome.error;
        const opening = `Calling "${name}" failed: `;
        const message = say`${entry.internal ? forAuthor(opening) : opening}${wordsIn(outcome)}`;
        if (outcome.failure !== "invalid-input") throw new Fault(message);
        throw new QuotingError(message, say`${nameOf(entry)} was given invalid arguments`);
      },
    });
    return options?.partial ? accepted(body) : body;
  };
}
