import { useEffect, useState } from "react";
import { type Dict, mapValues } from "../../../util/json.js";
import type { Snapshot } from "../wire.js";

const POLL_MS = 400;

export const pretty = (value: unknown) => JSON.stringify(value, null, 2);

/** An address with these parameters, leaving out those that are absent. */
export const withQuery = (path: string, query: Dict<string | undefined>) =>
  `${path}?${new URLSearchParams(mapValues(query, (value) => value))}`;

/** The JSON lines of a response, as they arrive. */
export async function* linesOf<T>(path: string, init: RequestInit): AsyncGenerator<T> {
  const response = await fetch(path, init);
  if (!response.ok || !response.body) throw new Error(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}

/** The JSON of a response, if it has a body. */
export async function ask<T>(path: string, init: RequestInit): Promise<T | undefined> {
  const response = await fetch(path, init);
  if (!response.ok) throw new Error(await response.text());
  return response.status === 204 ? undefined : response.json();
}

/**
 * The project's state, kept up to date. It is polled: a browser opens only six connections to a server, so six tabs that
 * each held a stream would leave none for calls.
 */
export function useSnapshot(): { snapshot: Snapshot; isLost: boolean } {
  const [snapshot, setSnapshot] = useState<Snapshot>({
    revision: -1,
    items: [],
    problems: [],
    failed: false,
    scopeClaim: "",
    headers: [],
  });
  const [isLost, setLost] = useState(false);
  useEffect(() => {
    const stop = new AbortController();
    let revision = -1;
    async function poll(): Promise<void> {
      try {
        const next = await ask<Snapshot>(`state?revision=${revision}`, { signal: stop.signal });
        if (next) setSnapshot(next);
        revision = next?.revision ?? revision;
        setLost(false);
      } catch {
        if (stop.signal.aborted) return;
        setLost(true);
      }
      setTimeout(poll, POLL_MS);
    }
    void poll();
    return () => stop.abort();
  }, []);
  return { snapshot, isLost };
}
