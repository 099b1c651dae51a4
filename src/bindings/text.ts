import { type Binding, scopeOf } from "../app/binding.js";
import { data } from "../app/value/value.js";
import { listOf, oneOf, record, text as textShape } from "../manifest/shape.js";
import { fillText, parseTemplate } from "../manifest/template.js";

const MAY_BE_JSON = /^\s*([[{]|\$\{)/;

export const text: Binding<string> = {
  key: "text",
  shape: textShape("Text to return, with ${input.name} and ${env.NAME} filled in."),

  check: (spec, checker) => void checker.template(spec, [], "never"),

  traits: (spec) => ({ readOnly: true, verbatim: "text", gives: MAY_BE_JSON.test(spec) ? undefined : "text" }),
  typeOf: async () => ({ schema: { type: "string" }, root: {} }),

  bind(spec) {
    const template = parseTemplate(spec);
    return (...args) => data(fillText(template, scopeOf(...args)));
  },
};

export const messages: Binding<{ role: string; text: string }[]> = {
  key: "messages",
  kinds: ["prompt"],
  shape: {
    ...listOf(
      record(
        {
          role: oneOf(["user", "assistant"], "Who says it: the person or the model."),
          text: textShape("What is said, with references such as ${input.name} filled in."),
        },
        undefined,
        ["role", "text"],
      ),
    ),
    description: "A conversation to return, with references filled in.",
    minItems: 1,
  },

  traits: () => ({ verbatim: "text", gives: "text" }),

  check(spec, checker) {
    for (const [index, message] of spec.entries()) checker.template(message.text, [index, "text"], "never");
  },

  bind(spec) {
    const templates = spec.map((message) => ({ role: message.role, template: parseTemplate(message.text) }));
    return (...args) => {
      const messages = templates.map(({ role, template }) => ({
        role,
        content: { type: "text", text: fillText(template, scopeOf(...args)) },
      }));
      return { kind: "result", body: { messages } };
    };
  },
};
