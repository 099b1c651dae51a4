import { parseTemplate } from "../../manifest/template.js";
import type { SourceTraits, Traits } from "../../manifest/traits.js";
import type { SqlSourceSpec, SqlSpec } from "./spec.js";

/** The drivers that come with toolsheet, by how their URLs open. */
const DRIVERS = { "sqlite:": "@photostructure/sqlite", postgres: "pg", "mysql:": "mysql2", "mariadb:": "mysql2" };
const DUCKDB = "@duckdb/node-api";

export const traits = ({ source, write, one, adHoc }: SqlSpec): Traits => ({
  source,
  readOnly: !write,
  gives: one ? "row" : write ? "changes" : "rows",
  hasDecimals: true,
  adHoc: adHoc !== undefined,
});

export function sourceTraits({ url = "", files = [] }: Partial<SqlSourceSpec>): SourceTraits {
  const [start] = parseTemplate(url);
  // If a variable opens the URL, it may name any database.
  const isKnown = typeof start === "string";
  const drivers = Object.entries(DRIVERS).filter(([scheme]) => !isKnown || start.startsWith(scheme));
  const isDuckDb = files.length > 0 || (isKnown && start.startsWith("duckdb:"));
  return {
    database: url,
    files,
    replyKeys: ["rows", "truncated", "changes", "error"],
    packages: [...drivers.map(([, name]) => name), ...(isDuckDb ? [DUCKDB] : [])],
    optionalPackages: isKnown ? [] : [DUCKDB],
  };
}
