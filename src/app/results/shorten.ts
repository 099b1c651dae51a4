// Handles results that exceed `limits.result`. Such a result is marked as truncated or refused, never cut silently.

import { type Dict, isObject } from "../../util/json.js";
import { cut } from "../../util/text.js";
import { forAuthor, say, setBy } from "../../util/words.js";
import { TooLongError } from "./size.js";

const CURSOR_HINT = forAuthor(" With `cursor: true`, a read-only tool gives a long result in pages.");

export function tooLong(length: number, limit: number): TooLongError {
  const words = say`The result has ${length} characters, over the limit of ${limit}${setBy("limits.result")}. Ask for less, with a narrower request.${CURSOR_HINT}`;
  return new TooLongError(words, length, limit);
}

/** Truncates text and appends a notice. The notice counts against the limit, unless it would take half of it. */
export function shortenText(text: string, limit: number, setting = limit): string {
  if (text.length <= limit) return text;
  const notice = (missing: number) =>
    `\n[Truncated: ${missing} of ${text.length} characters are missing, since a result can have ${setting}. Ask for less, if the arguments allow.]`;
  const room = limit - notice(text.length).length;
  const kept = cut(text, room > limit / 2 ? room : limit);
  return kept + notice(text.length - kept.length);
}

export function shortenBlocks(blocks: Dict[], limit: number, noteCut?: () => void): Dict[] {
  let room = limit;
  const take = (text: string) => {
    if (text.length > room) noteCut?.();
    const kept = shortenText(text, room, limit);
    room = Math.max(0, room - text.length);
    return kept;
  };
  return blocks.map((block) => {
    if (typeof block.text === "string") return { ...block, text: take(block.text) };
    const { resource } = block;
    if (!isObject(resource) || typeof resource.text !== "string") return block;
    return { ...block, resource: { ...resource, text: take(resource.text) } };
  });
}
