import { existsSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { pathOf } from "../../bindings/sql/duckdb/access.js";
import {
  fillText,
  fixedPart,
  isCallers,
  lookUp,
  parseTemplate,
  referencesOf,
  type Template,
} from "../../manifest/template.js";
import type { Program } from "../../manifest/traits.js";
import { actionsOf, type Manifest } from "../../manifest/types.js";
import { mapValues, unique } from "../../util/json.js";
import { folderOf, isInside } from "../../util/paths.js";

/** The text that a template has wherever no variable is set. A variable's value here and now is never used. */
function byDefault(template: Template, { env }: Manifest): string | undefined {
  const scope = { input: {}, env: mapValues(env, (variable) => variable.default) };
  const isKnown = referencesOf(template).every((reference) => lookUp(reference, scope) !== undefined);
  return isKnown ? fillText(template, scope) : undefined;
}

export const actionTraits = ({ entries }: Manifest) => entries.flatMap(actionsOf).map(({ traits }) => traits);

const urlTemplates = ({ sourceTraits }: Manifest) =>
  Object.values(sourceTraits).flatMap(({ database }) => (database ? [parseTemplate(database)] : []));

export function sqliteFiles(manifest: Manifest): string[] {
  return urlTemplates(manifest).flatMap(
    (url) => /^sqlite:(?:\/\/)?(.+)/.exec(byDefault(url, manifest) ?? "")?.[1] ?? [],
  );
}

/** The DuckDB files that URLs name. */
export function duckdbFiles(manifest: Manifest): string[] {
  return urlTemplates(manifest).flatMap((template) => {
    const url = byDefault(template, manifest);
    return (url?.startsWith("duckdb:") && pathOf(url)) || [];
  });
}

/** The files and folders that sources may read. */
export function dataPaths(manifest: Manifest): string[] {
  return Object.values(manifest.sourceTraits)
    .flatMap(({ files = [] }) => files)
    .flatMap((path) => byDefault(parseTemplate(path), manifest) ?? []);
}

/** The TLS files that sources name, each with its parameter. A path that only a variable knows is left out. */
export const tlsFiles = (manifest: Manifest) => [...databaseTlsFiles(manifest), ...httpTlsFiles(manifest)];

function httpTlsFiles(manifest: Manifest): [parameter: string, path: string][] {
  return Object.values(manifest.sourceTraits).flatMap(({ tls }) =>
    (["ca", "cert", "key"] as const).flatMap((name): [string, string][] => {
      const path = byDefault(parseTemplate(tls?.[name] ?? ""), manifest);
      return path ? [[`tls.${name}`, path]] : [];
    }),
  );
}

function databaseTlsFiles(manifest: Manifest): [parameter: string, path: string][] {
  const unknown = "\0";
  return urlTemplates(manifest).flatMap((url) => {
    const text = url.map((part) => byDefault([part], manifest) ?? unknown).join("");
    const query = text.startsWith("sqlite:") ? "" : (/\?(.*)/s.exec(text)?.[1] ?? "");
    // libpq does not read + as a space.
    return [...new URLSearchParams(query.replaceAll("+", "%2B"))].filter(
      ([name, path]) =>
        /^(ssl[-_]?(rootcert|ca|crl|cert|key)|server-public-key-path)$/i.test(name) &&
        !["", "system"].includes(path) &&
        !path.includes(unknown),
    );
  });
}

/** The files that are served as they are, or their folder where a caller chooses the file. */
export function readPaths(manifest: Manifest): string[] {
  return actionTraits(manifest).flatMap(({ file }) => {
    if (file === undefined) return [];
    const template = parseTemplate(file);
    const path = byDefault(fixedPart(template), manifest);
    if (path === undefined) return [];
    return template.some(isCallers) ? folderOf(path) || "." : path;
  });
}

/** The folders that are served whole. */
export function servedFolders(manifest: Manifest): string[] {
  const named = actionTraits(manifest).flatMap(({ folder }) =>
    folder === undefined ? [] : (byDefault(parseTemplate(folder), manifest) ?? []),
  );
  return unique([...named, ...manifest.folders]);
}

interface Launch {
  program: string;
  cwd: string;
  /** Arguments that name something in the root. Any word may, by chance, so a command's folders are kept apart. */
  files: string[];
  folders: string[];
}

/** The programs that actions and sources start. */
export function launches(manifest: Manifest): Launch[] {
  const { root, sourceTraits } = manifest;
  const fill = (text: string) => byDefault(parseTemplate(text), manifest);
  const launchOf = ({ words, cwd: written = "." }: Program): Launch => {
    const cwd = fill(written) ?? ".";
    const [program = "", ...args] = words.map((word) => fill(word) ?? "");
    const paths = args
      .map((word) => word.replace(/^--[\w-]+=/, ""))
      .filter((word) => word !== "" && !isAbsolute(word))
      .map((word) => resolve(root, cwd, word))
      .filter((file) => file !== root && isInside(root, file) && existsSync(file));
    const folders = paths.filter((file) => statSync(file).isDirectory());
    return { program, cwd, folders, files: paths.filter((file) => !folders.includes(file)) };
  };
  const launchesOf = (all: { program?: Program }[]) => all.flatMap(({ program }) => (program ? launchOf(program) : []));
  const servers = launchesOf(Object.values(sourceTraits));
  return [
    ...launchesOf(actionTraits(manifest)),
    ...servers.map((server) => ({ ...server, files: [...server.files, ...server.folders], folders: [] })),
  ];
}
