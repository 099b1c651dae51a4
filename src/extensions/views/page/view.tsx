import { useMemo, useState } from "preact/hooks";
import type { ChartConfig, Data, TableConfig, ViewConfig } from "../config.js";
import { AnswerBox, spokenAnswer } from "./actions.js";
import { columnsIn } from "./arguments.js";
import { Chart } from "./chart.js";
import { type ColumnMaker, columnMaker } from "./columns.js";
import { countOf, dataIn, lackingIn, textIn } from "./data.js";
import type { Host, Outcome } from "./host.js";
import { Message } from "./message.js";
import { Table } from "./table.js";

interface Props<Config> {
  config: Config;
  host: Host;
  data: Data;
  make: ColumnMaker;
  title: string;
}

const NO_DATA: Data = { rows: [], columns: [], truncated: false };

export function View({ config: { tool, typed, table, chart }, host }: { config: ViewConfig; host: Host }) {
  const { outcome, locale, answer, notice } = host;
  const title = tool.title ?? tool.name;
  const path = (table ?? chart)?.path;
  const found = useMemo(
    () => (outcome.state === "done" ? dataIn(outcome.result, tool, path) : undefined),
    [outcome, tool, path],
  );
  const data = found ?? NO_DATA;
  const make = useMemo(() => columnMaker(data, typed, locale), [data, typed, locale]);
  const [asTable, setAsTable] = useState(false);
  const hasRows = data.rows.length > 0;
  const shared = { host, data, make, title };
  // An action may have removed the last row, and its answer must still name it.
  const first = answer && make(table?.columns?.[0] ?? { name: data.columns[0] ?? Object.keys(answer.row)[0] ?? "" });
  const spoken = answer && spokenAnswer(answer, first);
  return (
    <>
      <header>
        <h1>{title}</h1>
        <div class="tools">
          {hasRows && chart && (
            <button type="button" onClick={() => setAsTable(!asTable)}>
              {asTable ? "Show chart" : "Show table"}
            </button>
          )}
          {host.canRefresh && outcome.state !== "waiting" && (
            <button
              type="button"
              class={host.isRefreshing ? "busy" : undefined}
              aria-disabled={host.isBusy}
              onClick={() => host.refresh()}
            >
              Refresh
            </button>
          )}
          {(host.isFullScreen || (hasRows && host.hasFullScreen)) && (
            <button type="button" onClick={() => host.toggleFullScreen()}>
              {host.isFullScreen ? "Exit full screen" : "Full screen"}
            </button>
          )}
        </div>
      </header>
      {/* A screen reader announces changes only to regions that were there before. */}
      <div class="notices error" aria-live="assertive">
        {notice?.isError && <p>{notice.text}</p>}
      </div>
      {data.resumed && <p class="note warning">This is not all of the data: it goes on from an earlier result.</p>}
      {data.truncated && (
        <p class="note warning">
          This is not all of the data: the result was cut after {countOf(data.rows.length, "row", locale)}.
        </p>
      )}
      {!hasRows && answer && <AnswerBox answer={answer} first={first} onDismiss={() => host.dismissAnswer()} />}
      {!hasRows && <Message {...(found ? { title: "No rows" } : wordsFor(outcome, path))} />}
      {hasRows &&
        chart &&
        (asTable ? <ChartTable config={chart} {...shared} /> : <ChartView config={chart} {...shared} />)}
      {hasRows && table && <TableView config={table} {...shared} />}
      <div class="notices" aria-live="polite">
        {notice && !notice.isError && <p>{notice.text}</p>}
      </div>
      <div class="unseen" aria-live="assertive">
        {spoken}
      </div>
    </>
  );
}

/** Why there are no rows to show. */
function wordsFor(outcome: Outcome, path?: string[]) {
  switch (outcome.state) {
    case "waiting":
      return { title: "Waiting for the result…", isBusy: true };
    case "cancelled":
      return { title: "The call was cancelled", detail: outcome.reason };
    case "failed":
      return { title: "The tool failed", detail: outcome.reason, isError: true };
    case "unconnected":
      return { title: "This view could not reach its host", detail: outcome.reason, isError: true };
    case "done":
      return {
        title: `The result has no rows${path ? ` at "${path.join(".")}"` : ""}`,
        detail: textIn(outcome.result),
      };
  }
}

function TableView({ config, host, data, make, title }: Props<TableConfig>) {
  const { actions, sort, totals = [] } = config;
  const columns = useMemo(
    () => (config.columns ?? data.columns.map((name) => ({ name }))).map(make),
    [config, data, make],
  );
  const read = actions.flatMap((action) => columnsIn({ members: action.arguments }));
  const lacking = lackingIn(data, [
    ...columns.map(({ name }) => name),
    ...totals,
    ...(sort ? [sort.name] : []),
    ...read,
  ]);
  const offered = host.canCallTools ? actions : [];
  return (
    <>
      <Table title={title} data={data} columns={columns} config={{ ...config, actions: offered }} host={host} />
      {lacking && <p class="note warning">{lacking}</p>}
      {offered.length < actions.length && (
        <p class="note">This app does not let views call tools, so the actions are hidden.</p>
      )}
    </>
  );
}

function ChartTable({ config, host, data, make, title }: Props<ChartConfig>) {
  const columns = useMemo(() => {
    const said = [config.x, ...config.y];
    return data.columns.map((name) => make(said.find((column) => column.name === name) ?? { name }));
  }, [config, data, make]);
  return <Table title={title} data={data} columns={columns} config={{ actions: [] }} host={host} />;
}

function ChartView({ config, host, data, make }: Props<ChartConfig>) {
  const { x, y, series } = config;
  const lacking = lackingIn(data, [x.name, ...y.map(({ name }) => name), ...(series ? [series] : [])]);
  if (lacking) return <Message title="The chart cannot be drawn" detail={lacking} isError />;
  return <Chart config={config} rows={data.rows} make={make} host={host} />;
}
