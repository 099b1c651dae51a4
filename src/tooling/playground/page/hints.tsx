import { isObject } from "../../../util/json.js";
import type { Item } from "../wire.js";

/** A tool's hints, as a client takes them: one that does not say otherwise may destroy data. */
export function Hints({ item: { kind, listing } }: { item: Item }) {
  if (kind !== "tool") return null;
  const { readOnlyHint, destructiveHint, idempotentHint } = isObject(listing.annotations) ? listing.annotations : {};
  if (readOnlyHint) return <span className="badge ok">read-only</span>;
  return (
    <>
      {destructiveHint === undefined && <span className="badge warning">may be destructive</span>}
      {destructiveHint === true && <span className="badge error">destructive</span>}
      {destructiveHint === false && <span className="badge warning">writes</span>}
      {idempotentHint === true && <span className="badge">idempotent</span>}
    </>
  );
}
