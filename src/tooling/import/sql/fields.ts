// A table's columns, as the arguments of its tools and as parts of their statements.

import type { TableColumnType, TableTypes } from "../../../bindings/sql/dialect.js";
import { escapeTemplate } from "../../../manifest/template.js";
import type { SchemaObject } from "../../../schema/walk.js";
import { Names } from "../imported.js";
import { snakeCase } from "../openapi/operations.js";
import type { Engine } from "./engines.js";

export interface Field {
  column: TableColumnType;
  argument: string;
  schema: SchemaObject;
  isKey: boolean;
  isForeign: boolean;
  /** These three are templates of SQL: its name, its item in a select list, and its argument as a value for it. */
  name: string;
  selected: string;
  value: string;
  reference: string;
}

/** The tools' own arguments. */
export const [OFFSET, CLEAR] = ["offset", "clear"];

/** Every client takes such a name, and a reference needs no brackets for it. */
const isPlain = (name: string) => /^[A-Za-z_]\w{0,59}$/.test(name) && !(name in Object.prototype);

/** Joins notes into a description. A reference is put in backticks, which say that it is meant as text. */
export function prose(...notes: (string | null | false | undefined)[]): string {
  return notes
    .flatMap((note) => (note || "").trim() || [])
    .map((note, index, all) => (index < all.length - 1 && !/[.?!:。]$/.test(note) ? `${note}.` : note))
    .join(" ")
    .replace(/`[^`\n]+`|(\$\{(?:input|env|user)\b[^{}\n]*\})/g, (all, reference) => (reference ? `\`${all}\`` : all));
}

export const labelOf = (table: Pick<TableTypes, "name" | "schema">, engine: Engine) => engine.pathOf(table).join(".");

const PATTERNS = { base64: "^[A-Za-z0-9+/]*={0,2}$", hex: "^([0-9A-Fa-f]{2})*$" };

export function fieldsOf(table: TableTypes, engine: Engine): Field[] {
  const names = new Names([OFFSET, CLEAR]);
  // A column whose name needs no change keeps it, even if one before it is changed to the same.
  for (const { name } of table.columns) if (isPlain(name)) names.claim(name, name);
  const { encoding, decode } = engine.bytes;
  return table.columns.map((column) => {
    const plain = snakeCase(column.name, "column");
    const argument = names.claim(isPlain(plain) ? plain : `${plain}_value`.slice(-60), column.name);
    const links = (table.foreignKeys ?? []).filter(({ columns }) => columns.includes(column.name));
    const targets = links.map(({ table: name, columns, references }) => {
      return `${labelOf({ name, schema: table.schema }, engine)}.${references[columns.indexOf(column.name)]}`;
    });
    const isBytes = column.accepts ? column.accepts.contentEncoding === "base64" : /blob/.test(column.type ?? "");
    const { type, pattern, format } = column.accepts ?? {};
    // The schema of a date in SQLite, for one, does not tell a caller what to send.
    const isVague = !isBytes && typeof type !== "string" && !pattern && !format;
    const description = prose(
      argument !== column.name && `The column ${JSON.stringify(column.name)}.`,
      column.comment,
      targets.length > 0 && `Refers to ${targets.join(" and ")}.`,
      isVague && column.type && `Its SQL type is ${column.type}.`,
      isBytes && `Bytes, in ${encoding}.`,
      !isBytes && (column.accepts?.description as string | undefined),
    );
    const accepts = isBytes ? { type: "string", pattern: PATTERNS[encoding] } : column.accepts;
    const [name, reference] = [escapeTemplate(engine.quote(column.name)), `\${input.${argument}}`];
    const [isKey, isForeign] = [Boolean(table.primaryKey?.includes(column.name)), links.length > 0];
    return {
      column,
      argument,
      schema: { ...accepts, ...(description && { description }) },
      isKey,
      isForeign,
      name,
      // A key must be shown in the form in which it is asked for.
      selected: isBytes && encoding === "hex" && (isKey || isForeign) ? `nullif(hex(${name}), '') as ${name}` : name,
      value: isBytes ? decode(reference) : reference,
      reference,
    };
  });
}
