import { ToolError } from "../../api/errors.js";
import { type Dict, isObject, mapValues, pick } from "../../util/json.js";
import { asText } from "../../util/text.js";
import { isRecord, itemsIn, List } from "../value/facts.js";
import { shownOf, type Value } from "../value/value.js";
import { plainOf } from "./encode.js";
import type { MakePresenter } from "./presenter.js";
import { withinSize } from "./size.js";

/** The protocol's limit. */
const MAX_COMPLETIONS = 100;

/** Reads a binding's value as a list. It may be an array, lines of text or a query's rows. */
function listOf(value: Value, what: string): List {
  const body = shownOf(value.body) ?? [];
  const list = typeof body === "string" ? body.split(/\r?\n/).filter(Boolean) : isRecord(body) ? body.rows : body;
  const items = itemsIn(list);
  if (!items) throw new ToolError(`${what} must be a list.`);
  return list instanceof List ? list : new List(items, {});
}

/** With `isCut`, there are more values than these, and nobody knows how many. */
export function completionOf(values: string[], isCut = false): Dict {
  return {
    completion: {
      values: values.slice(0, MAX_COMPLETIONS),
      ...(!isCut && { total: values.length }),
      hasMore: isCut || values.length > MAX_COMPLETIONS,
    },
  };
}

/** Presents completions. If an item is a row, its first column is the value. */
export const completionPresenter: MakePresenter =
  ({ name }, _limits, redactor) =>
  (value) => {
    const { items, reading } = listOf(value, `The completions of "${name}"`);
    const firsts = items.map((item) => (isRecord(item) ? Object.values(item)[0] : item));
    return completionOf((plainOf(firsts, redactor) as unknown[]).map(asText), reading.cut !== undefined);
  };

export const resourceListPresenter: MakePresenter =
  ({ name, listing }, limits, redactor) =>
  (value) => {
    const list = listOf(value, `The resources of "${name}"`);
    // The protocol has no flag for a list of resources that is incomplete.
    if (list.isCut) throw list.refusal();
    const resources = (plainOf(list, redactor) as unknown[]).map((item) => {
      const given = isObject(item) ? item : { uri: item };
      if (typeof given.uri !== "string") throw new ToolError(`Each resource that "${name}" lists needs a "uri".`);
      const texts = mapValues(pick(given, ["uri", "name", "title", "description", "mimeType"]), (field) =>
        field == null ? undefined : asText(field),
      );
      const rest = pick(given, ["size", "annotations", "icons", "_meta"]);
      return withinSize({ name: given.uri, ...pick(listing, ["mimeType"]), ...texts, ...rest }, limits.response);
    });
    return { resources };
  };
