import type { ToolError } from "../api/errors.js";
import { Fault } from "../app/fault.js";
import { formatBytes } from "../util/units.js";
import { say, setBy } from "../util/words.js";

export function overflowError(what: string, maxBytes: number): ToolError {
  return new Fault(
    say`${what} is over ${formatBytes(maxBytes)}${setBy("limits.response")}, so reading stopped. Ask for less.`,
  );
}
