// The MCP client through which the verbs `call`, `read`, `prompt`, `complete` and `list` reach a server.

import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { ContentBlock, ResourceContents } from "../api/content.js";
import type { Narrowing } from "../app/narrow.js";
import { findRoot } from "../manifest/files.js";
import { codeOf, messageOf, UsageError, UserError } from "../util/errors.js";
import { type Dict, isObject, parseJson, toList } from "../util/json.js";
import { isRoundedInteger, parseExactJson } from "../util/numbers.js";
import { distPath, VERSION } from "../util/package.js";
import { LONGEST_TIMER } from "../util/units.js";
import { EXPOSED, parseHeader } from "./headers.js";
import type { CommonOptions } from "./output.js";
import { answerInTerminal, showProgress, TERMINAL_CAPABILITIES } from "./terminal.js";

/** The client sets no real timeout, because the server enforces each entry's own. */
export const REQUEST_OPTIONS = { timeout: LONGEST_TIMER, onprogress: showProgress };

export type ClientOptions = CommonOptions & Narrowing & { user?: Dict; url?: string; header?: string[] };

function createClient(mode: "auto" | "legacy"): Client {
  const settings = { capabilities: TERMINAL_CAPABILITIES, versionNegotiation: { mode } };
  const client = new Client({ name: "toolsheet", version: VERSION }, settings);
  answerInTerminal(client, pathToFileURL(process.cwd()).href);
  return client;
}

/** Runs `use` with a client of the server at `--url`, or else of the project's, and returns the exit status. */
export async function withClient(options: ClientOptions, use: (client: Client) => Promise<number>): Promise<number> {
  if (options.url !== undefined)
    return (await import("./remote.js")).withRemote(options.url, options, createClient("auto"), use);
  // A credential that is typed out must not get as far as another process's arguments.
  for (const line of options.header ?? []) parseHeader(line, EXPOSED);
  const root = findRoot(options.root);
  const client = createClient("legacy");
  const { dotenv, tools, tags, readOnly, search, user } = options;
  const flags = [
    dotenv !== undefined && `--dotenv=${dotenv}`,
    tools && `--tools=${tools}`,
    tags && `--tags=${tags}`,
    readOnly && "--read-only",
    search && "--search",
    ...(options.header ?? []).map((line) => `--header=${line}`),
    user && `--for-user=${JSON.stringify(user)}`,
  ].filter((flag) => typeof flag === "string");
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [distPath("toolsheet.js"), "serve", "--root", root, "--for-author", ...flags],
    env: process.env as Dict<string>,
  });
  try {
    await client.connect(transport);
  } catch {
    // The server has already printed the reason to the stderr that it inherits.
    return 1;
  }
  try {
    return await use(client);
  } catch (error) {
    throw typeof codeOf(error) === "number" ? new UserError(`Error ${codeOf(error)}: ${messageOf(error)}`) : error;
  } finally {
    await client.close();
  }
}

export type InputOptions = CommonOptions & { input?: string };

export function splitPair(pair: string): [key: string, value: string] {
  const split = pair.indexOf("=");
  if (split < 1) throw new UsageError(`"${pair}" is not an argument. Write key=value.`);
  return [pair.slice(0, split), pair.slice(split + 1)];
}

/**
 * Merges `--input` with the `key=value` pairs. Values stay text, because the server converts `7` to a number where the
 * schema asks for one. A repeated key gives a list.
 */
export function readArguments(pairs: string[], { input = "{}" }: InputOptions): Dict {
  const given = parseJson(input, (text) => parseExactJson(text, isRoundedInteger));
  if (!isObject(given)) throw new UsageError(`--input must be a JSON object, such as '{"a": 1}'.`);
  const values = new Map<string, string | string[]>();
  for (const [key, value] of pairs.map(splitPair))
    values.set(key, values.has(key) ? [...toList(values.get(key)), value] : value);
  return { ...given, ...Object.fromEntries(values) };
}

const summary = (mimeType: string | undefined, base64: string) =>
  `[${mimeType}, ${Buffer.byteLength(base64, "base64")} bytes]`;

export function showContents(contents: ResourceContents): string {
  return "text" in contents ? contents.text : summary(contents.mimeType, contents.blob);
}

export function showBlock(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource") return showContents(block.resource);
  return block.type === "resource_link" ? `[link: ${block.uri}]` : summary(block.mimeType, block.data);
}
