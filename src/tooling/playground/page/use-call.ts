import { useEffect, useRef, useState } from "react";
import { messageOf } from "../../../util/errors.js";
import type { Dict } from "../../../util/json.js";
import type { CallRequest, Ending, Exchange, Line, Note, Start } from "../wire.js";
import { ask, linesOf } from "./api.js";
import { writeJson } from "./form/value.js";

const MAX_LOGS = 500;

export interface Run {
  request: CallRequest;
  start?: Start;
  logs: Extract<Note, { type: "log" }>[];
  progress?: Extract<Note, { type: "progress" }>;
  exchanges: Exchange[];
  /** How many more there were. */
  unshown?: number;
  /** Absent while the handler runs. */
  ending?: Ending | { type: "cancelled" } | { type: "unfinished" };
}

function withLine(run: Run, line: Line): Run {
  if (line.type === "start") return { ...run, start: line };
  if (line.type === "log") return { ...run, logs: [...run.logs, line].slice(-MAX_LOGS) };
  if (line.type === "progress") return { ...run, progress: line };
  if (line.type === "exchange") return { ...run, exchanges: run.exchanges.toSpliced(line.index, 1, line) };
  return line.type === "more" ? { ...run, unshown: line.count } : { ...run, ending: line };
}

/** One call at a time, through all its rounds of questions. */
export function useCall() {
  const [run, setRun] = useState<Run>();
  const current = useRef<AbortController>(undefined);
  useEffect(() => () => current.current?.abort(), []);

  /** Shows a run, and adds its lines as they come. */
  async function follow(from: Run, read: (signal: AbortSignal) => AsyncIterable<Line>): Promise<void> {
    current.current?.abort();
    current.current = new AbortController();
    const { signal } = current.current;
    const update = (change: (run: Run) => Run) => signal.aborted || setRun((run) => run && change(run));
    setRun(from);
    try {
      for await (const line of read(signal)) update((run) => withLine(run, line));
      update((run) => ({ ending: { type: "unfinished" }, ...run }));
    } catch (error) {
      update((run) => withLine(run, { type: "failure", message: `The call did not get through: ${messageOf(error)}` }));
    }
  }
  const send = (from: Run) =>
    follow(from, (signal) => linesOf<Line>("call", { method: "POST", body: writeJson(from.request), signal }));

  return {
    run,
    isBusy: run !== undefined && (!run.ending || run.ending.type === "questions"),
    start: (request: CallRequest) => void send({ request, logs: [], exchanges: [] }),
    /** Shows a call of the history, and sends nothing. */
    recall(request: CallRequest, id: string) {
      void follow({ request, logs: [], exchanges: [] }, async function* (signal) {
        yield* (await ask<Line[]>(`past?id=${id}`, { signal })) ?? [];
      });
    },
    answer(given: Dict<Dict>) {
      if (run?.ending?.type !== "questions") return;
      const { ending, ...rest } = run;
      const answers = { ...run.request.answers, ...given };
      void send({ ...rest, request: { ...run.request, id: run.start?.id, state: ending.state, answers } });
    },
    cancel() {
      current.current?.abort();
      setRun((run) => run && { ...run, ending: { type: "cancelled" } });
    },
  };
}
