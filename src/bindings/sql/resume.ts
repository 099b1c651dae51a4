// Reads a query's rows from where a cursor points. The statement is never rewritten: its earlier rows are passed over.

import { isBeginning, type SourceChecker } from "../../app/cursor/start.js";
import type { Span, Start } from "../../app/value/facts.js";
import type { Query, Rows } from "./dialect.js";

/** A row that is to be checked is read too. */
export const windowAt = ({ drop, check, isRepeat }: Start): Pick<Query, "skip" | "overlaps"> =>
  check === undefined ? { skip: drop, overlaps: isRepeat } : { skip: drop - 1, overlaps: true };

export function resumed(read: Rows, start: Start, checker: SourceChecker): { result: Rows; span: Span } {
  checker.verify(read.rows[0], start);
  const rows = start.check === undefined ? read.rows : read.rows.slice(1);
  const { steps, drop } = start;
  const span = {
    from: isBeginning(start) ? undefined : start,
    pages: [{ index: 0, start: { steps, drop } }],
    next: read.truncated ? { steps, drop: drop + rows.length, check: checker.ofLast(rows) } : undefined,
  };
  return { result: { ...read, rows }, span };
}
