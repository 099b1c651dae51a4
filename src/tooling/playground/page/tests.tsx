import { useEffect, useRef, useState } from "react";
import { messageOf } from "../../../util/errors.js";
import { type Dict, own } from "../../../util/json.js";
import type { Item, Load, TestCase, TestReport } from "../wire.js";
import { linesOf, withQuery } from "./api.js";
import { isCurrent, Status } from "./status.js";

interface Props {
  item: Item;
  load: Load;
  onLoad(test: TestCase): void;
}

/** An entry's tests, which run as under `toolsheet test`. */
export function Tests({ item: { kind, name, tests }, load, onLoad }: Props) {
  const [reports, setReports] = useState<Dict<TestReport & { load: Load }>>({});
  const [waiting, setWaiting] = useState<string[]>([]);
  const [fault, setFault] = useState("");
  const stop = useRef(new AbortController());
  useEffect(() => () => stop.current.abort(), []);
  async function run(test?: string): Promise<void> {
    setFault("");
    setWaiting(test === undefined ? tests.map(({ name }) => name) : [test]);
    try {
      const init = { method: "POST", signal: stop.current.signal };
      for await (const report of linesOf<TestReport>(withQuery("run", { kind, name, test }), init)) {
        setReports((all) => ({ ...all, [report.name]: { ...report, load } }));
        setWaiting((names) => names.filter((other) => other !== report.name));
      }
    } catch (error) {
      setFault(messageOf(error));
    }
    setWaiting([]);
  }
  if (tests.length === 0) return null;
  // As with `toolsheet test`, a project that does not load has no tests to pass.
  const isBlocked = waiting.length > 0 || load.failed;
  return (
    <section className="card" aria-label="Tests">
      <header>
        <h2>Tests</h2>
        <button type="button" className="small" disabled={isBlocked} onClick={() => run()}>
          Run all
        </button>
      </header>
      {load.failed && <p className="staleness">Tests can run once your edit loads.</p>}
      {fault && <p className="notice error">{fault}</p>}
      <ul className="rows">
        {tests.map((test) => {
          const isWaiting = waiting.includes(test.name);
          const report = isWaiting ? undefined : own(reports, test.name);
          const isFresh = report !== undefined && isCurrent(report.load, load);
          const status = report
            ? report.problems.length > 0
              ? "Failed"
              : "Passed"
            : isWaiting
              ? "Running"
              : "Not run";
          const remarks = [report && !isFresh && "stale", test.isLive && "live: its writes are really sent"].filter(
            Boolean,
          );
          return (
            <li key={test.name}>
              <Status text={status} isCurrent={isFresh || isWaiting} />
              <span className="gist">
                <span title={test.name}>{test.name}</span>
                {remarks.length > 0 && <span className="muted">{remarks.join(" · ")}</span>}
              </span>
              <button type="button" className="link" aria-label={`Load ${test.name}`} onClick={() => onLoad(test)}>
                Load
              </button>
              <button
                type="button"
                className="link"
                aria-label={`Run ${test.name}`}
                disabled={isBlocked}
                onClick={() => run(test.name)}
              >
                Run
              </button>
              {status === "Failed" && (
                <pre className="short">{`${report?.problems.join("\n")}\n${report?.log}`.trim()}</pre>
              )}
            </li>
          );
        })}
      </ul>
    </section>
  );
}
