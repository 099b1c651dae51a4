import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { own } from "../../../util/json.js";
import type { Data, RowAction, TableConfig } from "../config.js";
import { ActionButtons, AnswerBox } from "./actions.js";
import { rowOf } from "./answer.js";
import { Cell, FilterCell, Heading, TotalsFoot } from "./cells.js";
import { type Column, sortedBy } from "./columns.js";
import { CopyBox } from "./copy.js";
import { csvOf } from "./csv.js";
import { countOf, isPartial, type Row } from "./data.js";
import { type Filters, filtered, NO_FILTERS } from "./filter.js";
import type { Host } from "./host.js";
import { totalsOf } from "./totals.js";

const PAGE_SIZES = { inline: 10, fullScreen: 50 };

interface Props {
  title: string;
  data: Data;
  columns: Column[];
  config: TableConfig;
  host: Host;
}

export function Table({ title, data, columns, config, host }: Props) {
  const { locale, isBusy, answer } = host;
  const { actions, pageSize = host.isFullScreen ? PAGE_SIZES.fullScreen : PAGE_SIZES.inline } = config;
  const [filters, setFilters] = useState(NO_FILTERS);
  const [hasFilterRow, setHasFilterRow] = useState(false);
  const [order, setOrder] = useState(config.sort);
  // A row, and not a page, so that it stays in view when pages change their size.
  const [wantedRow, setWantedRow] = useState(0);
  const [isCopying, setIsCopying] = useState(false);

  const sorted = useMemo(() => {
    const column = columns.find(({ name }) => name === order?.name);
    return column && order ? sortedBy(data.rows, column, order.direction) : data.rows;
  }, [data, columns, order]);
  const found = useMemo(() => filtered(sorted, columns, filters, locale), [sorted, columns, filters, locale]);
  const totals = useMemo(() => {
    const summed = columns.filter(({ name }) => config.totals?.includes(name));
    return summed.length > 0 ? totalsOf(found, data, summed, locale) : undefined;
  }, [found, data, columns, config.totals, locale]);
  const start = Math.floor(Math.max(0, Math.min(wantedRow, found.length - 1)) / pageSize) * pageSize;
  const shown = found.slice(start, start + pageSize);

  /** An answer has its place among the rows that were shown, so it goes when others are. */
  function goTo(row: number) {
    setWantedRow(row);
    if (answer) host.dismissAnswer();
  }

  function filterBy(change: Partial<Filters>) {
    setFilters({ ...filters, ...change });
    goTo(0);
  }

  function sortBy(name: string) {
    if (order?.name !== name) setOrder({ name, direction: 1 });
    else setOrder(order.direction === 1 ? { name, direction: -1 } : undefined);
    goTo(0);
  }

  // If an action removes the row that had the focus, the keyboard goes on from the table.
  const frame = useRef<HTMLElement>(null);
  const wasBusy = useRef(false);
  useLayoutEffect(() => {
    const isLost = document.hasFocus() && document.activeElement === document.body;
    if (wasBusy.current && isLost) frame.current?.focus({ preventScroll: true });
    wasBusy.current = isBusy;
  }, [isBusy]);

  const csvButton = useRef<HTMLButtonElement>(null);
  async function saveCsv() {
    const name = `${title.replace(/[^\p{L}\p{N}_-]+/gu, "-")}${isPartial(data) ? "-partial" : ""}.csv`;
    // Without the mark at its start, Excel would not read the file as UTF-8.
    setIsCopying(!(await host.download(name, "text/csv", `\ufeff${csvOf(found, columns)}`)));
  }

  const count = (number: number) => number.toLocaleString(locale);
  const total = countOf(found.length, "row", locale);
  const range = found.length > pageSize ? `${count(start + 1)}–${count(start + shown.length)} of ${total}` : total;
  const [hasPrevious, hasNext] = [start > 0, start + pageSize < found.length];
  return (
    <>
      <div class="tools">
        <input
          type="search"
          placeholder="Filter"
          aria-label="Filter the rows"
          value={filters.anywhere}
          onInput={(event) => filterBy({ anywhere: event.currentTarget.value })}
        />
        <button
          type="button"
          aria-expanded={hasFilterRow}
          onClick={() => {
            // No filter may go on working unseen.
            if (filters.columns.size > 0) filterBy({ columns: new Map() });
            setHasFilterRow(!hasFilterRow);
          }}
        >
          Column filters
        </button>
        <button type="button" aria-label="Save as CSV" ref={csvButton} onClick={saveCsv}>
          CSV
        </button>
      </div>
      {isCopying && (
        <CopyBox
          text={csvOf(found, columns)}
          onClose={() => {
            setIsCopying(false);
            csvButton.current?.focus();
          }}
        />
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: The arrow keys scroll only what has the focus. */}
      <section class="frame" aria-label={title} tabIndex={0} ref={frame}>
        <table aria-busy={isBusy}>
          <thead>
            <tr>
              {columns.map((column) => (
                <Heading key={column.name} column={column} order={order} onSort={() => sortBy(column.name)} />
              ))}
              {actions.length > 0 && (
                <th scope="col" class="actions">
                  <span class="unseen">Actions</span>
                </th>
              )}
            </tr>
            {hasFilterRow && (
              <tr class="filters">
                {columns.map((column) => (
                  <FilterCell
                    key={column.name}
                    column={column}
                    text={filters.columns.get(column.name) ?? ""}
                    onInput={(text) => filterBy({ columns: new Map(filters.columns).set(column.name, text) })}
                  />
                ))}
                {actions.length > 0 && <td class="actions" />}
              </tr>
            )}
          </thead>
          <Body
            rows={shown}
            all={data.rows}
            start={start}
            columns={columns}
            actions={actions}
            host={host}
            onDismiss={() => {
              host.dismissAnswer();
              frame.current?.focus({ preventScroll: true });
            }}
          />
          {totals && found.length > 0 && (
            <TotalsFoot totals={totals} columns={columns} hasActions={actions.length > 0} />
          )}
        </table>
        {found.length === 0 && <p class="no-match">No row matches the filter.</p>}
      </section>
      <footer>
        <span role="status">
          {found.length < data.rows.length ? `${range}, filtered from ${count(data.rows.length)}` : range}
        </span>
        {found.length > pageSize && (
          <nav aria-label="Pages">
            <button type="button" aria-disabled={!hasPrevious} onClick={() => hasPrevious && goTo(start - pageSize)}>
              Previous
            </button>
            <button type="button" aria-disabled={!hasNext} onClick={() => hasNext && goTo(start + pageSize)}>
              Next
            </button>
          </nav>
        )}
      </footer>
      {totals && totals.notes.length > 0 && <p class="note warning">{totals.notes.join(" ")}</p>}
    </>
  );
}

interface BodyProps {
  /** The rows of this page, which begins at `start`. */
  rows: Row[];
  all: Row[];
  start: number;
  columns: Column[];
  actions: RowAction[];
  host: Host;
  onDismiss(): void;
}

function Body({ rows, all, start, columns, actions, host, onDismiss }: BodyProps) {
  const { answer } = host;
  const answered = useMemo(() => answer && rowOf(answer, all), [answer, all]);
  /** Where on its page the last action's row was. If it has left the page, its answer takes its place. */
  const pressedAt = useRef(0);
  const lines = rows.map((row, index) => (
    // The row's values are in the key, so that the focus never passes to the same button of another row.
    <tr key={`${start + index} ${JSON.stringify(row)}`} class={row === answered ? "answered" : undefined}>
      {columns.map((column) => (
        <Cell key={column.name} column={column} value={own(row, column.name)} />
      ))}
      {actions.length > 0 && (
        <ActionButtons
          actions={actions}
          row={row}
          first={columns[0]}
          host={host}
          onRun={(action) => {
            pressedAt.current = index;
            void host.run(action, row);
          }}
        />
      )}
    </tr>
  ));
  if (answer) {
    const line = (
      <tr key="answer" class="answer-row">
        <td colSpan={columns.length + 1}>
          <AnswerBox answer={answer} first={columns[0]} onDismiss={onDismiss} />
        </td>
      </tr>
    );
    lines.splice(answered && rows.includes(answered) ? rows.indexOf(answered) + 1 : pressedAt.current, 0, line);
  }
  return <tbody>{lines}</tbody>;
}
