import { existsSync } from "node:fs";
import { basename, relative, resolve } from "node:path";
import { type McpSourceSpec, Upstream } from "../bindings/mcp/upstream.js";
import { escapeTemplate } from "../manifest/template.js";
import type { ProjectPaths } from "../manifest/types.js";
import { importMcp } from "../tooling/import/mcp.js";
import { messageOf, UsageError, UserError } from "../util/errors.js";
import type { Dict } from "../util/json.js";
import { hasCredentials, quotable } from "../util/url-credentials.js";
import { HEADER_FORM, parseHeader, readSecrets } from "./headers.js";
import { rootFor, runImport } from "./import.js";
import type { CommonOptions } from "./output.js";

interface Options extends CommonOptions {
  url?: string;
  name?: string;
  env?: string[];
  header?: string[];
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
  return {
    url: escapeTemplate(url),
    headers: header && Object.fromEntries(header.map((line) => parseHeader(line, "written to the manifest"))),
  };
}

async function listTools(source: McpSourceSpec, paths: ProjectPaths): Promise<Dict[]> {
  const { env, secrets } = await readSecrets(source, paths);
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
