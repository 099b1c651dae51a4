// Writes the tools of one table.

import type { TableTypes } from "../../../bindings/sql/dialect.js";
import type { SqlSpec } from "../../../bindings/sql/spec.js";
import { escapeTemplate } from "../../../manifest/template.js";
import type { Dict } from "../../../util/json.js";
import type { Engine, Filling } from "./engines.js";
import { CLEAR, type Field, fieldsOf, labelOf, OFFSET, prose } from "./fields.js";

const PAGE = 50;
const WIDTH = 100;

export type Statement = SqlSpec & { query: string };
export type Tool = Dict & { sql?: Statement; steps?: Dict<{ sql: Statement }> };

/** Fills lines with a list. It breaks only between items, since a name may hold a space. */
function filled(opening: string, items: string[], closing = ""): string {
  const lines = [opening];
  for (const [index, item] of items.entries()) {
    const [text, last] = [item + (index < items.length - 1 ? "," : closing), lines.pop() ?? ""];
    if (index === 0) lines.push(last + text);
    else lines.push(...(last.length + text.length < WIDTH ? [`${last} ${text}`] : [last, `  ${text}`]));
  }
  return lines.join("\n");
}

const where = (conditions: string[]) => (conditions.length > 0 ? [`where ${conditions.join("\n  and ")}`] : []);
const matches = ({ name, value }: Field) => `${name} = ${value}`;
const columnNames = (fields: Field[]) => fields.map(({ column }) => column.name).join(" and ");

function inputOf(fields: Field[], required: Field[], more: Dict = {}): Dict | undefined {
  const properties = { ...Object.fromEntries(fields.map(({ argument, schema }) => [argument, schema])), ...more };
  if (Object.keys(properties).length === 0) return undefined;
  return { required: required.length > 0 ? required.map(({ argument }) => argument) : undefined, properties };
}

const mayPickFields = (inputs: Field[]) => inputs.every(({ argument }) => argument !== "fields") || undefined;

const hints = (destructiveHint: boolean, idempotentHint: boolean) => ({
  readOnlyHint: false,
  destructiveHint,
  idempotentHint,
  openWorldHint: false,
});

export class TableTools {
  readonly label: string;
  readonly fields: Field[];
  /** Empty if the table has no key, or the user cannot read all of it. */
  readonly key: Field[];
  /** The table's name, as a template of SQL. */
  readonly name: string;

  constructor(
    private readonly table: TableTypes,
    private readonly engine: Engine,
    private readonly source: string,
  ) {
    this.label = labelOf(table, engine);
    this.fields = fieldsOf(table, engine);
    const key = (table.primaryKey ?? []).map((name) => this.fields.find(({ column }) => column.name === name));
    this.key = key.every((field) => field !== undefined) ? key : [];
    this.name = escapeTemplate(engine.pathOf(table).map(engine.quote).join("."));
  }

  get(): Tool {
    return {
      description: this.#describeRead(`Get one row of ${this.label}, by its ${columnNames(this.key)}.`),
      input: inputOf(this.key, this.key),
      output: "infer",
      fields: mayPickFields(this.key),
      sql: this.#selectOne(this.key.map(matches)),
    };
  }

  /**
   * The statement asks for one row more than `maxRows`, so that `truncated` tells whether there is another page. That
   * also holds for a page that is cut to fit a result. `order` is the SQL to sort by.
   */
  list(order: string[]): Tool {
    // A whole key finds one row, which is the other tool's job.
    const filters = this.fields.filter(({ isKey, isForeign, schema }) =>
      isKey ? this.key.length !== 1 : isForeign || schema.enum,
    );
    const sorted = this.key.length > 0 ? columnNames(this.key) : "its columns";
    const query = [
      ...this.#select(filters.map((field) => `(${field.reference} is null or ${matches(field)})`)),
      filled("order by ", order),
      `limit ${PAGE + 1} offset \${input.${OFFSET}} -- One more than maxRows, which sets truncated.`,
    ];
    return {
      description: this.#describeRead(
        `List the rows of ${this.label} in order of ${sorted}, up to ${PAGE} at a time.`,
        `If truncated is true, call again with ${OFFSET} raised by the number of rows that you got.`,
      ),
      input: inputOf(filters, [], {
        [OFFSET]: { type: "integer", minimum: 0, default: 0, description: "How many rows to skip." },
      }),
      output: "infer",
      fields: mayPickFields(filters),
      // The database skips the rows. An inherited cursor would end at the statement's limit, as if the table did.
      cursor: false,
      sql: { source: this.source, maxRows: PAGE, query: query.join("\n") },
    };
  }

  /** The ways to write it, the best first. An absent argument is bound as NULL, so each default is spelled out. */
  create(fillings: Map<string, Filling>): Tool[] {
    const fallbackOf = ({ column }: Field) => (column.hasDefault ? fillings.get(column.name)?.fallback : undefined);
    // A key that is also another table's must be given, even if the database would count.
    const counts = (field: Field) => Boolean(field.column.hasDefault) && !fallbackOf(field) && !field.isForeign;
    const given = this.fields.filter(
      (field) => !field.column.isGenerated && (!counts(field) || this.engine.countsForNull),
    );
    const required = given.filter(
      (field) => (field.column.isRequired || field.isKey) && !fallbackOf(field) && !counts(field),
    );
    const names = given.map(({ name }) => name);
    const values = given.map((field) => {
      const fallback = fallbackOf(field);
      return fallback ? `coalesce(${field.value}, ${escapeTemplate(fallback)})` : field.value;
    });
    const insert =
      given.length > 0
        ? [filled(`insert into ${this.name} (`, names, ")"), filled("values (", values, ")")]
        : [`insert into ${this.name} ${this.engine.emptyRow}`];
    const found = this.key.flatMap((field) => {
      if (required.includes(field)) return [matches(field)];
      return counts(field) ? [`${field.name} = ${this.engine.lastKey}`] : [];
    });
    const tool = {
      description: prose(
        `Add a row to ${this.label}.`,
        required.length < given.length && "A column that is left out gets its default, or else null.",
        this.table.comment,
      ),
      annotations: hints(false, false),
      confirm: `Add this row to ${escapeTemplate(this.label)}? \${input}`,
      input: inputOf(given, required),
      output: "infer",
    };
    return this.#givingRow(insert, true, found.length === this.key.length ? found : []).map((it) => ({
      ...tool,
      ...it,
    }));
  }

  /**
   * Some clients send null for each argument that they mean to leave out, so null never empties a column. Only `clear`
   * does. It gives no way if there is no column to change.
   */
  update(fillings: Map<string, Filling>): Tool[] {
    const changed = this.fields.filter(
      ({ isKey, column }) => !isKey && !column.isGenerated && !fillings.get(column.name)?.isRenewed,
    );
    if (changed.length === 0) return [];
    const nullable = changed.filter(({ column }) => !column.isRequired);
    const assignments = changed.map((field) => {
      const kept = `coalesce(${field.value}, ${field.name})`;
      const isCleared = this.engine.holds(`\${input.${CLEAR}}`, field.argument);
      return `  ${field.name} = ${nullable.includes(field) ? `case when ${isCleared}\n    then null else ${kept} end` : kept}`;
    });
    const clear = {
      type: "array",
      items: { type: "string", enum: nullable.map(({ argument }) => argument) },
      default: [],
      description: "The columns to set to null.",
    };
    const found = this.key.map(matches);
    const tool = {
      description: prose(
        `Change one row of ${this.label}, found by its ${columnNames(this.key)}.`,
        "A column that is left out, or given as null, keeps its value.",
        nullable.length > 0 && `To set one to null, name it in ${CLEAR}.`,
        this.table.comment,
      ),
      annotations: hints(true, true),
      confirm: `Change ${this.#theRow("the")}? \${input}`,
      input: inputOf([...this.key, ...changed], this.key, nullable.length > 0 ? { [CLEAR]: clear } : {}),
      output: "infer",
    };
    const update = [`update ${this.name} set`, assignments.join(",\n"), ...where(found)];
    return this.#givingRow(update, this.#missing(), found).map((it) => ({ ...tool, ...it }));
  }

  delete(): Tool {
    const query = [`delete from ${this.name}`, ...where(this.key.map(matches))].join("\n");
    return {
      description: prose(`Delete one row of ${this.label}, by its ${columnNames(this.key)}.`, this.table.comment),
      annotations: hints(true, true),
      confirm: `Delete ${this.#theRow("the")}?`,
      input: inputOf(this.key, this.key),
      output: "infer",
      sql: { source: this.source, write: true, one: this.#missing(), query },
    };
  }

  /** The bindings of a write: those that give its row, and then one that does not. `found` finds the row again. */
  #givingRow(lines: string[], one: string | true, found: string[]): Tool[] {
    const write = (...more: string[]) => ({
      sql: { source: this.source, write: true, one, query: [...lines, ...more].join("\n") },
    });
    const ways = [write(filled("returning ", this.#selected())), write()];
    if (!this.engine.lastKey || found.length === 0) return ways;
    const steps = { write: write(), row: { sql: { ...this.#selectOne(found), one: true } } };
    return [{ transaction: this.source, steps, select: "row" }, ...ways];
  }

  #selected = () => this.fields.map(({ selected }) => selected);

  #select(conditions: string[]): string[] {
    return [filled("select ", this.#selected()), `from ${this.name}`, ...where(conditions)];
  }

  #selectOne(conditions: string[]): Statement {
    return { source: this.source, one: this.#missing(), query: this.#select(conditions).join("\n") };
  }

  #theRow(article: string): string {
    const key = this.key.map(({ column, reference }) => `${escapeTemplate(column.name)} ${reference}`);
    return `${article} row of ${escapeTemplate(this.label)} with ${key.join(" and ")}`;
  }

  #missing = () => `There is ${this.#theRow("no")}.`;

  /** An inferred output has no words, so the columns' comments go here. */
  #describeRead(...notes: string[]): string {
    const columns = this.table.columns.filter(({ comment }) => comment?.trim());
    const lines = columns.map(({ name, comment }) => prose(`- ${name}: ${comment}`));
    return [prose(...notes, this.table.comment), ...lines].join("\n");
  }
}
