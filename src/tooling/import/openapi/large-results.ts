// Gives a GET `cursor`, and `fields` if it gives a list, so that no reply is too long to read.

import { dictOf, isJson, type Notes } from "../../../bindings/http/openapi/document.js";
import { successesOf } from "../../../bindings/http/openapi/operations.js";
import { Types } from "../../../bindings/http/openapi/types.js";
import { fromSchema } from "../../../manifest/infer/from-schema.js";
import { union } from "../../../manifest/infer/type.js";
import { type Dict, own } from "../../../util/json.js";
import { listIn } from "../lists.js";
import type { Operation } from "./operations.js";
import type { Tool } from "./tool.js";

export function largeResultKeys(document: Dict, notes: Notes) {
  const types = new Types(document);

  function replyOf({ spec }: Operation) {
    const bodies = successesOf(document, spec).flatMap(([, response]) => {
      const content = dictOf(response.content);
      const offered = ["application/json", ...Object.keys(content).filter(isJson), "*/*"].find((type) =>
        own(content, type),
      );
      return offered ? [types.reply.convert(dictOf(content[offered]).schema)] : [];
    });
    return union(...bodies.map((schema) => fromSchema({ schema, root: types.reply.root })));
  }

  return (name: string, operation: Operation, { input }: Tool): Dict => {
    if (operation.method !== "get") return {};
    const isFree = (key: string) => own(input?.properties, key) === undefined;
    const found = listIn(replyOf(operation));
    if (found && !isFree("cursor"))
      notes.skipped(
        `${name}, \`cursor: true\`: the API has a parameter of that name, so a long page cannot be read in parts`,
      );
    // `serve` never reads the document, so the manifest has to name the keys.
    const fields = found && isFree("fields") ? (found.list || found.choices ? found : true) : undefined;
    return { cursor: isFree("cursor") || undefined, fields };
  };
}
