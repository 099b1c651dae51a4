// What a binding needs to read its source from where a cursor points. It notes in its `Reading` where it could go on.

import { ToolError } from "../../api/errors.js";
import { type Action, maskedFields } from "../../manifest/types.js";
import { digest } from "../../util/cache.js";
import { own } from "../../util/json.js";
import type { Call } from "../call.js";
import { plainJson } from "../results/encode.js";
import { Hidden, isRecord, type Start } from "../value/facts.js";
import { masker } from "../value/mask.js";

/** Three bytes, since models retype a cursor. A move goes unseen once in 16 million. */
export const CHECK_LENGTH = 6;

export const checkOf = (text: string) => digest(text).slice(0, CHECK_LENGTH);

export const movedError = () =>
  new ToolError(
    "The data has changed since this cursor was given, so going on could repeat or miss a part. Start again without a cursor.",
  );

/** A caller of a tool with `cursor` takes a result with no `nextCursor` for all that there is. */
export const UNREAD_PAGE =
  "[This comes from only one page of the API's list, and the API says that another follows. No cursor leads there: ask for it by this tool's other arguments, if they allow.]";

/** Where this call's binding is to start. It is undefined unless a client can read on from what the binding gives. */
export function startOf({ paging }: Call): Start | undefined {
  if (!paging) return undefined;
  const { steps, start } = paging;
  return start && String(start.steps) === String(steps) ? start : { steps, drop: 0 };
}

export const isBeginning = ({ page, link, drop }: Start) => !page && link === undefined && drop === 0;

function idOf(item: unknown): string | undefined {
  const id = isRecord(item) ? own(item, "id") : undefined;
  return id == null || id instanceof Hidden ? undefined : `id ${plainJson(id)}`;
}

/** Items with distinct ids are known by those, because their other fields may change between two calls. */
export function itemChecker(items: unknown[]): (index: number) => string {
  const ids = items.map(idOf);
  const hasIds = ids.length > 1 && !ids.includes(undefined) && new Set(ids).size === ids.length;
  return (index) => checkOf((hasIds && ids[index]) || plainJson(items[index]));
}

export const isSameItem = (item: unknown, check: string) =>
  item !== undefined && [idOf(item), plainJson(item)].some((text) => text !== undefined && checkOf(text) === check);

export type SourceChecker = ReturnType<typeof sourceChecker>;

/** A source's items are checked without their masked fields, so that a caller cannot learn when one has changed. */
export function sourceChecker({ masks }: Action) {
  const hide = masks ? masker(maskedFields(masks)) : (item: unknown) => item;
  return {
    ofLast: (items: unknown[]) => itemChecker(items.map(hide))(items.length - 1),
    /** Throws unless the last item that `start` drops is the one that was there before. */
    verify(item: unknown, { check }: Start): void {
      if (check !== undefined && !isSameItem(hide(item), check)) throw movedError();
    },
  };
}
