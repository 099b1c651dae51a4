// The forms in which a client gets a page: as JSON, as text or as CSV.

import { CURSOR_MEMBERS, declaredMembers } from "../../manifest/cursor.js";
import type { Entry } from "../../manifest/types.js";
import { type Dict, objectOf, valueAt } from "../../util/json.js";
import { Media } from "../../util/media.js";
import type { Redactor } from "../redact.js";
import { encode } from "../results/encode.js";
import { conceal } from "../value/conceal.js";
import { isRecord, itemsIn } from "../value/facts.js";
import { data, dataOf, parsed, type Result, shownOf, type Value } from "../value/value.js";

export interface Form {
  /** What is given in parts. Its secrets are out already, since a cut could split one. */
  body: unknown;
  /** Whether the cursor goes in the JSON, and not in a notice. */
  isInJson: boolean;
  /** Set if the value cannot go as it came, even if all of the body fits. */
  isChanged?: boolean;
  /** The text that a client gets for a page of the body. */
  textOf(page: unknown): string;
  toValue(page: unknown, isFirst: boolean): Value;
}

/** The members of an object that a cursor's would overwrite, or that an `output` with a cursor's would not allow. */
function clashesIn(body: unknown, entry: Entry): string[] {
  const declared = declaredMembers(entry);
  return Object.entries(CURSOR_MEMBERS).flatMap(([name, { type }]) => {
    if (!isRecord(body) || !Object.hasOwn(body, name) || name in declared) return [];
    return name === "nextCursor" || typeof shownOf(body[name]) !== type ? name : [];
  });
}

const textIn = (block: unknown) => shownOf(valueAt(block, ["text"]) ?? valueAt(block, ["resource", "text"]));

interface Terms {
  entry: Entry;
  redactor: Redactor;
  /** The characters that a result may have. */
  room: number;
  csvOf?(value: Value): string;
}

/** `isWanted` says whether a result's structured content is the part to cut, and not its text. */
export function formOf(
  value: Value,
  { entry, redactor, room, csvOf }: Terms,
  isWanted: (structured: unknown) => boolean,
): Form | undefined {
  const { output, wrapsOutput } = entry;

  function json(given: unknown, toValue: Form["toValue"] = data): Form {
    const body = conceal(given, redactor);
    const clashes = wrapsOutput ? [] : clashesIn(body, entry);
    const textOf = (page: unknown) => (wrapsOutput ? `{"result":${encode(page, redactor)}}` : encode(page, redactor));
    if (!output || !isRecord(body) || clashes.length === 0)
      return { body, isInJson: Boolean(output) || (isRecord(body) && clashes.length === 0), textOf, toValue };
    // The advertised output gives these names to the cursor.
    const kept = objectOf(Object.entries(body).filter(([key]) => !clashes.includes(key)));
    return { body: kept, isInJson: true, isChanged: true, textOf, toValue };
  }

  const text = (body: string, toValue: Form["toValue"] = data): Form => ({
    body: redactor.text(body),
    isInJson: false,
    textOf: String,
    toValue,
  });

  function blocks({ body }: Result): Form {
    const { structuredContent } = body;
    if (
      isRecord(structuredContent) &&
      (isWanted(structuredContent) || (output && clashesIn(structuredContent, entry).length > 0))
    )
      return json(structuredContent, (page) => ({
        kind: "result",
        body: { ...body, content: [], structuredContent: page },
      }));
    const content = itemsIn(body.content) ?? [];
    const texts = content.map(textIn).filter((each) => typeof each === "string");
    const others = content.filter((block) => typeof textIn(block) !== "string") as Dict[];
    return text(texts.join("\n"), (page, isFirst) => ({
      kind: "result",
      body: { ...body, content: [{ type: "text", text: page }, ...(isFirst ? others : [])] },
    }));
  }

  if (value.kind === "result" && value.body.isError) return undefined;
  if (csvOf) {
    const body = conceal(parsed(dataOf(value)), redactor);
    return { body, isInJson: false, textOf: (page) => csvOf(data(page)), toValue: data };
  }
  if (value.kind === "result") return blocks(value);
  if (value.kind === "media" && value.body instanceof Uint8Array) {
    const { body } = value.mimeType || output ? value : Media.of(value.body);
    return typeof body === "string" ? text(body) : undefined;
  }
  const [body, shown] = [dataOf(value), shownOf(value.body)];
  if (output || typeof shown !== "string") return json(body);
  // Text that is labelled as JSON is cut as data, so that each page is JSON too.
  const isData = shown.length > room && (isRecord(body) || itemsIn(body));
  return isData ? { ...json(body), isChanged: true } : text(shown);
}
