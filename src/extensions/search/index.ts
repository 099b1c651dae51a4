import type { Next } from "../../app/call.js";
import type { Extension, Hooks } from "../../app/extension.js";
import { listAnswer } from "../../app/paging.js";
import { invalidInput } from "../../app/stages/validate.js";
import { type Entry, isReadOnly } from "../../manifest/types.js";
import { inputParser } from "../../schema/parser.js";
import type { SchemaObject } from "../../schema/walk.js";
import { omit } from "../../util/json.js";

const [FIND_TOOLS, CALL_TOOL] = ["find_tools", "call_tool"];

const FIND_INPUT: SchemaObject = {
  type: "object",
  required: ["query"],
  properties: {
    query: { type: "string", maxLength: 500, description: "What you want to do, in a few keywords." },
    limit: { type: "integer", minimum: 1, maximum: 20, default: 5 },
  },
  additionalProperties: false,
};
const CALL_INPUT: SchemaObject = {
  type: "object",
  required: ["name"],
  properties: { name: { type: "string" }, arguments: { type: "object", description: "By the tool's inputSchema." } },
  additionalProperties: false,
};

const routers: Hooks["routers"] = ({ "tools/call": callTool }, catalog, server) => {
  const { tools } = catalog.sections;
  const [parseFind, parseCall] = [inputParser(FIND_INPUT), inputParser(CALL_INPUT)];
  const listings = [
    {
      name: FIND_TOOLS,
      description: `Search this server's tools. Gives their definitions, for ${CALL_TOOL}.`,
      inputSchema: FIND_INPUT,
      annotations: { readOnlyHint: true },
    },
    {
      name: CALL_TOOL,
      description: `Call a tool that ${FIND_TOOLS} gave.`,
      inputSchema: CALL_INPUT,
      annotations: { readOnlyHint: tools.every(isReadOnly) },
    },
  ];
  let index: Promise<(query: string) => Entry[]> | undefined;

  const find: Next = async ({ params, requester, observed }) => {
    const parsed = parseFind(params.arguments ?? {});
    if (parsed.problems) return invalidInput("tool", FIND_TOOLS, parsed);
    index ??= import("./tool-index.js").then(({ indexTools }) => indexTools(tools));
    const found = (await index)(String(parsed.value.query))
      .filter((tool) => catalog.maySuggest(tool, requester))
      .slice(0, Number(parsed.value.limit))
      .map(({ listing }) => omit(listing, ["icons", "outputSchema"]));
    const count = found.length;
    while (found.length > 1 && JSON.stringify(found).length > server.limits.result) found.pop();
    const truncated = found.length < count;
    if (observed) observed.isCut = truncated;
    return { result: { content: [{ type: "text", text: JSON.stringify({ tools: found, truncated }) }] } };
  };

  const list: Next = async (call) => {
    const pinned = tools.filter((tool) => ["pinned", "host"].includes(catalog.exposure(tool, call.requester)));
    return listAnswer("tools", [...listings, ...pinned.map(({ listing }) => listing)], call, server);
  };

  return {
    "tools/list": () => ({ run: list }),
    "tools/call"(params) {
      if (params.name === FIND_TOOLS) return { target: FIND_TOOLS, arguments: params.arguments, run: find };
      if (params.name !== CALL_TOOL) return callTool(params);
      // The inner call takes the route of a direct one, and so meets the same policies.
      const parsed = parseCall(params.arguments ?? {});
      if (!parsed.problems) return callTool(parsed.value);
      return { target: CALL_TOOL, run: async () => invalidInput("tool", CALL_TOOL, parsed) };
    },
  };
};

/** With `--search`, lists two tools in place of a long list: one finds the others, and one calls them. */
export const search: Extension = { start: (_app, flags) => (flags.search ? { routers } : {}) };
