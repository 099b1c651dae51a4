// The parts of a table.
import type { Order } from "../config.js";
import type { Column } from "./columns.js";
import { plainText } from "./data.js";
import type { Totals } from "./totals.js";

/** Longer text is folded. */
const LONG_TEXT = 160;
/** Longer text may wrap. */
const SHORT_TEXT = 20;

export function Heading({ column, order, onSort }: { column: Column; order?: Order; onSort(): void }) {
  const sort = order?.direction === 1 ? "ascending" : "descending";
  return (
    <th scope="col" class={column.kind} aria-sort={order?.name === column.name ? sort : undefined}>
      <button type="button" onClick={onSort}>
        {column.label}
      </button>
    </th>
  );
}

const HINTS = {
  text: "Part of a value, or =value for all of it",
  number: "Part of a value, or a comparison such as >100",
  date: "Part of a value, or a comparison such as >=2026-03-01",
};

export function FilterCell({ column, text, onInput }: { column: Column; text: string; onInput(text: string): void }) {
  return (
    <td>
      <input
        type="search"
        aria-label={`Filter by ${column.label}`}
        title={HINTS[column.kind]}
        value={text}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </td>
  );
}

export function Cell({ column, value }: { column: Column; value: unknown }) {
  if (value === undefined || value === null) return <td class={`${column.kind} null`} />;
  const [text, given] = [column.show(value), plainText(value)];
  if (text.length > LONG_TEXT) {
    return (
      <td class="text long">
        <details>
          <summary>{[...text.slice(0, LONG_TEXT)].slice(0, LONG_TEXT / 2).join("")}…</summary>
          {text}
        </details>
      </td>
    );
  }
  const isLong = column.kind === "text" && text.length > SHORT_TEXT;
  return (
    <td class={isLong ? "text long" : column.kind} title={text === given ? undefined : given}>
      {text}
    </td>
  );
}

export function TotalsFoot({
  totals,
  columns,
  hasActions,
}: {
  totals: Totals;
  columns: Column[];
  hasActions: boolean;
}) {
  const { label, sums } = totals;
  // The label takes the place of the columns before the first sum, or else a row of its own.
  const first = columns.findIndex(({ name }) => sums.has(name));
  const heading = (span: number) => (
    <th scope={first > 0 ? "row" : "rowgroup"} colSpan={span}>
      <span>{label}</span>
    </th>
  );
  return (
    <tfoot>
      {first === 0 && <tr>{heading(columns.length + Number(hasActions))}</tr>}
      <tr>
        {first > 0 && heading(first)}
        {columns
          .slice(first)
          .map((column) =>
            sums.has(column.name) ? (
              <Cell key={column.name} column={column} value={sums.get(column.name)} />
            ) : (
              <td key={column.name} />
            ),
          )}
        {hasActions && <td />}
      </tr>
    </tfoot>
  );
}
