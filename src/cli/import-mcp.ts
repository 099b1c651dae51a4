import { existsSync } from "node:fs";
import { basename, relative, resolve } from "node:path";
import { envFileOf, variableReader } from "../app/env.js";
import { Redactor } from "../app/redact.js";
import { type McpSourceSpec, Upstream } from "../bindings/mcp/upstream.js";
import { escapeTemplate, parseTemplate, referencesOf } from "../manifest/template.js";
import type { ProjectPaths } from "../manifest/types.js";
import { importMcp, variablesIn } from "../tooling/import/mcp.js";
import { messageOf, UsageError, UserError } from "../util/errors.js";
import type { Dict } from "../util/json.js";
import { isHeaderName } from "../util/text.js";
import { hasCredentials, quotable } from "../util/url-credentials.js";
import { rootFor, runImport } from "./import.js";
import type { CommonOptions } from "./output.js";

interface Options extends CommonOptions {
  url?: string;
  name?: string;
  env?: string[];
  header?: string[];
}

const HEADER_FORM = "Write --header 'Authorization: Bearer ${env.NAME}', in single quotes, and set NAME.";

/** A header is written to the manifest as it was typed, so a credential must be given as a variable. */
function parseHeader(line: string): [string, string] {
  const [, name = "", value = ""] = /^([^:]*):\s*(.*)$/.exec(line) ?? [];
  const references = referencesOf(parseTemplate(value));
  if (!isHeaderName(name) || references.some(({ text }) => !/^\$\{env\.[A-Za-z_]\w*\}$/.test(text)))
    throw new UsageError(`That is not a header. ${HEADER_FORM}`);
  if (references.length === 0 && /authorization|cookie|key|token|secret/i.test(name))
    throw new UsageError(`The value of ${name} would be written to the manifest. ${HEADER_FORM}`);
  return [name, value];
}

function forwarded(name: string): [string, string] {
  if (!/^[A-Za-z_]\w*$/.test(name)) throw new UsageError("--env takes names only. Set their values in your shell.");
  return [name, `\${env.${name}}`];
}

function sourceOf(command: string[], { url, env, header }: Options): McpSourceSpec {
  if ((command.length === 0) === (url === undefined))
    throw new UsageError("Give the server's command after --, or its --url.");
  if (url === undefined ? header : env) throw new UsageError("--env goes with a command, and --header with --url.");
  if (url === undefined)
    return { command: command.map(escapeTemplate), env: env && Object.fromEntries(env.map(forwarded)) };
  if (!URL.canParse(url)) throw new UsageError(`"${quotable(url)}" is not a URL.`);
  if (hasCredentials(url))
    throw new UsageError(`The URL's credentials would be written to the manifest. ${HEADER_FORM}`);
  return { url: escapeTemplate(url), headers: header && Object.fromEntries(header.map(parseHeader)) };
}

async function listTools(source: McpSourceSpec, paths: ProjectPaths): Promise<Dict[]> {
  const [read, secrets] = [await variableReader(paths, process.env), new Redactor()];
  const env: Dict<string> = {};
  for (const name of variablesIn(source)) {
    const value = read(name);
    if (value === undefined)
      throw new UserError(`${name} is not set. Set it in your shell, or in ${envFileOf(paths)}.`);
    env[name] = value;
    secrets.add(value);
  }
  const upstream = new Upstream(source, { root: process.cwd(), scope: { input: {}, env }, secrets });
  try {
    return secrets.data(await upstream.listTools()) as Dict[];
  } catch (error) {
    throw new UserError(secrets.text(messageOf(error)));
  } finally {
    await upstream.close();
  }
}

export default async function importServer(command: string[], options: Options): Promise<number> {
  const root = rootFor(options);
  const dotenv = options.dotenv === undefined ? undefined : resolve(options.dotenv);
  const tools = await listTools(sourceOf(command, options), { root, dotenv });

  // The server will be started in the project's root, so relative paths in the command are rebased onto it.
  const isPath = (part: string, index: number) =>
    !part.startsWith("/") && (index > 0 || part.includes("/")) && existsSync(part);
  const rebased = command.map((part, index) => (isPath(part, index) ? `./${relative(root, resolve(part))}` : part));
  const program = command.find((part) => /mcp|server/i.test(part)) ?? command[0] ?? "";
  const name = options.name ?? (options.url ? new URL(options.url).hostname : basename(program));
  return runImport(options, (existing) => importMcp(tools, name, sourceOf(rebased, options), existing));
}
