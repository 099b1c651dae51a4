// Where a page may end, and the position from which the next one goes on.

import { isDeepStrictEqual } from "node:util";
import { cut } from "../../util/text.js";
import type { Span, Start } from "../value/facts.js";
import type { Position } from "./codec.js";
import type { Part } from "./parts.js";
import { checkOf, isSameItem, itemChecker } from "./start.js";

export interface Ending {
  to: number;
  /** Absent at the end. */
  next?: Position;
}

/** Lines repeat, so more than the last one is checked. */
const CHECKED_CHARACTERS = 1000;

export const textCheck = (text: string, end: number) => checkOf(text.slice(Math.max(0, end - CHECKED_CHARACTERS), end));

/** The last place to cut text up to `to`: a line's end if there is one, and never within a character. */
export function endOfText(text: string, from: number, to: number): number {
  if (to >= text.length) return text.length;
  const wanted = text.slice(from, to);
  return from + (wanted.lastIndexOf("\n") + 1 || cut(text.slice(from, to + 1), wanted.length).length || 2);
}

/** Whether what comes before a position is what was given last. */
export function isInPlace({ units }: Pick<Part, "units">, { skip, check = "" }: Position): boolean {
  if (skip === 0 || skip > units.length) return skip === 0;
  return typeof units === "string" ? textCheck(units, skip) === check : isSameItem(units[skip - 1], check);
}

/** The place in the source of one of a reading's items. */
function startAt({ pages }: Span, place: number): Start | undefined {
  const page = pages.findLast(({ index }) => index <= place);
  return page && { ...page.start, drop: page.start.drop + place - page.index };
}

const isApiCursor = ({ link, drop }: Start) => link !== undefined && drop === 0;

/** Gives a function that ends a page at `wanted`, or at a better place before it. Items are checked as `checked` has them. */
export function endingsOf({ id, units, reading, places }: Part, checked: Part["units"], from: number) {
  const at = (start?: Start, skip = 0, check?: string): Position => ({ part: id, start, skip, characters: 0, check });
  if (typeof units === "string") {
    return (wanted: number): Ending => {
      const to = endOfText(units, from, wanted);
      return { to, next: to < units.length ? at(undefined, to, textCheck(units, to)) : undefined };
    };
  }
  const checkAt = itemChecker([...checked]);
  // A `select` may have counted or sorted a list that was whole, so that one is read from its start each time.
  const span = reading?.cut || reading?.span?.from ? reading.span : undefined;

  /** The next call reads the last item again, to see that it has not moved. */
  function afterItem(to: number): Position {
    const place = places?.[to - 1];
    const start = span && place !== undefined ? startAt(span, place) : undefined;
    if (!start || place === undefined) return at(span?.from, to, checkAt(to - 1));
    return at({ ...start, isRepeat: true }, to - (places?.indexOf(place) ?? 0), checkAt(to - 1));
  }

  /** If the source's last item was not given, as after a filter, its binding checks it. */
  function afterAll(): Position | undefined {
    if (!span?.next) return undefined;
    const place = places?.at(-1);
    const last = place === undefined ? undefined : startAt(span, place + 1);
    return last && isDeepStrictEqual({ ...last, check: span.next.check }, span.next)
      ? afterItem(units.length)
      : at(span.next);
  }

  return (wanted: number): Ending => {
    if (wanted >= units.length) return { to: units.length, next: afterAll() };
    // At the end of one of its pages, an API's own cursor leads on, and nothing is fetched twice.
    const [first, last] = [places?.[from] ?? 0, places?.[wanted] ?? 0];
    const page = span?.pages.findLast(({ index, start }) => index > first && index <= last && isApiCursor(start));
    if (!page || !places) return { to: wanted, next: afterItem(wanted) };
    return { to: places.findIndex((place) => place >= page.index), next: at(page.start) };
  };
}
