import type { SqlSource } from "../api/sources.js";
import type { Binding } from "../app/binding.js";
import { count, flag, listOf, mapOf, record, text } from "../manifest/shape.js";
import { fillIfComplete } from "../manifest/template.js";
import { lazy } from "../util/memoize.js";
import { checkSource, checkSpec, expand } from "./sql/check.js";
import type { Database } from "./sql/database.js";
import { dialectOf, URL_FORMS } from "./sql/dialects.js";
import { DEFAULT_ROWS, type SqlSourceSpec, type SqlSpec } from "./sql/spec.js";
import { sourceTraits, traits } from "./sql/traits.js";

const loadHandle = lazy(() => import("./sql/handle.js"));

const settings = mapOf(text(), "PostgreSQL settings for each statement, such as the tenant for row-level security.");

export const sql: Binding<SqlSpec, SqlSourceSpec, Database> = {
  key: "sql",
  shape: record(
    {
      source: text("The source that names the database."),
      query: text("One statement. Each reference is a bound parameter, so it takes no quotes."),
      file: text("A file that holds the query."),
      adHoc: text("A reference to a statement that the caller writes, which can only read."),
      describe: {
        description: "Gives the tables, columns, keys and comments. A reference can name one table.",
        anyOf: [flag(), text()],
      },
      write: flag("Lets the statement change data. Without it, the database refuses any change."),
      one: {
        description:
          "Exactly one row must be returned or changed, and is the value. Text is the error if there is none.",
        anyOf: [flag(), text()],
      },
      identifiers: listOf(text(), "Inputs that name a table or a column. They are quoted, not bound."),
      maxRows: count(`The most rows to read. Default ${DEFAULT_ROWS}.`),
      partial: flag("Lets a `select`, a step or a handler work on rows that were cut short."),
      settings,
    },
    "Runs one statement, and gives { rows, truncated }; a write adds changes.",
    ["source"],
  ),

  source: {
    shape: record(
      {
        url: text(URL_FORMS),
        pool: count("The most connections at once. Default 10, or 8 for SQLite and 4 for DuckDB."),
        files: listOf(text(), "The files and folders that DuckDB may read."),
        settings,
      },
      "A SQLite, PostgreSQL, MySQL, MariaDB or DuckDB database.",
      ["url"],
    ),
    check: checkSource,
    traits: sourceTraits,
    open: async (spec, context) => (await import("./sql/open.js")).openDatabase(spec, context),
    handle: {
      type: "SqlSource",
      make: (use) =>
        ({
          query: async (...args: unknown[]) => (await loadHandle()).query(use, args),
          transaction: async (work) => (await loadHandle()).transaction(use, work),
        }) as SqlSource,
    },
    warnings(spec, scope) {
      const url = fillIfComplete(spec.url, scope) ?? "";
      return dialectOf(url)?.warnings?.(url);
    },
  },

  expand,
  check: checkSpec,
  traits,
  withSource: (spec, source) => ({ ...spec, source }),

  async bind(spec, bound) {
    if (spec.describe) return (await import("./sql/describe.js")).describeHandler(spec, bound);
    return (await import("./sql/call.js")).sqlHandler(spec, bound);
  },

  probe: async (...args) => (await import("./sql/probe.js")).probe(...args),

  describer: {
    tables: async (...args) => (await import("./sql/record.js")).recordTables(...args),
    statement: async (...args) => (await import("./sql/record.js")).recordStatement(...args),
  },

  async typeOf(spec, context) {
    if (!context.record || spec.query === undefined) return undefined;
    return (await import("./sql/type-of.js")).typeOf(spec, context);
  },
};
