import { unzipSync, type Zippable, zipSync } from "fflate";
import { secretVariables } from "../../app/credentials.js";
import { type Manifest, mustBeSet } from "../../manifest/types.js";
import { mapValues } from "../../util/json.js";
import { type Contents, MARKER } from "./contents.js";

export const ENTRY = "server.js";

const UNIX = 3;
const textOr = (value: unknown, fallback: string) => (typeof value === "string" && value ? value : fallback);

/** The bundle's manifest.json, in version 0.3 of the MCPB format. */
export function mcpbManifest(manifest: Manifest, name: string, platforms: string[]): object {
  const {
    server: { info },
    env,
    entries,
  } = manifest;
  const secrets = secretVariables(manifest);
  const tools = entries.filter(({ kind, internal }) => kind === "tool" && !internal);
  return {
    manifest_version: "0.3",
    name,
    display_name: textOr(info.title, info.name),
    version: info.version,
    description: textOr(info.description, `The ${info.name} MCP server.`),
    author: { name: textOr(info.title, info.name) },
    server: {
      type: "node",
      entry_point: ENTRY,
      mcp_config: {
        command: "node",
        args: [`\${__dirname}/${ENTRY}`],
        env: mapValues(env, (_, variable) => `\${user_config.${variable}}`),
      },
    },
    tools: tools.map((tool) => ({ name: tool.name, description: tool.listing.description })),
    user_config: mapValues(env, (variable, title) => ({
      type: "string",
      title,
      description: variable.description ?? title,
      required: mustBeSet(variable),
      sensitive: secrets.includes(title),
      default: variable.default,
    })),
    compatibility: { platforms, runtimes: { node: "^20.19.0 || >=22.12.0" } },
  };
}

export function zip({ files }: Contents): Uint8Array {
  const items: Zippable = {};
  for (const [path, { bytes, isExecutable }] of files)
    items[path] = [bytes, { os: UNIX, attrs: (isExecutable ? 0o100755 : 0o100644) * 2 ** 16 }];
  return zipSync(items);
}

export function isOurArchive(bytes: Uint8Array): boolean {
  try {
    return MARKER in unzipSync(bytes, { filter: ({ name }) => name === MARKER });
  } catch {
    return false;
  }
}
