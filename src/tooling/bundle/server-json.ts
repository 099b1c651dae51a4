// The `server.json` that publishes a server in the MCP registry. The registry has rules beyond those of its schema.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { secretVariables } from "../../app/credentials.js";
import { type Manifest, mustBeSet } from "../../manifest/types.js";
import { readPackage } from "../../node/modules/files.js";
import { UserError } from "../../util/errors.js";
import { type Dict, isObject, parseJson, pick, toList, valueAt } from "../../util/json.js";
import { slugOf } from "../slug.js";

export const SERVER_JSON = "server.json";

const SCHEMA = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";
/** The only key of `_meta` that the registry keeps. It marks the file as one that may be written again. */
const PUBLISHER = "io.modelcontextprotocol.registry/publisher-provided";

const NAME = /^(?=.{1,200}$)[a-z\d][a-z\d.-]*[a-z\d]\/[a-z\d][\w.-]*[a-z\d]$/i;
const VERSION_RANGE = /^latest$|^[\^~<>=]|\s|\|\||^(v?\d+\.){0,2}[xX*]($|[.-])/;
const HTTPS_URL = /^https:\/\/[\w.~:/?#@!$&()*+,;=%-]+$/;
const RELEASE_FILES = [
  /^https:\/\/(www\.)?github\.com\/[a-zA-Z\d-]+\/[\w.-]+\/releases\/download\/[^/]+\/[^/]+$/,
  /^https:\/\/(www\.)?gitlab\.com(\/[\w.-]+)+\/-\/(releases\/[^/]+\/downloads\/[^/]+|package_files\/\d+\/download)$/,
];
/** The ways in which package.json names a repository on one of the two hosts that the registry knows. */
const REPOSITORY = /^(?:(?:.*[@/])?(github|gitlab)(?:\.com[:/]|:))?([\w.-]+\/[\w.-]+?)(?:\.git)?\/?(?:#.*)?$/;
const ICON_TYPES = ["image/png", "image/jpeg", "image/jpg", "image/svg+xml", "image/webp"];
const [LONGEST_TEXT, LONGEST_VERSION, LONGEST_ICON_URL] = [100, 255, 255];

export interface RegistryOptions {
  mcpName?: string;
  downloadUrl?: string;
}

export interface ServerJson {
  /** What was left out, and why. */
  notes: string[];
  /** The file's text. It holds the digest of the `.mcpb`. */
  textFor(archive: Uint8Array): string;
}

const refusal = (cause: string, fix: string) => new UserError(`${SERVER_JSON} cannot be written: ${cause}. ${fix}`);

function nameOf(name: unknown, { server }: Manifest): string {
  if (typeof name === "string" && NAME.test(name)) return name;
  throw refusal(
    name === undefined ? "it needs a name in a namespace of yours" : `the registry does not take the name "${name}"`,
    `Give one such as io.github.YOU/${slugOf(server.info.name)}, with --mcp-name or as mcpName in package.json.`,
  );
}

function shortText(text: unknown, key: string): string {
  const trimmed = typeof text === "string" ? text.trim() : "";
  const { length } = [...trimmed];
  if (length > 0 && length <= LONGEST_TEXT) return trimmed;
  throw refusal(
    length === 0 ? `it needs a ${key}` : `the ${key} has ${length} characters`,
    `Write server.${key} in the manifest, in at most ${LONGEST_TEXT} characters.`,
  );
}

function exactVersion(version: unknown, where: string): string {
  if (typeof version === "string" && version && version.length <= LONGEST_VERSION && !VERSION_RANGE.test(version))
    return version;
  throw refusal(
    version ? `"${version}" is not one exact version` : "it needs a version",
    `Write one such as 1.0.0 as ${where}.`,
  );
}

function websiteOf(url: unknown): unknown {
  if (url === undefined || HTTPS_URL.test(String(url))) return url;
  throw refusal(`the registry does not take the address "${url}"`, "Make server.websiteUrl a plain https URL.");
}

function checkDownloadUrl(url: string): void {
  if (!HTTPS_URL.test(url) || !RELEASE_FILES.some((pattern) => pattern.test(url)))
    throw refusal(
      "the registry takes an .mcpb only from a release on GitHub or GitLab",
      "Give a --download-url such as https://github.com/YOU/REPO/releases/download/v1.0.0/server.mcpb.",
    );
  if (!/mcp/i.test(url)) throw refusal('the registry wants "mcp" in the download URL', "Keep the ending .mcpb.");
}

const isRegistryIcon = ({ src, mimeType = "image/png", sizes }: Dict) =>
  HTTPS_URL.test(String(src)) &&
  String(src).length <= LONGEST_ICON_URL &&
  ICON_TYPES.includes(String(mimeType)) &&
  toList(sizes).every((size) => /^(\d+x\d+|any)$/.test(String(size)));

function repositoryOf(written: unknown): Dict | undefined {
  const { url, directory } = isObject(written) ? written : { url: written, directory: undefined };
  const [, source = "github", path] = REPOSITORY.exec(String(url)) ?? [];
  const subfolder = /^(?:\.\/)?(\w[\w.-]*(?:\/\w[\w.-]*)*)\/?$/.exec(String(directory ?? ""))?.[1];
  return path ? { url: `https://${source}.com/${path}`, source, subfolder } : undefined;
}

/** Checks all that the file needs, so that a lack is found before anything is written. */
export function planServerJson(manifest: Manifest, { mcpName, downloadUrl }: RegistryOptions): ServerJson {
  const { info, settings } = manifest.server;
  const npm: Dict = { ...readPackage(manifest.root) };
  const notes: string[] = [];
  const name = nameOf(mcpName ?? npm.mcpName, manifest);
  const allIcons = toList(info.icons).filter(isObject);
  const icons = allIcons.filter(isRegistryIcon).map((icon) => pick(icon, ["src", "mimeType", "sizes", "theme"]));
  if (icons.length < allIcons.length)
    notes.push(`${SERVER_JSON} leaves out an icon: the registry takes PNG, JPEG, SVG and WebP, by an https URL.`);
  const server = {
    $schema: SCHEMA,
    name,
    title: info.title === undefined ? undefined : shortText(info.title, "title"),
    description: shortText(info.description ?? npm.description, "description"),
    // `info.version` has a default, which must not be published.
    version: exactVersion(settings.version, "server.version in the manifest"),
    websiteUrl: websiteOf(info.websiteUrl),
    icons: icons.length > 0 ? icons : undefined,
    repository: repositoryOf(npm.repository),
  };

  const isPublished = Boolean(npm.name && npm.bin) && npm.private !== true;
  // By this key the registry knows that the npm package is yours.
  const isOnNpm = isPublished && npm.mcpName === name;
  const claim = `set "mcpName": "${name}" in package.json`;
  if (downloadUrl !== undefined) checkDownloadUrl(downloadUrl);
  else if (!isOnNpm)
    throw refusal(
      "it needs a place from which to install the server",
      `Give the .mcpb's address with --download-url. Or, for an npm package with a bin that is not private, ${claim}.`,
    );
  if (isPublished && !isOnNpm) notes.push(`To list the npm package in ${SERVER_JSON} too, ${claim}.`);
  const npmPackage = isOnNpm && {
    registryType: "npm",
    identifier: npm.name,
    version: exactVersion(npm.version, "version in package.json"),
  };

  const secrets = secretVariables(manifest);
  const environmentVariables = Object.entries(manifest.env).map(([name, variable]) => ({
    name,
    description: variable.description,
    isRequired: mustBeSet(variable),
    isSecret: secrets.includes(name),
    default: variable.default,
  }));
  function textFor(archive: Uint8Array): string {
    const fileSha256 = createHash("sha256").update(archive).digest("hex");
    const packages = [downloadUrl && { registryType: "mcpb", identifier: downloadUrl, fileSha256 }, npmPackage]
      .filter(Boolean)
      .map((source) => ({ ...source, transport: { type: "stdio" }, environmentVariables }));
    return `${JSON.stringify({ ...server, packages, _meta: { [PUBLISHER]: { tool: "toolsheet" } } }, null, 2)}\n`;
  }
  return { notes, textFor };
}

export function isOurServerJson(file: string): boolean {
  const text = existsSync(file) && statSync(file).isFile() ? readFileSync(file, "utf8") : "";
  return valueAt(parseJson(text), ["_meta", PUBLISHER, "tool"]) === "toolsheet";
}
