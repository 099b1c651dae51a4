// The known limits of particular clients, which `toolsheet check` can warn about.

import { isTold, MOST_INPUT_BYTES } from "../../schema/tell-bounds.js";
import type { SchemaObject } from "../../schema/walk.js";
import { toList } from "../../util/json.js";
import { inputOf, type Rule, violation } from "./rule.js";

const FORMATS = ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
const GEMINI = {
  clients: ["Gemini, through some converters"],
  source: "taylorwilsdon/google_workspace_mcp#1099, weave-os/router#65",
};
const CODEX = { clients: ["Codex"], source: "Codex 0.177" };
/** The keywords that Codex removes before its model sees a schema. It keeps `minItems`. */
export const HIDDEN_BY_CODEX = [
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"],
  ...["maxItems", "uniqueItems", "minProperties", "maxProperties", "default", "pattern", "format"],
];
const FEWER_TOOLS = "Split the server, or merge tools that differ only by an argument.";
const ID = /(^|[_.-])(ids?|IDS?)$|[a-z0-9](Ids?|IDs?)$/;

const tooLong = (text: unknown, key: string) =>
  violation(String(text ?? "").length > 2048, [key], `the text of \`${key}\` is cut near 2,048 characters`);

/**
 * Detects lookaround and `\p{…}`. Escapes and character classes are blanked first, so that `\(?=` and `[(?=]` do not
 * count.
 */
function hasRareSyntax(pattern: string): boolean {
  const escapes: string[] = pattern.match(/\\[pP]\{|\\./gs) ?? [];
  return (
    escapes.some((token) => token.length > 2) ||
    /\(\?<?[=!]/.test(pattern.replace(/\\./gs, "_").replace(/\[[^\]]*\]/g, "_"))
  );
}

/** Whether a model could do without a keyword. These three can be put in too many ways to look for. */
function isToldInWords(node: SchemaObject, keyword: string): boolean {
  return ["pattern", "format", "uniqueItems"].includes(keyword) ? Boolean(node.description) : isTold(node, keyword);
}

export const RULES: Rule[] = [
  {
    id: "tool-name",
    clients: ["Anthropic", "OpenAI", "Bedrock", "Vertex"],
    source: "loomle/loomle#168",
    fix: "Open with a letter, and use at most 64 letters, digits and underscores.",
    tool: ({ name }) => violation(!/^[a-zA-Z][\w-]{0,63}$/.test(String(name)), [], `the name "${name}" may be refused`),
  },
  {
    id: "tool-name-hyphen",
    clients: ["Bedrock, with some models"],
    source: "lastmile-ai/mcp-agent#126",
    fix: "Use underscores.",
    tool: ({ name }) => violation(String(name).includes("-"), [], `the hyphen in "${name}" may be refused`),
  },
  {
    id: "name-length",
    clients: ["Cursor"],
    source: "ComposioHQ/composio#2788",
    fix: "Shorten the tool's name or `server.name`, to under 60 characters together.",
    tool: ({ name }, server) =>
      violation(`${server}${name}`.length >= 60, [], `"${server}" and "${name}" are too long together`),
  },
  {
    id: "argument-name",
    clients: ["Anthropic"],
    source: "twilio-labs/mcp#56",
    fix: 'Use 1 to 64 letters, digits, "_", "." and "-".',
    tool: (listing) =>
      Object.keys(inputOf(listing).properties ?? {}).flatMap((key) =>
        violation(!/^[\w.-]{1,64}$/.test(key), ["input", "properties", key], `the argument name "${key}" is refused`),
      ),
  },
  {
    id: "format",
    clients: ["OpenAI"],
    source: "cyanheads/git-mcp-server#47",
    fix: `Say it in the description instead, or use one of: ${FORMATS.join(", ")}.`,
    schema: ({ format }) =>
      violation(format && !FORMATS.includes(format), ["format"], `the format "${format}" is refused`),
  },
  {
    id: "pattern",
    clients: ["OpenAI"],
    source: "cline/cline#14019, langfuse/langfuse#14770",
    fix: "Write the pattern without them, or check the value in a handler.",
    schema: ({ pattern = "", patternProperties = {} }) =>
      [["pattern"], ...Object.keys(patternProperties).map((key) => ["patternProperties", key])].flatMap((path) =>
        violation(hasRareSyntax(path[1] ?? pattern), path, "lookaround and \\p{…} are refused in a pattern"),
      ),
  },
  {
    id: "type-list",
    ...GEMINI,
    fix: "Give one type. For a value that may be null, make the property optional.",
    schema: ({ type }) => violation(Array.isArray(type), ["type"], "a list of types is refused"),
  },
  {
    id: "const",
    ...GEMINI,
    fix: "Use an `enum` of one string, or equal `minimum` and `maximum`.",
    schema: (node) => violation("const" in node, ["const"], "`const` is refused"),
  },
  {
    id: "exclusive-bound",
    ...GEMINI,
    fix: "Use `minimum` or `maximum`.",
    schema: (node) =>
      ["exclusiveMinimum", "exclusiveMaximum"].flatMap((key) => violation(key in node, [key], `\`${key}\` is refused`)),
  },
  {
    id: "numeric-enum",
    ...GEMINI,
    fix: "List strings, or use `minimum` and `maximum`.",
    schema: (node) =>
      violation(
        node.enum?.some((value) => typeof value === "number"),
        ["enum"],
        "an enum of numbers is refused",
      ),
  },
  {
    id: "tool-count-vscode",
    clients: ["VS Code"],
    source: "microsoft/vscode-copilot-release#11653",
    fix: FEWER_TOOLS,
    maxTools: 128,
  },
  {
    id: "tool-count-gemini",
    clients: ["Gemini"],
    source: "google-gemini/gemini-cli#19083",
    fix: FEWER_TOOLS,
    maxTools: 512,
  },
  {
    id: "long-text",
    clients: ["Claude Code"],
    source: "anthropics/claude-code#81268",
    fix: "Shorten it, and put what matters most first.",
    tool: ({ description }) => tooLong(description, "description"),
    server: ({ server }) => tooLong(server.instructions, "instructions"),
  },
  {
    id: "schema-size",
    clients: ["Codex"],
    source: "openai/codex#24669",
    fix: "Shorten the descriptions, or split the tool.",
    tool(listing) {
      const bytes = Buffer.byteLength(JSON.stringify(inputOf(listing)));
      return violation(
        bytes > MOST_INPUT_BYTES,
        ["input"],
        `a schema over 5,000 bytes loses its descriptions, and this has ${bytes}`,
      );
    },
  },
  {
    id: "hidden-keyword",
    ...CODEX,
    fix: "Say it in this value's description too, with any number in digits.",
    schema(node) {
      const hidden = HIDDEN_BY_CODEX.filter((keyword) => keyword in node && !isToldInWords(node, keyword));
      const names = hidden.map((keyword) => `\`${keyword}\``).join(", ");
      return violation(hidden.length > 0, hidden.slice(0, 1), `the model is not shown ${names}`);
    },
  },
  {
    id: "no-instructions",
    ...CODEX,
    fix: "Add `server.instructions`, and say in its first line what the tools are for.",
    server: ({ server, entries }) =>
      violation(
        !server.instructions?.trim() && entries.some(({ kind }) => kind === "tool"),
        ["name"],
        "until it looks for tools, the model sees only the server's name and instructions, and there are none",
      ),
  },
  {
    id: "integer-id",
    clients: ["JavaScript clients"],
    source: "cline/cline#9589",
    fix: "Declare it a string, or give a `maximum` if ids stay below 2^53.",
    schema({ type, maximum, enum: choices }, path) {
      const name = String(path[path.lastIndexOf("properties") + 1]);
      const isSmall = choices || Number(maximum) <= Number.MAX_SAFE_INTEGER;
      const isId = path.includes("properties") && ID.test(name) && toList(type).includes("integer");
      return violation(isId && !isSmall, ["type"], `a large integer in "${name}" may be rounded`);
    },
  },
];
