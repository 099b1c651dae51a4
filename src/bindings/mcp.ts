import type { ContentBlock, ToolResult } from "../api/content.js";
import type { McpSource } from "../api/sources.js";
import { type Binding, scopeOf } from "../app/binding.js";
import { data, type Value } from "../app/value/value.js";
import { anything, listOf, mapOf, record, text } from "../manifest/shape.js";
import { compileData } from "../manifest/template.js";
import { UpstreamError } from "../util/errors.js";
import { type Dict, omit, parseJson, pick, valueAt } from "../util/json.js";
import { Media } from "../util/media.js";
import { lazy } from "../util/memoize.js";
import { parseExactJson } from "../util/numbers.js";
import { suggest } from "../util/text.js";
import { serverFault } from "../util/words.js";
import { callerHeadersOf, checkSourceHeaders, headersShape } from "./http/headers-spec.js";
import { integerMarker } from "./http/integers.js";
import { checkOAuth, oauthShape } from "./http/oauth-spec.js";
import { checkTls, tlsShape } from "./http/tls-spec.js";
import { clientTraits, credentialsOf } from "./http/traits.js";
import { exchange, resultValue, TOOL_FAILED } from "./mcp/exchange.js";
import type { McpSourceSpec, Upstream } from "./mcp/upstream.js";

interface McpSpec {
  source: string;
  tool?: string;
  arguments?: Dict;
}

const loadHandle = lazy(() => import("./mcp/handle.js"));

function bodyOf(block: ContentBlock): string | Media {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return block.uri;
  if (block.type !== "resource") return new Media(block.mimeType, Buffer.from(block.data, "base64"));
  const { resource } = block;
  return "text" in resource ? resource.text : Media.of(Buffer.from(resource.blob, "base64"), resource.mimeType);
}

/** Extracts the data from a tool result, for use by `select`, `output`, resources, prompts and completions. */
function valueIn({ content, structuredContent, isError }: ToolResult): Value {
  const bodies = content.map(bodyOf);
  const said = bodies.filter((body) => typeof body === "string").join("\n");
  if (isError) throw new UpstreamError(said, { summary: TOOL_FAILED });
  const media = bodies.filter((body) => body instanceof Media);
  if (structuredContent == null && media.length > (said ? 0 : 1)) {
    const summary = `The other server's result has ${media[0]?.mimeType} beside other content, so it is not one value`;
    const hint =
      "The server's author can pass it on whole as a tool's result, or pick a part with callTool in a handler.";
    throw new UpstreamError(serverFault(`${summary}.`, `${summary}. ${hint}`), { summary });
  }
  const body = structuredContent ?? parseJson(said, parseExactJson) ?? (said || media[0]);
  return body instanceof Media ? body : data(body ?? "");
}

export const mcp: Binding<McpSpec, McpSourceSpec, Upstream> = {
  key: "mcp",
  shape: record(
    {
      source: text("The source that names the other server."),
      tool: text("The other server's tool to call. Default: this entry's name."),
      arguments: mapOf(anything(), "The arguments for that tool. Default: this entry's input."),
    },
    "Calls a tool of another MCP server, and gives its result.",
    ["source"],
  ),

  source: {
    shape: record(
      {
        command: { ...listOf(text(), "A server to start, and its arguments."), minItems: 1 },
        env: mapOf(text(), "Variables for the server that `command` starts, beside PATH, HOME and the locale."),
        url: text("A server to reach over HTTP."),
        headers: headersShape,
        oauth: oauthShape,
        tls: tlsShape,
      },
      "Another MCP server, started by `command` or reached at `url`.",
    ),
    check({ command, url, ...rest }, checker) {
      if (!command === !url)
        checker.report([], {
          code: "bad-mcp",
          message: "a server has a command or a url",
          hint: "Give exactly one.",
          atKey: true,
        });
      if (command && rest.oauth)
        checker.report(["oauth"], {
          code: "bad-mcp",
          message: "a server that is started by a command takes no token",
          hint: "Give its `url`, or pass its credentials in `env`.",
          atKey: true,
        });
      if (command && rest.tls)
        checker.report(["tls"], {
          code: "bad-mcp",
          message: "a server that is started by a command is not reached over TLS",
          hint: "Give its `url`, or remove `tls`.",
          atKey: true,
        });
      if (command && callerHeadersOf(rest))
        checker.report(["headers"], {
          code: "bad-mcp",
          message: "a server that is started by a command serves every caller, and gets no headers",
          hint: "Give its `url`.",
          atKey: true,
        });
      checkOAuth(rest, checker);
      checkTls(rest, checker);
      checker.data({ command, url }, [], "never");
      checkSourceHeaders(rest, checker);
      checker.data(omit(rest, ["headers"]), [], "anywhere");
    },
    traits: (spec) => ({
      ...clientTraits(spec, ["@modelcontextprotocol/client", "which", "cross-spawn"]),
      credentials: credentialsOf(spec.url, { ...spec, variables: spec.env }),
      replyKeys: ["body", "error"],
      program: spec.command && { words: spec.command },
    }),
    handle: {
      type: "McpSource",
      make: (use): McpSource => ({
        callTool: async (...args) => (await loadHandle()).callToolOf(use, ...args),
      }),
    },
    open: async (spec, context) => new (await import("./mcp/upstream.js")).Upstream(spec, context),
  },

  check(spec, checker) {
    checker.source(spec.source);
    checker.data(spec.arguments, ["arguments"], "whole");
  },

  traits: ({ source }) => ({ source }),
  withSource: (spec, source) => ({ ...spec, source }),

  bind(spec, bound) {
    const fill = spec.arguments && compileData(spec.arguments);
    const { name, kind, output, wrapsOutput } = bound.entry;
    const markIntegers = integerMarker(bound.entry.input);
    const { select } = bound.action;
    const { source, tool = name } = spec;
    const fixed = {
      source,
      tool,
      open: () => bound.source(source),
      writes: bound.mayWrite,
      maxBytes: bound.limits.response,
    };
    return async (given, context, call) => {
      const marked = markIntegers(given);
      const input = fill ? (fill(scopeOf(marked, context, call)) as Dict) : marked;
      const result = await exchange(bound.door, call, { ...fixed, input, context });
      // An output that is not an object is wrapped in `{ result }`. The other server's wrapper is removed here, because
      // ours is added later.
      const wrapped =
        wrapsOutput && !select && !result.isError ? valueAt(result.structuredContent, ["result"]) : undefined;
      if (wrapped !== undefined) return data(wrapped);
      if (kind === "tool" && !bound.isRead && (!output || result.structuredContent))
        return resultValue(pick(result, ["content", "structuredContent", "isError"]));
      // A resource or a prompt takes the result's text, which reads better than its structured copy.
      return valueIn(kind !== "tool" && !bound.isRead ? { ...result, structuredContent: undefined } : result);
    };
  },

  async probe(spec, bound) {
    const tool = spec.tool ?? bound.entry.name;
    const upstream = await bound.source(spec.source);
    // Such a server lists its tools only to a caller.
    if (upstream.actsAsCaller) return;
    const names = (await upstream.listTools()).map(({ name }) => name);
    if (!names.includes(tool)) throw new UpstreamError(`${spec.source} has no tool "${tool}". ${suggest(tool, names)}`);
  },
};
