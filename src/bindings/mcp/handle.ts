// `ctx.sources.name.callTool`.

import type { ToolResult } from "../../api/content.js";
import type { SourceUse } from "../../app/binding.js";
import type { Dict } from "../../util/json.js";
import { untilAborted } from "../../util/until-aborted.js";
import { exchange, resultValue } from "./exchange.js";
import type { Upstream } from "./upstream.js";

export async function callToolOf(use: SourceUse<Upstream>, tool: string, given: Dict = {}): Promise<ToolResult> {
  const { name: source, call, door, signal, open } = use;
  signal.throwIfAborted();
  const input = use.take(given) as Dict;
  const upstream = await door.open<Upstream>(source);
  const listing = upstream && untilAborted(upstream.readOnlyTools(call.requester, signal), signal);
  const writes = !(await listing?.catch((error) => door.fail(call, error)))?.has(tool);
  const context = { ...use.context, signal };
  const result = await exchange(door, call, {
    source,
    open,
    tool,
    input,
    writes,
    context,
    maxBytes: use.limits.response,
  });
  return use.lend(resultValue(result)) as ToolResult;
}
