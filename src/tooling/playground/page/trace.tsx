import type { Run } from "./use-call.js";

const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** What a call sent to each source, and what it got back. */
export function Trace({ run: { exchanges, unshown, ending } }: { run: Run }) {
  if (exchanges.length === 0) return null;
  return (
    <section className="trace" aria-label="Requests">
      <h2>Requests</h2>
      {exchanges.map(({ index, what, gist, sent, end }) => (
        <details key={index}>
          <summary className={end?.failed ? "error" : undefined}>
            <span>{capitalized(what)}</span> <span className="gist code">{gist}</span>{" "}
            <span className="muted">
              {end
                ? `${end.failed ? "failed, " : ""}${Math.round(end.milliseconds)} ms`
                : ending
                  ? "no answer"
                  : "waiting"}
            </span>
          </summary>
          <h3>sent</h3>
          <pre className="short">{sent}</pre>
          {end && <h3>got</h3>}
          {end && <pre className="short">{end.got}</pre>}
        </details>
      ))}
      {unshown && <p className="muted">And {unshown} more.</p>}
    </section>
  );
}
