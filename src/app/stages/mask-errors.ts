import { isProtocolError, isToolError } from "../../api/errors.js";
import { say } from "../../util/words.js";
import { Fault, nameOf } from "../fault.js";
import { MissingCapabilityError } from "../replay/round.js";
import type { MakeStage } from "../stage.js";

/** An included tool's `maskErrors` still holds when a tool that has none calls it, and would show the error. */
export const maskErrors: MakeStage = ({ entry, isNested }, { server, log }) => {
  if (!isNested || !entry.maskErrors || server.maskErrors) return undefined;
  return (call, next) =>
    next(call).catch((error) => {
      const isMeant = isToolError(error) || isProtocolError(error) || error instanceof MissingCapabilityError;
      if (isMeant || call.round?.isInterrupted || call.parent?.route.entry?.maskErrors) throw error;
      log(`tool "${entry.name}" failed:`, error);
      const masked = new Fault(
        say`${entry.internal ? nameOf(entry) : `The tool "${entry.name}"`} failed. The cause is in the server's log.`,
      );
      call.writes.explain(masked, call.writes.explanationOf(error));
      throw masked;
    });
};
