import { useEffect, useState } from "react";
import type { Item, Load, Summary } from "../wire.js";
import { ask, withQuery } from "./api.js";
import { nameOfUser } from "./caller.js";
import { isCurrent, Status } from "./status.js";
import type { Run } from "./use-call.js";

interface Props {
  item: Item;
  load: Load;
  run?: Run;
  isBusy: boolean;
  onShow(call: Summary): void;
  onSend(call: Summary): void;
}

/** An entry's calls, newest first. The server keeps them, so they outlast the tab. */
export function History({ item: { kind, name }, load, run, isBusy, onShow, onSend }: Props) {
  const [calls, setCalls] = useState<Summary[]>([]);
  useEffect(() => {
    const stop = new AbortController();
    // The page says elsewhere that the server has stopped.
    ask<Summary[]>(withQuery("history", { kind, name }), { signal: stop.signal }).then(
      (all = []) => setCalls(all),
      () => {},
    );
    return () => stop.abort();
  }, [kind, name, run?.ending]);
  if (calls.length === 0) return null;
  return (
    <section className="card" aria-label="History">
      <header>
        <h2>History</h2>
      </header>
      <ul className="rows short">
        {calls.map((call) => (
          <li key={call.id} aria-current={call.id === run?.start?.id}>
            <Status text={call.status} isCurrent={isCurrent(call.load, load)} />
            <span className="gist">
              <span className="code">{call.input}</span>
              <span className="muted">
                {[
                  new Date(call.at).toLocaleTimeString(),
                  call.user && `as ${nameOfUser(call.user)}`,
                  call.isFromView && "from a view",
                  !isCurrent(call.load, load) && "stale",
                  call.isRedacted && "held a secret",
                ]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </span>
            <button type="button" className="link" disabled={isBusy} onClick={() => onShow(call)}>
              Show
            </button>
            <button type="button" className="link" disabled={isBusy || call.isRedacted} onClick={() => onSend(call)}>
              Send again
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}
