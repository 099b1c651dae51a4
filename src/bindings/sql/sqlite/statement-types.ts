// Describes a statement's columns, in a worker, without running it.

import type { ColumnType, StatementTypes } from "../../../manifest/infer/record.js";
import { SQLITE } from "../lexer.js";
import { plainSelect } from "../plain-select.js";
import { distinct } from "../rows.js";
import { orNull } from "../schemas.js";
import { type Filled, joinPieces } from "../statement.js";
import { IS_ROWID } from "./describe.js";
import type { Connection } from "./library.js";
import { allWords, unquoted } from "./tokens.js";
import { ANY_VALUE, schemaOf } from "./values.js";

/** Older versions of SQLite let a generated column of a STRICT table hold any type. */
const STORED_COLUMN = `select t.type = 'table' as isStored, t.strict and c.hidden = 0 as isStrict,
    c."notnull" or ${IS_ROWID} as isNotNull
  from pragma_table_list(?1) t left join pragma_table_xinfo(?1) c on c.name = ?2
  where t.schema = 'main' and t.type <> 'view'`;

/** SQLite tells apart the cases of letters outside ASCII. */
const foldCase = (name: string) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** The words that can bear on the columns of the result. The rows under `in` or `exists` are only tested. */
function resultWords(text: string): string[] {
  const words: string[] = [];
  let skipped = 0;
  for (const word of allWords(text)) {
    if (word === "(" && (skipped > 0 || /^(in|exists)$/.test(words.at(-1) ?? ""))) skipped++;
    else if (skipped === 0) words.push(word);
    else if (word === ")" && --skipped === 0) words.push("()");
  }
  const returned = words.slice(Math.max(words.indexOf("returning"), 0));
  return returned.includes("select") ? words : returned;
}

/**
 * Whether a column may take its values from several queries or rows of `values`, here or in a view. SQLite then
 * reports the type and the origin of just one of them. A name that only matches a view's costs no more than a type.
 */
function hasArms(database: Connection, text: string): boolean {
  const views: { name: string; sql: string }[] = database
    .prepare("select name, sql from sqlite_master where type = 'view'")
    .all();
  const pending = [text];
  const unseen = new Set(views);
  for (const sql of pending) {
    const words = resultWords(sql);
    if (words.some((word) => /^(union|intersect|except|values)$/.test(word))) return true;
    const names = new Set(words.map(unquoted));
    for (const view of views) if (names.has(view.name.toLowerCase()) && unseen.delete(view)) pending.push(view.sql);
  }
  return false;
}

export function statementTypes(database: Connection, { pieces, values }: Filled): StatementTypes {
  const text = joinPieces(pieces, (position) => `?${position}`);
  const reported = database.prepare(text).columns();
  const isTraced = reported.some(({ table }) => table !== null) && !hasArms(database, text);
  const onlyTable = plainSelect(text, SQLITE, true)?.table.at(-1);
  const names = distinct(reported.map(({ name }) => name));
  const columns = reported.map(({ table, column, type }, index): ColumnType => {
    const name = names[index] ?? "";
    const found = isTraced && table !== null && database.prepare(STORED_COLUMN).get(table, column);
    if (!found || table === null || column === null) return { name, schema: orNull(ANY_VALUE) };
    // A virtual table need not keep to the types that it declares.
    const schema = found.isStored ? schemaOf(type ?? "", Boolean(found.isStrict)) : ANY_VALUE;
    const isPlain = found.isStored && onlyTable !== undefined && foldCase(unquoted(onlyTable)) === foldCase(table);
    return {
      name,
      ...(type && { type: type.toLowerCase() }),
      schema: isPlain && found.isNotNull ? schema : orNull(schema),
      origin: { table, column },
    };
  });
  // A parameter has no type in SQLite.
  return { columns, parameters: values.map(() => ({})) };
}
