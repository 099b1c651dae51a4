import type { Ability, FormSchema, SampleRequest } from "../../api/questions.js";
import { inputParser } from "../../schema/parser.js";
import type { SchemaObject } from "../../schema/walk.js";
import { type Dict, isObject, pick, toList, valueAt } from "../../util/json.js";
import type { Question } from "../outcome.js";

/** A question, what the client needs for it, and how its answer is read. */
export interface Asking extends Question {
  needs: Ability;
  /** What an answer depends on beside the question. It is not sent. */
  about?: string;
  /** The handler's value, or what is wrong with the answer. */
  read(answer: Dict): { value: unknown } | { problem: string };
}

export const CAPABILITY_OF: Record<Ability, Dict> = {
  elicit: { elicitation: { form: {} } },
  elicitUrl: { elicitation: { url: {} } },
  sample: { sampling: {} },
  sampleWithTools: { sampling: { tools: {} } },
  roots: { roots: {} },
};

/** What a client that lacks each ability cannot do, in a caller's words. */
export const NEED_OF: Record<Ability, string> = {
  elicit: "ask the person a question",
  elicitUrl: "send the person to a web page",
  sample: "ask the client's model",
  sampleWithTools: "let the client's model use tools",
  roots: "know which folders are open in the client",
};

export function isAble(capabilities: Dict | undefined, ability: Ability): boolean {
  const has = (...path: string[]) => isObject(valueAt(capabilities, path));
  // A client that names no mode has forms.
  if (ability === "elicit") return has("elicitation", "form") || (has("elicitation") && !has("elicitation", "url"));
  if (ability === "elicitUrl") return has("elicitation", "url");
  if (ability === "sampleWithTools") return has("sampling", "tools");
  return has(ability === "sample" ? "sampling" : ability);
}

export function mayBeAsked(capabilities: Dict = {}): boolean {
  return "elicitation" in capabilities || "sampling" in capabilities || "roots" in capabilities;
}

const FIELD_TYPES = ["string", "number", "integer", "boolean", "array"];

export function elicitation({ message, schema, url }: { message: string; schema?: FormSchema; url?: string }): Asking {
  if (typeof message !== "string" || (url === undefined) === !isObject(schema?.properties)) {
    throw new TypeError("elicit takes a key, then { message, schema } or { message, url }.");
  }
  const nested = Object.entries(schema?.properties ?? {}).find(([, field]) => !FIELD_TYPES.includes(field.type));
  if (nested) throw new TypeError(`The form field "${nested[0]}" needs one of these types: ${FIELD_TYPES.join(", ")}.`);
  const requestedSchema = { type: "object", ...schema };
  return {
    method: "elicitation/create",
    params: schema ? { message, requestedSchema } : { mode: "url", message, url },
    needs: schema ? "elicit" : "elicitUrl",
    read({ action, content }) {
      if (action !== "accept" && action !== "decline" && action !== "cancel")
        return { problem: '"action" must be accept, decline or cancel' };
      if (action !== "accept" || !schema) return { value: { action } };
      const parsed = inputParser(requestedSchema as SchemaObject)(content ?? {});
      if (parsed.problems) return { problem: parsed.problems.join(" ") };
      return { value: { action, content: pick(parsed.value, Object.keys(schema.properties)) } };
    },
  };
}

export function sampling({ messages, maxTokens = 1000, ...rest }: SampleRequest): Asking {
  if (typeof messages !== "string" && !Array.isArray(messages))
    throw new TypeError("sample takes a key, then { messages }.");
  const list = typeof messages === "string" ? [{ role: "user", content: { type: "text", text: messages } }] : messages;
  return {
    method: "sampling/createMessage",
    params: { ...rest, messages: list, maxTokens },
    needs: rest.tools || rest.toolChoice ? "sampleWithTools" : "sample",
    read(answer) {
      const blocks = toList(answer.content);
      if (blocks.length === 0 || !blocks.every(isObject) || typeof answer.model !== "string") {
        return { problem: 'it needs "content" and "model"' };
      }
      const text = blocks.map((block) => (typeof block.text === "string" ? block.text : "")).join("");
      return { value: { ...pick(answer, ["role", "content", "model", "stopReason"]), text } };
    },
  };
}

export const ROOTS: Asking = {
  method: "roots/list",
  params: {},
  needs: "roots",
  read: ({ roots }) =>
    Array.isArray(roots) && roots.every((root) => typeof valueAt(root, ["uri"]) === "string")
      ? { value: roots }
      : { problem: '"roots" must be a list of { uri }' },
};
