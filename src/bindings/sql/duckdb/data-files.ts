// Describes the CSV and Parquet files under a source's `files` as tables.

import { readdir, stat } from "node:fs/promises";
import { isAbsolute, resolve, sep } from "node:path";
import { messageOf } from "../../../util/errors.js";
import { relativePath } from "../../../util/paths.js";
import { clip } from "../../../util/text.js";
import type { Read, Table } from "../dialect.js";
import { escapeGlob } from "./access.js";

const DATA_FILE = /\.(parquet|[ct]sv(\.gz|\.zst)?)$/i;
/** The part of a path from its first folder such as `year=2024`. The files in these folders are one table. */
const PARTITIONS = /(?<=\/)[^/]+=[^/]*\/.*?(?=\.(parquet|[ct]sv(\.gz|\.zst)?)$)/i;

/** Keeps the partitions' keys, so that the glob takes in no file that only lies beside them. */
const globOf = (partitions: string) => partitions.replace(/([^/=]+=(?=[^/]*\/))?[^/]+/g, "$1*");

/** The CSV and Parquet files under `files`, each as the glob that matches it. */
export async function dataFiles(root: string, files: string[]): Promise<string[]> {
  const patterns = new Set<string>();
  for (const named of files) {
    const top = resolve(root, named);
    const names = (await stat(top)).isDirectory() ? await readdir(top, { recursive: true }) : [""];
    // A name that opens with a dot is no data, such as the `._a.csv` that macOS leaves in an archive.
    for (const name of names.filter((item) => !item.split(sep).some((part) => part.startsWith(".")))) {
      const file = resolve(top, name);
      const path = isAbsolute(named) ? file.replaceAll(sep, "/") : relativePath(root, file);
      const literal = escapeGlob(path);
      if (DATA_FILE.test(path)) patterns.add(/=.*[\\/]/.test(name) ? literal.replace(PARTITIONS, globOf) : literal);
    }
  }
  return [...patterns].sort();
}

async function csvColumns(read: Read, name: string): Promise<Omit<Table, "name">> {
  const rows = await read(`from toolsheet_csv_columns(${name})`);
  const columns = rows.map((row) => ({
    name: String(row.name),
    type: String(row.type),
    nullable: true,
    comment: String(row.comment),
  }));
  return { columns, comment: String(rows[0]?.note) };
}

async function parquetColumns(read: Read, name: string): Promise<Omit<Table, "name">> {
  const rows = await read(`describe from ${name}`);
  return {
    columns: rows.map((row) => ({ name: String(row.column_name), type: String(row.column_type), nullable: true })),
  };
}

/** Gives nothing for a link that leads out of `files`. Any other fault becomes a comment, so that it hides no other file. */
export async function describeFile(read: Read, pattern: string): Promise<Table[]> {
  const name = `'${pattern.replaceAll("'", "''")}'`;
  try {
    return [{ name, ...(await (/\.parquet$/i.test(pattern) ? parquetColumns : csvColumns)(read, name)) }];
  } catch (error) {
    const message = messageOf(error);
    return /Permission Error|No file matches/.test(message) ? [] : [{ name, columns: [], comment: clip(message, 600) }];
  }
}
