import { existsSync, lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse } from "dotenv";
import { envFileOf, variableReader } from "../app/env.js";
import { Redactor } from "../app/redact.js";
import type { Database } from "../bindings/sql/database.js";
import { dialectOf, URL_FORMS } from "../bindings/sql/dialects.js";
import { openDatabase } from "../bindings/sql/open.js";
import { RECORD_FILE } from "../manifest/infer/record.js";
import { parseTemplate, wholeReference } from "../manifest/template.js";
import type { Manifest, ProjectPaths } from "../manifest/types.js";
import type { Imported } from "../tooling/import/imported.js";
import { importSql } from "../tooling/import/sql/index.js";
import { recordTypes } from "../tooling/record/index.js";
import { messageOf, UsageError, UserError } from "../util/errors.js";
import { isInside, relativePath } from "../util/paths.js";
import { rootFor, runImport } from "./import.js";
import type { CommonOptions } from "./output.js";

interface Options extends CommonOptions {
  tables?: string[];
  write?: boolean;
}

const FILE_URL = /^(sqlite|duckdb):(?:\/\/)?(.+)/s;

const TIME_LIMIT_MS = 600_000;
const TOO_SLOW = "The database was not read within 10 minutes. Check that it answers, or choose fewer --tables.";

const mapFile = (url: string, map: (path: string) => string) =>
  url.replace(FILE_URL, (_, scheme, path) => `${scheme}:${map(path)}`);

/** The URL, and the variable that it came from, if any. */
async function urlFrom(given: string, paths: ProjectPaths): Promise<{ url: string; variable?: string }> {
  const [scope, variable, ...rest] = wholeReference(parseTemplate(given))?.path ?? [];
  if (scope === "env" && variable && rest.length === 0) {
    const url = (await variableReader(paths, process.env))(variable);
    if (url) return { url, variable };
    throw new UserError(`${variable} is not set. Set it in your shell, or in ${envFileOf(paths)}.`);
  }
  // A path that is typed starts at the working directory, and the server's starts at the root.
  const fromRoot = (file: string) => (isInside(paths.root, file) ? relativePath(paths.root, file) : file);
  return { url: mapFile(given, (path) => fromRoot(resolve(path))) };
}

/** A new env file for the URL of a file, which holds no credential. One that exists is the author's. */
function envFileFor(variable: string, url: string, { root, dotenv }: ProjectPaths): string | undefined {
  if (!FILE_URL.test(url) || dotenv || lstatSync(join(root, ".env"), { throwIfNoEntry: false })) return undefined;
  return ["'", "`"].map((mark) => `${variable}=${mark}${url}${mark}\n`).find((line) => parse(line)[variable] === url);
}

/** Reads the database, and gives the files to write. */
async function convert(
  url: string,
  known: string | undefined,
  options: Options,
  paths: ProjectPaths,
  existing?: Manifest,
): Promise<Imported> {
  const isFile = FILE_URL.test(url);
  const secrets = new Redactor();
  if (!isFile) secrets.add(url);
  const limit = new AbortController();
  // The timer also keeps the process alive, which a database's worker does not.
  const timer = setTimeout(() => limit.abort(new UserError(TOO_SLOW)), TIME_LIMIT_MS);
  let database: Database | undefined;
  try {
    // The root may not exist yet, and is not made for an import that fails.
    const scope = { input: {}, env: { URL: mapFile(url, (path) => resolve(paths.root, path)) } };
    const root = existsSync(paths.root) ? paths.root : process.cwd();
    database = await openDatabase({ url: "${env.URL}" }, { ...paths, root, scope, secrets });
    const job = { ...options, database, url, variable: known, signal: limit.signal };
    const imported = await importSql(job, paths.root, existing);
    if (known) return imported;
    const saved = envFileFor(imported.variable, url, paths);
    if (saved) return { ...imported, files: { ...imported.files, ".env": saved } };
    const value = isFile ? url : "the URL that you gave";
    return {
      ...imported,
      advice: `To run it, set ${imported.variable} to ${value}, in your shell or in ${envFileOf(paths)}.`,
    };
  } catch (error) {
    throw new UserError(secrets.text(messageOf(limit.signal.reason ?? error)));
  } finally {
    await database?.close();
    clearTimeout(timer);
  }
}

export default async function importDatabase(given: string, options: Options): Promise<number> {
  const paths = { root: rootFor(options), dotenv: options.dotenv === undefined ? undefined : resolve(options.dotenv) };
  const { url, variable: known } = await urlFrom(given, paths);
  // It is not quoted back, since a malformed URL may have its password anywhere.
  if (!dialectOf(url)) throw new UsageError(`That is not a database URL. ${URL_FORMS}`);

  async function record({ variable = "" }: Imported): Promise<string[]> {
    const { faults } = await recordTypes(paths, { env: { ...process.env, [variable]: url } });
    // The project's other databases are asked too, and one that is down must not fail the import.
    for (const { message } of faults) process.stderr.write(`No types were recorded for ${message}\n`);
    return [RECORD_FILE];
  }
  return runImport(options, (existing) => convert(url, known, options, paths, existing), record);
}
