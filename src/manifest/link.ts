// Follows the `call` bindings from entry to entry. It runs at each load, since a call may lead into any file.

import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, diagnostic } from "../util/diagnostic.js";
import { suggest } from "../util/text.js";
import { argumentFault } from "./check-arguments.js";
import { actionsOf, type Callee, type Entry, hasHints, isReadOnly, type Mask, toolsByName } from "./types.js";

const isComposed = ({ action, complete, list }: Entry) => action.steps || action.callee || complete || list;

/** This is only a warning, since the call works on a server without `--read-only`. */
const notReadOnly = (caller: Entry, { tool, place }: Callee) =>
  diagnostic(place, {
    code: "not-read-only",
    severity: "warning",
    message: `"${caller.name}" is marked read-only but "${tool}" is not, so this call fails under --read-only`,
    hint: `If "${tool}" only reads, give it \`annotations: { readOnlyHint: true }\`. If not, take that hint off "${caller.name}".`,
  });

/** Whether any text that a tool gives its caller is the author's own, or has been through these masks already. */
function answersToMasks(tool: Entry | undefined, caller: Entry, masks: Mask[]): boolean {
  // Middleware can give any text. What the caller shares with the tool is outside its own mask too.
  if (!tool || tool.middleware?.some((module) => !caller.middleware?.includes(module))) return false;
  const { traits, masks: own = [] } = tool.action;
  return traits.verbatim === "text" || masks.every((mask) => own.some((other) => isDeepStrictEqual(mask, other)));
}

/** Reports the calls that cannot work, and marks as read-only the tools and steps that lead only to reads. */
export function linkCalls(entries: Entry[]): Diagnostic[] {
  const composed = entries.filter(isComposed);
  if (composed.length === 0) return [];
  const tools = toolsByName(entries);
  const found: Diagnostic[] = [];
  const linked = new Set<Entry>();

  /** The tools that run a caller's own statement, themselves or through others. */
  const leadToAdHoc = new Set<Entry | undefined>();

  /** Reports what is wrong with a call, and returns whether it only reads. */
  function linkCall(callee: Callee, isMasked: boolean, chain: Entry[]): boolean {
    const refuse = (message: string, hint: string, code: "bad-call" | "bad-mask" = "bad-call") =>
      found.push(diagnostic(callee.place, { code, message, hint }));
    const target = tools.get(callee.tool);
    if (!target) refuse(`there is no tool "${callee.tool}"`, suggest(callee.tool, [...tools.keys()]));
    else if (chain.includes(target)) {
      const loop = [...chain.slice(chain.indexOf(target)), target].map(({ name }) => name).join(" -> ");
      refuse(`the tools call each other in a loop: ${loop}`, "Move what they share into a tool of its own.");
    } else {
      const fault = argumentFault(callee, target);
      if (fault) refuse(...fault);
      link(target, chain);
      if (isMasked && leadToAdHoc.has(target)) {
        const message = `"${target.name}" runs a caller's own statement, which could get past the mask with an alias`;
        refuse(message, "Call it from an entry with no mask.", "bad-mask");
      }
      const caller = chain.at(-1);
      if (caller && isReadOnly(caller) && !isReadOnly(target)) found.push(notReadOnly(caller, callee));
      return isReadOnly(target);
    }
    return false;
  }

  function link(entry: Entry, chain: Entry[]): void {
    if (linked.has(entry)) return;
    linked.add(entry);
    for (const action of actionsOf(entry)) {
      const { traits, callee, masks } = action;
      if (callee) action.isReadOnly = linkCall(callee, masks !== undefined, [...chain, entry]);
      if (callee && masks) action.mayBeText = answersToMasks(tools.get(callee.tool), entry, masks) || undefined;
      if (traits.adHoc || (callee && leadToAdHoc.has(tools.get(callee.tool)))) leadToAdHoc.add(entry);
    }
    const { kind, action, listing } = entry;
    const readsOnly = action.steps ? Object.values(action.steps).every((step) => step.isReadOnly) : action.isReadOnly;
    if (kind === "tool" && readsOnly && !hasHints(listing.annotations))
      listing.annotations = { ...(listing.annotations as object), readOnlyHint: true };
  }

  for (const entry of composed) link(entry, []);
  return found;
}
