import { isBeginning, type SourceChecker } from "../../app/cursor/start.js";
import type { Span, Start } from "../../app/value/facts.js";
import type { PageRequest } from "./next-page.js";

/** Notes the pages that a call reads under a cursor, so that a later call can start at any of their items. */
export class Trail {
  readonly span: Span;

  constructor(
    readonly start: Start,
    private readonly checker: SourceChecker,
  ) {
    this.span = { from: isBeginning(start) ? undefined : start, pages: [] };
  }

  /** Gives the items of a page that come after the start. `index` is how many have been read before it. */
  enter({ mark }: PageRequest, items: unknown[], index: number): unknown[] {
    const isFirst = this.span.pages.length === 0;
    const drop = isFirst ? this.start.drop : 0;
    if (isFirst) this.checker.verify(items[drop - 1], this.start);
    this.span.pages.push({ index, start: { steps: this.start.steps, ...mark, drop } });
    return items.slice(drop);
  }

  /** Whether the call has read an item that no earlier call has. */
  hasNew(items: unknown[]): boolean {
    return items.length > Number(this.start.isRepeat ?? false);
  }

  stopBefore({ mark }: PageRequest): void {
    this.span.next = { steps: this.start.steps, ...mark, drop: 0 };
  }

  stopAfter(items: unknown[]): void {
    const page = this.span.pages.findLast(({ index }) => index < items.length);
    if (!page) return;
    const { index, start } = page;
    // The page before the API's own cursor is not fetched again.
    const after = this.span.pages.find((each) => each.index === items.length && each.start.link !== undefined);
    this.span.next = after?.start ?? {
      ...start,
      drop: start.drop + items.length - index,
      check: this.checker.ofLast(items),
    };
  }
}
