import { summaryOf } from "../../app/fault.js";
import type { Redactor } from "../../app/redact.js";
import { plainOf } from "../../app/results/encode.js";
import { masker } from "../../app/value/mask.js";
import type { RealRequest, Recorder, Reply, Sent, TakeAnswer } from "../../manifest/tests.js";
import { messageOf } from "../../util/errors.js";
import { type Dict, isObject, mapValues } from "../../util/json.js";
import { clip, cut } from "../../util/text.js";
import { read } from "../../util/words.js";
import { cleaned, type Recording, recordingOf } from "../test/record.js";
import { Replies } from "../test/replies.js";
import type { Exchange, Note } from "./wire.js";

const SHOWN_REQUESTS = 100;
const SHOWN_CHARACTERS = 20_000;

const isBlank = (part: unknown) =>
  part === "" || ((isObject(part) || Array.isArray(part)) && Object.keys(part).length === 0);

function shown(data: unknown): string {
  const text = JSON.stringify(data, null, 2);
  const left = text.length - SHOWN_CHARACTERS;
  return left > 0 ? `${cut(text, SHOWN_CHARACTERS)}\n[${left} more characters are not shown]` : text;
}

/** Tells of each request of one call, through all its rounds, and records the answers as `test --record` does. */
export class Trace implements Recorder {
  /** The masked fields of every entry that an answer has passed through. */
  readonly masked = new Set<string>();
  readonly #replies = new Replies(true);
  #tell: (note: Note) => void = () => {};
  #count = 0;

  constructor(private readonly redactor: Redactor) {
    this.#replies.load({}, "live");
  }

  startRound(tell: (note: Note) => void): void {
    this.#tell = tell;
    this.#replies.startRound();
  }

  /** Throws if an answer has no canned form. */
  recording(): Recording | undefined {
    return recordingOf(this.#replies.exchanges, this.redactor);
  }

  answer(sent: Sent): Reply | undefined {
    return this.#replies.answer(sent);
  }

  allow(sent: Sent, request: RealRequest): TakeAnswer | undefined {
    const record = this.#replies.allow(sent, request);
    for (const field of request.masked) this.masked.add(field);
    const index = this.#count++;
    if (index >= SHOWN_REQUESTS) {
      this.#tell({ type: "more", count: this.#count - SHOWN_REQUESTS });
      return record;
    }
    const { what, hidden } = request;
    const hide = masker(hidden);
    const parts = mapValues(sent, (part, key) => (key === "source" || isBlank(part) ? undefined : hide(part)));
    const plain = plainOf(parts, this.redactor) as Dict;
    const gist = clip(String(plain.path ?? plain.sql ?? "").replace(/\s+/g, " "), 200);
    const exchange: Exchange = { type: "exchange", index, what: this.redactor.text(what), gist, sent: shown(plain) };
    this.#tell(exchange);
    const began = performance.now();
    return (answer, error) => {
      const milliseconds = performance.now() - began;
      record?.(answer, error);
      const failed = error !== undefined || (answer?.status ?? 0) >= 400 || Boolean(answer?.error ?? answer?.exitCode);
      this.#tell({ ...exchange, end: { milliseconds, failed, got: this.#got(answer, error, hidden) } });
    };
  }

  #got(answer: Reply | undefined, error: unknown, hidden: Set<string>): string {
    if (answer) return shown(cleaned(answer, hidden, this.redactor));
    if (error === undefined) return "This kind of answer cannot be shown.";
    // A mask can find no field in an error's words, which may quote the data.
    const text = hidden.size > 0 ? read(summaryOf(error) ?? "It failed", "author") : messageOf(error);
    return clip(this.redactor.text(text), SHOWN_CHARACTERS);
  }
}
