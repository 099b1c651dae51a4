import type { Load } from "../wire.js";

/** Whether an outcome came from the project's files as they are now. */
export const isCurrent = (then: Load, now: Load) => !then.failed && then.revision === now.revision;

const TONES: Record<string, string> = { OK: "ok", Passed: "ok", Error: "error", Failed: "error", Cancelled: "warning" };

/** Only what is current has a colour, so that a green OK never comes from old code. */
export function Status({ text, isCurrent, role }: { text: string; isCurrent: boolean; role?: "status" }) {
  return (
    <span role={role} className={`badge ${isCurrent ? (TONES[text] ?? "") : "stale"}`}>
      {text}
    </span>
  );
}

/** Says why an outcome is not current. */
export function Staleness({ then, now }: { then: Load; now: Load }) {
  if (isCurrent(then, now)) return null;
  return (
    <p className="staleness">
      {then.failed
        ? "From old code: your edit did not load, so this ran on the last good version."
        : "Stale: the project has changed since this ran."}
    </p>
  );
}
