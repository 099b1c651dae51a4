import { type ReactNode, useEffect, useRef } from "react";
import type { Dict } from "../../../util/json.js";
import type { Load } from "../wire.js";
import { pretty } from "./api.js";
import { AsTest } from "./as-test.js";
import { nameOfUser } from "./caller.js";
import { Blocks } from "./content.js";
import { Questions } from "./questions.js";
import { isCurrent, Staleness, Status } from "./status.js";
import { Trace } from "./trace.js";
import type { Run } from "./use-call.js";

function statusOf({ ending }: Run): string {
  if (!ending) return "Running";
  if (ending.type === "result") return ending.result.isError ? "Error" : "OK";
  return { questions: "Asking", failure: "Error", cancelled: "Cancelled", unfinished: "Unfinished" }[ending.type];
}

interface Props {
  run: Run;
  load: Load;
  onAnswers(answers: Dict<Dict>): void;
  /** Asks for the page after this one. */
  onNextPage(cursor: string): void;
  /** The tool's view, if it has one. */
  children?: ReactNode;
}

export function Output({ run, load, onAnswers, onNextPage, children }: Props) {
  const { start, ending, progress, logs } = run;
  const card = useRef<HTMLElement>(null);
  useEffect(() => void card.current?.scrollIntoView({ block: "nearest" }), [run.request, ending]);
  const finished = ending?.type === "result" || ending?.type === "failure" ? ending : undefined;
  const cursor = ending?.type === "result" && !start?.isRedacted ? ending.nextCursor : undefined;
  const result = ending?.type === "result" ? ending.result : undefined;
  const lines = logs.map(({ level, data }) => `${level}: ${typeof data === "string" ? data : JSON.stringify(data)}`);
  return (
    <section className="card result" aria-label="Result" ref={card}>
      <header>
        <h2>
          Result <Status role="status" text={statusOf(run)} isCurrent={!start || isCurrent(start.load, load)} />{" "}
          {finished?.milliseconds !== undefined && (
            <span className="muted">{Math.round(finished.milliseconds)} ms</span>
          )}
        </h2>
        {start?.user && (
          <span className="muted">
            as {nameOfUser(start.user)}, with {start.scopes?.join(" ") || "no scopes"}
          </span>
        )}
      </header>
      {start && <Staleness then={start.load} now={load} />}
      {progress && (
        <label className="progress">
          <progress value={progress.total || ending ? progress.progress : undefined} max={progress.total} />
          {[progress.progress, progress.total].filter((part) => part !== undefined).join(" of ")} {progress.message}
        </label>
      )}
      {ending?.type === "questions" && <Questions key={ending.state} questions={ending.questions} onDone={onAnswers} />}
      {children}
      {ending?.type === "failure" && <pre className="error">{ending.message}</pre>}
      {result && <Blocks of={result.content ?? result.contents ?? result.messages} />}
      {cursor && (
        <button type="button" className="small" onClick={() => onNextPage(cursor)}>
          Next page
        </button>
      )}
      <Trace key={`trace ${start?.id}`} run={run} />
      {lines.length > 0 && (
        <details open>
          <summary>Logs</summary>
          <pre role="log">{lines.join("\n")}</pre>
        </details>
      )}
      {result && (
        <details>
          <summary>Whole result</summary>
          <pre>{pretty(result)}</pre>
        </details>
      )}
      {start && finished?.isTestable && <AsTest key={`test ${start.id}`} id={start.id} revision={load.revision} />}
    </section>
  );
}
