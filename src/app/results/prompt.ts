import { ToolError } from "../../api/errors.js";
import { type Dict, isObject } from "../../util/json.js";
import { refuseUnflagged } from "../value/facts.js";
import { assertBlock } from "./blocks.js";
import { encode, plainOf, shownBody } from "./encode.js";
import type { MakePresenter } from "./presenter.js";

export const promptPresenter: MakePresenter =
  ({ name, listing }, _limits, redactor) =>
  (value) => {
    refuseUnflagged(value.body);
    if (value.kind !== "result") {
      const body = shownBody(value, redactor);
      if (body === undefined || body instanceof Uint8Array) throw new ToolError(`The prompt "${name}" gave no text.`);
      const text = typeof body === "string" ? redactor.text(body) : encode(body, redactor);
      return { description: listing.description, messages: [{ role: "user", content: { type: "text", text } }] };
    }
    const { description = listing.description, messages, _meta } = value.body;
    const result = plainOf({ description, messages, _meta }, redactor) as Dict & { messages: unknown[] };
    for (const message of result.messages) {
      if (!isObject(message) || (message.role !== "user" && message.role !== "assistant")) {
        throw new ToolError(`Each message of the prompt "${name}" needs the role "user" or "assistant".`);
      }
      assertBlock(message.content);
    }
    return redactor.data(result) as Dict;
  };
