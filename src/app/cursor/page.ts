// Cuts one page out of a tool's value, and says how to get the next.

import { type Dict, isObject } from "../../util/json.js";
import { plural } from "../../util/text.js";
import { forAuthor, say, serverFault, setBy } from "../../util/words.js";
import { Fault } from "../fault.js";
import { type Failure, failed, type Valued } from "../outcome.js";
import type { Redactor } from "../redact.js";
import { encode } from "../results/encode.js";
import type { Operation } from "../stage.js";
import { isRecord, type Start } from "../value/facts.js";
import { data, type Value } from "../value/value.js";
import type { Position } from "./codec.js";
import { type Ending, endingsOf, endOfText, isInPlace, textCheck } from "./ending.js";
import { type Form, formOf } from "./form.js";
import { type Part, partOf, wholeOf } from "./parts.js";
import { isBeginning, movedError } from "./start.js";

const howToGoOn = (cursor: string) =>
  `For more, call this tool again with the same arguments and this as "cursor". nextCursor: ${cursor}`;

const textBlock = (text: string) => ({ type: "text", text });

export const withNotice = (notice: string) => (result: Dict) => ({
  ...result,
  content: [...(result.content as Dict[]), textBlock(notice)],
});

/** The JSON is added to as text, since parsing it would reorder keys that are numbers. */
const withMembers = (members: Dict) => (result: Dict) => {
  const [{ text }] = result.content as [{ text: string }];
  const { structuredContent } = result;
  return {
    ...result,
    content: [textBlock(`${text.slice(0, -1)},${JSON.stringify(members).slice(1)}`)],
    ...(isObject(structuredContent) && { structuredContent: { ...structuredContent, ...members } }),
  };
};

/** The largest count from 1 to `most` that `attempt` accepts. It tries small ones first, which are cheap. */
function largest<T>(most: number, attempt: (count: number) => T | undefined): T | undefined {
  let [found, low, high]: [T | undefined, number, number] = [undefined, 0, most + 1];
  while (low + 1 < high) {
    const count = Math.min(low * 2 + 1, Math.floor((low + high) / 2));
    const outcome = attempt(count);
    if (outcome === undefined) high = count;
    else [found, low] = [outcome, count];
  }
  return found;
}

const placeOf = (start?: Start) =>
  start && !isBeginning(start) ? JSON.stringify([start.steps, start.page || 0, start.link, start.drop]) : "";

/** Middleware that keeps values by their input cannot see the cursor, and would give one page for ever. */
const otherPageError = () =>
  new Fault(
    serverFault(
      "The tool gave another page than the one that was asked for.",
      "The tool gave another page than the one that was asked for. Middleware that caches by input does that: take it off this tool, or set `cursor: false`.",
    ),
  );

type Write = (position: Position) => string;

export function pager({ entry, limits }: Operation, redactor: Redactor, csvOf?: (value: Value) => string) {
  // As JSON, a character can take six bytes.
  const room = Math.min(limits.result, Math.floor(limits.response / 8));
  /** A notice or a cursor counts against the limit, but for no more than half of it. */
  const roomBeside = (note: string) => room - Math.min(note.length, Math.floor(room / 2));

  /** The page that ends there, if it fits. */
  function pageUpTo(form: Form, part: Part, from: number, { to, next }: Ending, write: Write): Valued | undefined {
    const page = part.page(from, to, next !== undefined);
    const hasFlag = !entry.wrapsOutput && isRecord(page) && Object.hasOwn(page, "truncated");
    const { length } = form.textOf(page);
    const value = form.toValue(page, from === 0);
    if (!next) return length <= room ? { value } : undefined;

    const members = { ...(!hasFlag && { truncated: true }), nextCursor: write(next) };
    const given =
      typeof part.units === "string"
        ? `characters ${from + 1} to ${to} of ${part.units.length}`
        : plural(to - from, csvOf ? "row" : "item");
    const note = form.isInJson
      ? JSON.stringify(members)
      : `[Truncated: this has ${given}. ${howToGoOn(members.nextCursor)} ]`;
    if (length > roomBeside(note)) return undefined;
    return { value, withCursor: form.isInJson ? withMembers(members) : withNotice(note) };
  }

  /** What cannot be cut to fit comes as the text of its JSON, in pieces. */
  function pieceOf(text: string, here: Position, after: Position | undefined, write: Write): Valued {
    const from = here.characters;
    if (from > 0 && (from >= text.length || textCheck(text, from) !== here.check)) throw movedError();
    const nextAt = (to: number) => (to < text.length ? { ...here, characters: to, check: textCheck(text, to) } : after);
    function noticeAt(to: number): string {
      const next = nextAt(to);
      const given = `characters ${from + 1} to ${to} of ${text.length} of JSON that is too long for one result`;
      return `[${next ? "Truncated: this" : "This"} has ${given}.${next ? ` ${howToGoOn(write(next))} ` : ""}]`;
    }
    const space = Math.min(...[text.length - 1, text.length].map((to) => roomBeside(noticeAt(to))));
    const to = endOfText(text, from, from + space);
    const content = [text.slice(from, to), noticeAt(to)].map(textBlock);
    return { value: data([]), withCursor: (result) => ({ ...result, content }) };
  }

  /** Pieces would not match an `output`, so the caller can only ask for less of it, or go past it. */
  function tooLong(what: string, length: number, after: Position | undefined, write: Write): Failure {
    const way = after
      ? `To leave it out and go on, pass this as "cursor". nextCursor: ${write(after)}`
      : "Nothing follows it.";
    const hint = forAuthor(" Without an `output`, it would come in pieces.");
    return failed(
      "failed",
      say`${what} takes ${length} characters, and a result can have ${room}${setBy("limits.result")}.${hint} Ask for less of it, if the arguments allow. ${way}`,
    );
  }

  return (outcome: Valued, position: Position | undefined, write: Write): Valued | Failure => {
    const isWanted = (structured: unknown) =>
      position
        ? partOf(structured, position.part) !== undefined
        : partOf(structured)?.reading?.span?.next !== undefined || encode(structured, redactor).length > room;
    const formFor = (value: Value) => formOf(value, { entry, redactor, room, csvOf }, isWanted);
    const form = formFor(outcome.value);
    if (!form) return outcome;
    const lone = wholeOf(form.body);
    const part =
      position?.part === lone.id ? lone : (partOf(form.body, position?.part) ?? (position ? undefined : lone));
    if (!part) throw movedError();
    if (placeOf(part.reading?.span?.from) !== placeOf(position?.start))
      throw entry.middleware ? otherPageError() : movedError();

    // Items are checked with all of their keys, so that a caller may choose others from page to page.
    const checked = (outcome.whole && partOf(formFor(outcome.whole)?.body, part.id)) || part;
    const here = position ?? { part: part.id, skip: 0, characters: 0 };
    const { skip: from, characters } = here;
    if (characters === 0 && !isInPlace(checked, here)) throw movedError();
    const endAt = endingsOf(part, checked.units, from);
    const last = endAt(part.units.length);
    if (position && last.next && write(last.next) === write(position))
      throw new Fault(
        "Nothing more could be read from this cursor within the server's limits. Try it again, or ask for less.",
      );

    if (characters === 0) {
      const all = pageUpTo(form, part, from, last, write);
      // A result that needs no cursor goes as it came.
      if (all) return position || last.next || form.isChanged ? all : outcome;
      const most = part.isDivisible ? part.units.length - from - 1 : 0;
      const some = largest(most, (count) => pageUpTo(form, part, from, endAt(from + count), write));
      if (some) return some;
    }
    // If it is not the next item that is too long but what lies around the list, that is given only once.
    const isItem =
      part.isDivisible && typeof part.units !== "string" && form.textOf(part.page(from, from, true)).length <= room / 2;
    const { to, next } = isItem ? endAt(from + 1) : last;
    const text = encode(part.page(from, to, next !== undefined), redactor);
    if (!entry.output) return pieceOf(text, here, next, write);
    return tooLong(isItem ? "The next item" : "The result", text.length, next, write);
  };
}
