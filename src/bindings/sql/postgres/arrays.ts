// Reads the arrays that the driver leaves as text, such as those of enums, domains and ranges. Only the catalog knows
// which types those are.

import type { Query, Rows } from "../dialect.js";
import { RowCollector } from "../rows.js";
import type { Step } from "./batch.js";
import { arrayParser, type Parse, types } from "./types.js";

/** Each type, and then what it is an array of or a domain over, down to a plain type. */
const ELEMENTS = `with recursive chain(root, id, depth) as (
    select id, id, 0 from unnest($1::oid[]) as id
    union all select root, case typtype when 'd' then typbasetype else typelem end, depth + 1
      from chain join pg_type on oid = id where typtype = 'd' or typoutput = 'array_out'::regproc)
  select root, id, typtype <> 'd' and typoutput = 'array_out'::regproc, typdelim::text
  from chain join pg_type on oid = id order by depth desc`;

/** The OIDs of `text`, `varchar`, `json` and `jsonb`, whose values often open as an array's text does. */
const NOT_ARRAYS = [25, 1043, 114, 3802];

const mayBeArray = (value: unknown) => typeof value === "string" && /^(\[[-\d:[\]]+=)?\{/.test(value);

export class ArrayTypes {
  /** A type that is no array has no parser. */
  readonly #parsers = new Map<number, Parse | undefined>(NOT_ARRAYS.map((id) => [id, undefined]));

  constructor(private readonly ask: (step: Step) => Promise<unknown>) {}

  /** `typeIds` are those of the columns. The server is asked once for each type. */
  async read(result: Rows, typeIds: number[], query: Query): Promise<Rows> {
    const { rows, columns = [] } = result;
    const unknown = typeIds.filter(
      (id, index) => !this.#parsers.has(id) && rows.some((row) => mayBeArray(row[columns[index] ?? ""])),
    );
    if (unknown.length > 0) await this.#learn([...new Set(unknown)]);
    const parsers = typeIds.map((id) => this.#parsers.get(id));
    if (rows.length === 0 || !parsers.some(Boolean)) return result;

    // A list is longer than its text, so the rows are measured again.
    const collector = new RowCollector({ ...query, skip: 0 });
    for (const row of rows) {
      const values = columns.map((name) => row[name]);
      collector.add(
        columns,
        values.map((value, index) => (typeof value === "string" && parsers[index] ? parsers[index](value) : value)),
      );
    }
    return { ...collector.result, truncated: result.truncated || collector.result.truncated };
  }

  async #learn(ids: number[]): Promise<void> {
    const learnt = new Map<unknown, { parse: Parse; delimiter: string; isList: boolean }>();
    const onRow = (_: string[], [root, id, isArray, delimiter]: unknown[]) => {
      const inner = learnt.get(root);
      if (!inner)
        learnt.set(root, {
          parse: types.getTypeParser(Number(id)) as (text: unknown) => unknown,
          delimiter: String(delimiter),
          isList: false,
        });
      else if (isArray) learnt.set(root, { ...inner, parse: arrayParser(inner.parse, inner.delimiter), isList: true });
      return true;
    };
    await this.ask({ text: ELEMENTS, values: [ids], onRow });
    for (const id of ids) this.#parsers.set(id, learnt.get(id)?.isList ? learnt.get(id)?.parse : undefined);
  }
}
