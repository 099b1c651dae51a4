import { useState } from "react";
import type { SchemaObject } from "../../../schema/walk.js";
import { parseJson } from "../../../util/json.js";
import { carried, initial } from "./form/fit.js";
import { readJson, writeJson } from "./form/value.js";

export interface Draft {
  /** The schema that it was typed for. */
  schema: SchemaObject;
  value: unknown;
  /** Set while the JSON is shown, and then it is what is sent. */
  text?: string;
  /** Grows when the whole value is replaced, so that the fields forget their own state. */
  generation?: number;
}

/** By entry. They are kept in memory only, because an input may hold a secret. */
const drafts = new Map<string, Draft>();

function current(draft: Draft | undefined, schema: SchemaObject): Draft {
  if (!draft) return { schema, value: initial(schema) };
  if (draft.schema === schema) return draft;
  if (JSON.stringify(draft.schema) === JSON.stringify(schema)) return { ...draft, schema };
  if (draft.text === undefined) return { schema, value: carried(draft.schema, schema, draft.value) };
  const typed = parseJson(draft.text, readJson);
  if (typed === undefined) return { ...draft, schema };
  const value = carried(draft.schema, schema, typed);
  return { schema, value, text: writeJson(value) === writeJson(typed) ? draft.text : writeJson(value, 2) };
}

/** What has been typed for an entry. It outlasts a visit to another, and follows edits of the schema. */
export function useDraft(key: string, schema: SchemaObject): [Draft, (change: Partial<Draft>) => void] {
  const [, redraw] = useState<Draft>();
  const draft = current(drafts.get(key), schema);
  drafts.set(key, draft);
  function update(change: Partial<Draft>): void {
    drafts.set(key, { ...draft, ...change });
    redraw(drafts.get(key));
  }
  return [draft, update];
}
