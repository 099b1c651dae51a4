// Handles results that exceed `limits.result`. Such a result is marked as truncated or refused, never cut silently.

import { type Dict, isObject } from "../../util/json.js";
import { cut } from "../../util/text.js";
import { TooLongError } from "./size.js";

export function tooLong(length: number, limit: number): TooLongError {
  const message = `The result has ${length} characters, over the limit of ${limit} (limits.result). Ask for less, with a narrower request.`;
  return new TooLongError(message, length, limit);
}

/** Truncates text and appends a notice. The notice counts against the limit, unless it would take half of it. */
export function shortenText(text: string, limit: number, setting = limit): string {
  if (text.length <= limit) return text;
  const notice = (missing: number) =>
    `\n[Truncated: ${missing} of ${text.length} characters are missing; limits.result is ${setting}. Narrow the request for the rest.]`;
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

/**
 * Drops items from the end of the longest arrays in `value`, in place. Returns its JSON, or undefined if it cannot fit.
 */
export function shortenValue(value: Dict, limit: number): string | undefined {
  value.truncated = true;
  const arrays: { items: unknown[]; sizes: number[]; size: number }[] = [];
  (function collect(node: unknown): void {
    if (Array.isArray(node)) {
      const sizes = node.map((item) => JSON.stringify(item).length + 1);
      arrays.push({ items: node, sizes, size: sizes.reduce((sum, size) => sum + size, 0) });
    } else if (isObject(node)) for (const member of Object.values(node)) collect(member);
  })(value);

  let excess = JSON.stringify(value).length - limit;
  for (const { items, sizes } of arrays.sort((a, b) => b.size - a.size)) {
    while (excess > 0 && items.length > 0) {
      items.pop();
      excess -= (sizes.pop() ?? 0) - (items.length === 0 ? 1 : 0);
    }
  }
  return excess > 0 ? undefined : JSON.stringify(value);
}
