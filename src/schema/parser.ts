import { type Dict, isObject, omit } from "../util/json.js";
import { exactJson } from "../util/numbers.js";
import { defaultsFiller, defaultsMayClash } from "./defaults.js";
import { explain, explainLongNumbers, explainMisspellings, type Problems } from "./explain.js";
import { propertiesOf, requiredOf } from "./inspect.js";
import { misspellingFinder } from "./misspellings.js";
import { withWatchdog } from "./pattern.js";
import { repair } from "./repair.js";
import { Validator } from "./validator.js";
import type { SchemaObject } from "./walk.js";

export type Parsed = { value: Dict; problems?: undefined } | Problems;

/** Bookkeeping that clients put among the arguments. The first of a group shows that the client is adding them. */
const CLIENT_KEYS = [
  ["toolCallId", "sessionId", "action", "chatInput"],
  ["tool_call_id"],
  ["random_string"],
  ["_meta"],
];

/** Gemini CLI adds this to every tool's schema, to order its own calls. No tool wants it, even one with an open input. */
const GEMINI_KEY = "wait_for_previous";

function withoutGeminiKey(schema: SchemaObject, sent: unknown): unknown {
  if (!isObject(sent) || !(GEMINI_KEY in sent)) return sent;
  const isDeclared = GEMINI_KEY in propertiesOf(schema) || requiredOf(schema, schema).includes(GEMINI_KEY);
  return isDeclared ? sent : omit(sent, [GEMINI_KEY]);
}

function withoutClientKeys(schema: SchemaObject, sent: unknown): unknown {
  if (!isObject(sent)) return sent;
  const declared = propertiesOf(schema);
  const added = CLIENT_KEYS.filter(([marker = ""]) => marker in sent && !(marker in declared)).flat();
  const undeclared = added.filter((key) => !(key in declared));
  return omit(sent, undeclared);
}

/** Runs `check` under the time limit for patterns. */
function guarded<T>(validator: Validator, check: (value: unknown) => T, refuse: (problems: string[]) => T) {
  // Compiled here, so that compiling does not count against the time that patterns have.
  validator.compile(validator.root);
  return (value: unknown): T => withWatchdog(check, value, refuse);
}

/** Validates arguments, repairs them if that fails, refuses misspelled keys, and fills in the defaults. */
export function inputParser(schema: SchemaObject): (sent: unknown) => Parsed {
  const validator = new Validator(schema);
  const fillDefaults = defaultsFiller(validator);
  const mayClash = defaultsMayClash(schema);
  const findMisspellings = misspellingFinder(schema);
  const parse = (sent: unknown): Parsed => {
    let value = withoutGeminiKey(schema, sent);
    if (!validator.accepts(schema, value)) {
      value = repair(validator, withoutClientKeys(schema, value));
      if (!validator.accepts(schema, value)) return explain(validator, value);
    }
    if (findMisspellings(value).length > 0) {
      // A key that the client added is no mistake, however like an argument it looks.
      const found = findMisspellings(withoutClientKeys(schema, value));
      if (found.length > 0) return explainMisspellings(found);
    }
    const filled = fillDefaults(value);
    if (filled === value || !mayClash || validator.accepts(schema, filled)) return { value: filled as Dict };
    const { problems, paths } = explain(validator, filled);
    return { problems: problems.map((problem) => `${problem} That is with the defaults filled in.`), paths };
  };
  const parseExact = (sent: unknown): Parsed => {
    const long = explainLongNumbers(sent);
    if (!long) return parse(sent);
    // The schema's own refusal says more, such as that it takes the digits as a string.
    const rounded = parse(JSON.parse(exactJson(sent)));
    return rounded.problems ? rounded : long;
  };
  return guarded(validator, parseExact, (problems) => ({ problems, paths: [] }));
}

/** Gives what is wrong with a value, which is never changed. */
export function valueChecker(schema: SchemaObject): (value: unknown) => string[] {
  const validator = new Validator(schema);
  const check = (value: unknown) => (validator.accepts(schema, value) ? [] : explain(validator, value).problems);
  return guarded(validator, check, (problems) => problems);
}
