// What an import must know of each kind of database, to write its SQL and to read what `tableTypes` does not tell.

import type { TableTypes } from "../../../bindings/sql/dialect.js";
import { unquoted } from "../../../bindings/sql/plain-select.js";
import { UserError } from "../../../util/errors.js";
import type { Dict } from "../../../util/json.js";

type Table = Pick<TableTypes, "name" | "schema">;

/** Runs a read-only statement, with a value between each two pieces. */
export type Ask = (pieces: TemplateStringsArray, ...values: unknown[]) => Promise<Dict[]>;

/** What the database puts in a column by itself. */
export interface Filling {
  /** The SQL that gives its default. A column that counts up has none. */
  fallback?: string;
  /** Set if each update renews it, unless the update names it. */
  isRenewed?: boolean;
}

export interface Engine {
  scheme: RegExp;
  /** Writes a name for a statement. Those of `engineOf` leave out the quotes where they can. */
  quote(name: string): string;
  /** The names that mean the same without quotes, unless they are keywords. */
  plainName: RegExp;
  /** Rows whose `word` may be a keyword where a name stands. */
  keywords(ask: Ask): Promise<Dict[]>;
  /** The parts of a table's name, as the catalog has them. */
  pathOf(table: Table): string[];
  /** Gives the database's `name`. A file has none but its own. */
  nameQuery?: string;
  /** Whether a list of plain words holds this one. */
  holds(list: string, word: string): string;
  /** How an argument gives bytes. */
  bytes: { encoding: "base64" | "hex"; decode(text: string): string };
  /** What follows `insert into t` for a row that has only defaults. */
  emptyRow: string;
  /** Set if a write cannot give its row. It is the SQL that gives the last key that was counted. */
  lastKey?: string;
  /** Set if a column that counts up does so for NULL, and goes on from any value that it is given. */
  countsForNull?: boolean;
  fillings(table: Table, ask: Ask): Promise<Map<string, Filling>>;
}

const quoteWith = (mark: string) => (name: string) => mark + name.replaceAll(mark, mark + mark) + mark;
const [doubleQuote, backtick, literal] = [quoteWith('"'), quoteWith("`"), quoteWith("'")];

const WORD = /^[A-Za-z]\w*$/;

const byName = (rows: Dict[], filling: (row: Dict) => Filling) =>
  new Map(rows.map((row) => [String(row.name), filling(row)]));

/** For the databases that give a table's name as a statement must write it. */
const WRITTEN_NAMES = {
  quote: doubleQuote,
  pathOf: ({ name }: Table) => (name.match(/"(?:[^"]|"")*"|[^.]+/g) ?? []).map(unquoted),
};

/** A caller who chose the value of a sequence's column would make a later insert fail. */
const isCounter = (fallback: unknown) => typeof fallback !== "string" || /^nextval\(/.test(fallback);

const postgres: Engine = {
  ...WRITTEN_NAMES,
  scheme: /^postgres/,
  plainName: /^[a-z][a-z0-9_]*$/,
  keywords: (ask) => ask`select word from pg_get_keywords() where catcode <> 'U'`,
  nameQuery: "select current_database() as name",
  holds: (list, word) => `'${word}' = any(${list})`,
  bytes: { encoding: "base64", decode: (text) => `decode(${text}, 'base64')` },
  emptyRow: "default values",
  async fillings({ name }, ask) {
    const rows = await ask`select attname as name, format_type(atttypid, -1) as type,
        pg_get_expr(coalesce(adbin, typdefaultbin), attrelid) as fallback
      from pg_attribute join pg_type t on t.oid = atttypid left join pg_attrdef on adrelid = attrelid and adnum = attnum
      where attrelid = ${name}::regclass and attnum > 0`;
    return byName(rows, ({ type, fallback }) => {
      if (isCounter(fallback)) return {};
      // A value takes the type of the default that it stands beside, and `0` would make a decimal an integer.
      const isTyped = String(fallback).endsWith(`'::${type}`);
      return { fallback: isTyped ? String(fallback) : `cast(${fallback} as ${type})` };
    });
  },
};

const duckdb: Engine = {
  ...WRITTEN_NAMES,
  scheme: /^duckdb/,
  plainName: WORD,
  keywords: (ask) => ask`select keyword_name as word from duckdb_keywords() where keyword_category <> 'unreserved'`,
  holds: (list, word) => `list_contains(${list}, '${word}')`,
  bytes: { encoding: "base64", decode: (text) => `from_base64(${text})` },
  emptyRow: "default values",
  async fillings(table, ask) {
    const [name, schema = "main"] = WRITTEN_NAMES.pathOf(table).reverse();
    const rows = await ask`select column_name as name, data_type as type, column_default as fallback
      from duckdb_columns()
      where database_name = current_database() and schema_name = ${schema} and table_name = ${name}`;
    return byName(rows, ({ type, fallback }) =>
      isCounter(fallback) ? {} : { fallback: `cast(${fallback} as ${type})` },
    );
  },
};

/** SQLite takes a name for text there, as in `default open`. */
const NAME_AS_DEFAULT =
  /^(?!(null|true|false|current_(date|time|timestamp))$)([a-z_]\w*|"([^"]|"")*"|`[^`]*`|\[[^\]]*\])$/i;

/** No statement lists them. SQLite reads its other keywords as names where a name can stand. */
const SQLITE_KEYWORDS =
  `add all alter and as autoincrement between case cast check collate commit constraint create cross
  current_date current_time current_timestamp default deferrable delete distinct drop else escape except exists false filter
  foreign from full group having if in index indexed inner insert intersect into is isnull join left limit natural not
  nothing notnull null on or order outer over primary raise references returning right select set table then to
  transaction true union unique update using values when where window with`.split(/\s+/);

const sqlite: Engine = {
  scheme: /^sqlite/,
  // In double quotes, the name of a column that has since been dropped would be read as text.
  quote: backtick,
  plainName: WORD,
  keywords: async () => SQLITE_KEYWORDS.map((word) => ({ word })),
  pathOf: ({ name }) => [name],
  holds: (list, word) => `'${word}' in (select value from json_each(${list}))`,
  // It has no function that reads base64.
  bytes: { encoding: "hex", decode: (text) => `unhex(${text})` },
  emptyRow: "default values",
  countsForNull: true,
  async fillings({ name }, ask) {
    const rows = await ask`select name, dflt_value as fallback from pragma_table_xinfo(${name})`;
    return byName(rows, ({ fallback }) => {
      if (typeof fallback !== "string") return {};
      return { fallback: NAME_AS_DEFAULT.test(fallback) ? literal(unquoted(fallback)) : fallback };
    });
  },
};

/** A table comes with its database's name if the URL has none. */
function mysqlPath({ name, schema }: Table): string[] {
  const dot = schema ? -1 : name.indexOf(".");
  return dot < 0 ? [name] : [name.slice(0, dot), name.slice(dot + 1)];
}

const mysql: Engine = {
  scheme: /^(mysql|mariadb)/,
  quote: backtick,
  plainName: WORD,
  keywords: (ask) => ask`select word as word from information_schema.keywords`,
  pathOf: mysqlPath,
  nameQuery: "select database() as name",
  holds: (list, word) => `json_contains(${list}, '"${word}"')`,
  bytes: { encoding: "base64", decode: (text) => `from_base64(${text})` },
  emptyRow: "() values ()",
  lastKey: "last_insert_id()",
  async fillings(table, ask) {
    const [name, schema = table.schema] = mysqlPath(table).reverse();
    const rows = await ask`select column_name as name, column_default as fallback, extra as extra
      from information_schema.columns where table_schema = ${schema} and table_name = ${name}`;
    return byName(rows, ({ name, fallback, extra }) => {
      if (/auto_increment/i.test(String(extra))) return {};
      // MySQL, unlike MariaDB, has no `default()` of an expression. It gives the expression with its quotes escaped.
      const isExpression = /default_generated/i.test(String(extra));
      return {
        fallback: isExpression ? String(fallback).replace(/\\(.)/gs, "$1") : `default(${backtick(String(name))})`,
        isRenewed: /on update/i.test(String(extra)),
      };
    });
  },
};

export async function engineOf(url: string, ask: Ask): Promise<Engine> {
  const engine = [sqlite, postgres, mysql, duckdb].find(({ scheme }) => scheme.test(url));
  if (!engine) throw new UserError("This kind of database cannot be imported.");
  // An older server does not list its keywords, and then every name is quoted.
  const rows = await engine.keywords(ask).catch(() => undefined);
  if (!rows) return engine;
  const keywords = new Set(rows.map(({ word }) => String(word).toLowerCase()));
  const isPlain = (name: string) => engine.plainName.test(name) && !keywords.has(name.toLowerCase());
  return { ...engine, quote: (name) => (isPlain(name) ? name : engine.quote(name)) };
}
