// A call of another server's tool, for the door: see `app/effects/door.ts`.

import type { ToolResult } from "../../api/content.js";
import type { Context } from "../../api/context.js";
import type { Call } from "../../app/call.js";
import type { Door } from "../../app/effects/door.js";
import { plainJson } from "../../app/results/encode.js";
import type { Result } from "../../app/value/value.js";
import { upstreamContext } from "../../app/value/withhold.js";
import type { Reply } from "../../manifest/tests.js";
import { canonicalJson, type Dict, isObject } from "../../util/json.js";
import { exactJson, parseExactJson } from "../../util/numbers.js";
import { asText } from "../../util/text.js";
import type { Upstream } from "./upstream.js";

interface Exchange {
  source: string;
  open(): Promise<Upstream>;
  tool: string;
  input: Dict;
  writes: boolean;
  context: Context;
  maxBytes: number;
}

/** The result that a server would give for a test's canned value. */
function cannedResult({ body, error }: Reply): ToolResult {
  if (error !== undefined) return { content: [{ type: "text", text: error }], isError: true };
  return { content: [{ type: "text", text: asText(body) }], ...(isObject(body) && { structuredContent: body }) };
}

/** Blocks that are not text have no canned form. */
function cannedFormOf({ content, structuredContent, isError }: ToolResult): Reply | undefined {
  const texts = content.flatMap((block) => (block.type === "text" ? block.text : []));
  if (isError) return { error: texts.join("\n") };
  return texts.length < content.length ? undefined : { body: structuredContent ?? texts.join("\n") };
}

export function exchange(door: Door, call: Call, given: Exchange): Promise<ToolResult> {
  const { source, open, tool, writes, context, maxBytes } = given;
  const input: Dict = JSON.parse(plainJson(given.input));
  const exact = parseExactJson(exactJson(given.input)) as Dict;
  const { requester, observed } = call;
  return door.send<ToolResult>(call, {
    source,
    what: `a call of "${tool}" at "${source}"`,
    writes,
    identity: () => [`${tool} ${source}`, canonicalJson(input)],
    send: async (noteWrite) =>
      (await open()).call(tool, exact, upstreamContext(context, call), { maxBytes, noteWrite, requester, observed }),
    outlivesAbort: true,
    effectOf: ({ isError }) => (isError ? undefined : "ran"),
    canned: {
      sent: () => ({ tool, arguments: input }),
      read: cannedResult,
      write: cannedFormOf,
      isHarmless: async () => (await (await open()).readOnlyTools(requester)).has(tool),
    },
  });
}

export const TOOL_FAILED = "The other server's tool failed";

export const resultValue = (body: object): Result => ({ kind: "result", body: body as Dict, summary: TOOL_FAILED });
