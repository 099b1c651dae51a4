// Stands in for DuckDB's guesses about a CSV file, which lose or change data without a word.
//
// DuckDB reads `from 'a.csv'` by calling `read_csv_auto`, which a macro takes over. The macro asks a function here for the
// SQL that reads the file. That function cannot wait for a survey, so it notes the request and gives SQL that does not
// parse. The file is then surveyed, and the statement, which has not begun to run, is tried again.

import {
  type DuckDBConnection,
  type DuckDBInstance,
  DuckDBScalarFunction,
  quotedString,
  VARCHAR,
} from "@duckdb/node-api";
import { messageOf } from "../../../../util/errors.js";
import type { Dict } from "../../../../util/json.js";
import { redirected } from "./calls.js";
import { stampOf } from "./files.js";
import { OPTION_NAMES, optionsOf } from "./options.js";
import { type CsvTable, tableAt } from "./table.js";

export const CSV_FUNCTION = "toolsheet_csv";
/** Each path costs one more try of the statement. */
const MAX_PATHS = 100;
/** `describe` reads no more of a file than this, since it describes every file at each call. */
const SAMPLE_LINES = 20_480;

/** The function has its full name, so that no macro can stand in for it and have `query` run unchecked text. */
const answerTo = (request: string) =>
  `from system.main.query(system.main.${CSV_FUNCTION}(to_json(${request})::varchar))`;

export const CSV_MACROS = `
  create temp macro read_csv_auto(path, auto_detect := null, ${OPTION_NAMES.map((name) => `"${name}" := null`)}) as table
    ${answerTo(`{path: path, ${OPTION_NAMES.map((name) => `"${name}": "${name}"`)}}`)};
  create temp macro toolsheet_csv_columns(path) as table ${answerTo("{path: path, 'describe': true}")}`;

function descriptionOf({ columns, files }: CsvTable): string {
  const isSample = files.some(({ isWhole }) => !isWhole);
  const note = isSample ? `The types are those of the first ${SAMPLE_LINES} lines. A query goes by all of them.` : "";
  const rows = columns.map(({ name, type, doubt = "" }) => `(${[name, type, doubt, note].map(quotedString)})`);
  return `from (values ${rows}) as columns(name, type, comment, note)`;
}

/** The statement ran, with types that may no longer hold its file's values. */
export class ChangedFileError extends Error {}

export class CsvReader {
  /** The SQL for each request of the present statement. */
  readonly #answers = new Map<string, string>();
  #unanswered?: string;

  private constructor(
    /** Surveys have their own connection, so that a fault in a file leaves the statement's transaction usable. */
    private readonly connection: DuckDBConnection,
  ) {}

  static async start(engine: DuckDBInstance): Promise<CsvReader> {
    const reader = new CsvReader(await engine.connect());
    reader.connection.registerScalarFunction(
      DuckDBScalarFunction.create({
        name: CSV_FUNCTION,
        parameterTypes: [VARCHAR],
        returnType: VARCHAR,
        mainFunction(_, input, output) {
          for (const [row, request] of input.getColumnValues(0).entries())
            output.setItem(row, reader.#answer(String(request)));
          output.flush();
        },
      }),
    );
    return reader;
  }

  #answer(request: string): string {
    if (!this.#answers.has(request)) this.#unanswered = request;
    return this.#answers.get(request) ?? "not surveyed yet";
  }

  /** Has `work` prepare or run a statement, as often as it meets a file that is not surveyed. */
  async attempt<T>(statement: string, work: (text: string) => Promise<T>): Promise<T> {
    const [text, tables] = [await redirected(this.connection, statement), [] as CsvTable[]];
    this.#answers.clear();
    for (;;) {
      this.#take();
      let value: T;
      try {
        value = await work(text);
      } catch (error) {
        const request = this.#take();
        if (request === undefined) throw withDoubts(error, tables);
        if (tables.length === MAX_PATHS)
          throw new Error(`a statement may name ${MAX_PATHS} CSV paths. Use a glob or a list.`);
        tables.push(await this.#survey(request));
        continue;
      }
      const changed = tables.flatMap(({ files }) => files).find(({ path, stamp }) => stampOf(path) !== stamp);
      if (changed) throw new ChangedFileError(`${quotedString(changed.path)} changed while it was read. Try again.`);
      return value;
    }
  }

  #take(): string | undefined {
    const request = this.#unanswered;
    this.#unanswered = undefined;
    return request;
  }

  async #survey(request: string): Promise<CsvTable> {
    const { path, describe, ...options }: Dict = JSON.parse(request);
    const paths = [path].flat();
    if (paths.length === 0 || !paths.every((item) => typeof item === "string"))
      throw new Error("read_csv takes a path, or a list of paths.");
    const table = await tableAt(
      this.connection,
      paths,
      optionsOf(options),
      describe ? SAMPLE_LINES : Number.POSITIVE_INFINITY,
    );
    this.#answers.set(request, describe ? descriptionOf(table) : table.sql);
    return describe ? { ...table, files: [] } : table;
  }

  close(): void {
    this.connection.closeSync();
  }
}

/** A statement that fails on a type may have taken a column of text for one of dates or numbers. */
function withDoubts(error: unknown, tables: CsvTable[]): unknown {
  const doubts = tables.flatMap(({ columns }) => columns.flatMap(({ doubt }) => doubt ?? [])).slice(0, 3);
  const isAboutTypes = /^(Binder|Conversion) Error/.test(messageOf(error));
  return doubts.length > 0 && isAboutTypes ? new Error([...doubts, messageOf(error)].join("\n")) : error;
}
