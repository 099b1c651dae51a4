// Gives a tool's value in pages. Nothing is stored: each call runs the tool again, and its cursor says where to go on.

import { canonicalJson, type Dict, mapValues, omit } from "../../util/json.js";
import type { Call, Stage } from "../call.js";
import type { Failure } from "../outcome.js";
import type { Operation, StageContext } from "../stage.js";
import { cursorCodec } from "./codec.js";
import { machineKey } from "./machine-key.js";
import { pager, withNotice } from "./page.js";
import { UNREAD_PAGE } from "./start.js";

const BAD_CURSOR: Failure = {
  failure: "invalid-input",
  refused: [["cursor"]],
  message:
    "This cursor was altered, or belongs to another call. Copy the nextCursor exactly and keep the other arguments as they were, or start again without a cursor.",
};

/** An empty list in an added argument means what leaving it out does, so a model may send either. */
function argumentsOf({ input, added = {}, route }: Call): Dict {
  const others = mapValues(omit(added, ["cursor"]), (value, name) =>
    Array.isArray(value) && value.length === 0 ? route.entry?.added?.[name]?.schema.default : value,
  );
  return { ...input, ...others };
}

export async function cursorStage(operation: Operation, { server, seal, redactor }: StageContext): Promise<Stage> {
  const { entry } = operation;
  const csv = entry.as === "csv" ? await import("../results/csv.js") : undefined;
  const pageOf = pager(operation, redactor, csv && ((value) => csv.csvText(value, entry, redactor)));
  // One key may serve several projects, and a link from one must not be followed with another's credentials.
  const secret = () =>
    Buffer.concat([seal.sharedKey("toolsheet cursor") ?? machineKey(), Buffer.from(server.info.name)]);

  return async (call, next) => {
    const { caller, headers } = call.requester;
    // Where nobody signs in, callers differ by their own headers. Those go into the key, since a tag that anyone can
    // make would let the holder of a cursor test guesses at them.
    const callersSecret = () => Buffer.concat([secret(), Buffer.from(caller ? "" : (headers?.digest ?? ""))]);
    const codec = cursorCodec(canonicalJson([entry.name, caller?.id, argumentsOf(call)]), callersSecret);
    // Some models fill in every argument, with empty text if they have nothing to say.
    const sent = String(call.added?.cursor ?? "").trim();
    const position = sent ? codec.read(sent) : undefined;
    if (sent && !position) return BAD_CURSOR;
    call.paging = { steps: [], start: position?.start };
    const outcome = await next(call);
    if (!("value" in outcome)) return outcome;
    const page = pageOf(outcome, position, codec.write);
    if (call.observed && "withCursor" in page) call.observed.isCut = true;
    if (!("value" in page)) return page;
    if (!call.paging.hasUnreadPage) return { ...page, meta: outcome.meta };
    const withCursor = (result: Dict) => withNotice(UNREAD_PAGE)(page.withCursor?.(result) ?? result);
    return { ...page, withCursor, meta: outcome.meta };
  };
}
