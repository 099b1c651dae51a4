import { ALL_FIELDS, type Fields } from "../../manifest/fields-setting.js";
import type { Problems } from "../../schema/explain.js";
import { lazy } from "../../util/memoize.js";
import { clip, listSome, nearest } from "../../util/text.js";
import type { Redactor } from "../redact.js";
import { plainOf } from "../results/encode.js";
import { outputChecker } from "../results/tool.js";
import type { MakeStage } from "../stage.js";
import { dataOf } from "../value/value.js";
import { invalidInput } from "./validate.js";

const [MOST_PROBLEMS, MOST_CHOICES, NAME_LENGTH] = [10, 200, 100];

const loadLibrary = lazy(() => import("../value/fields.js"));

function problemsOf(
  names: string[],
  isUnknown: (name: string) => boolean,
  keys: string[],
  redactor: Redactor,
): Problems {
  const shown = (name: string) => clip(redactor.text(name), NAME_LENGTH);
  const unknown = [...names.entries()].filter(([, name]) => isUnknown(name)).slice(0, MOST_PROBLEMS);
  const lines = unknown.map(([index, name]) => {
    const near = nearest(name, keys);
    return `fields[${index}]: no item has ${JSON.stringify(shown(name))}.${near ? ` Did you mean "${shown(near)}"?` : ""}`;
  });
  const choices =
    keys.length > 0
      ? `The items have: ${listSome(keys.map(shown), MOST_CHOICES)}.`
      : "This result has no keys to choose from, so leave `fields` out.";
  return { problems: [...lines, choices], paths: unknown.map(([index]) => ["fields", index]) };
}

/** Another tool gets the whole value, as its types say, so only a client's call is narrowed. */
export const fields: MakeStage = ({ entry, policy, isNested }, { redactor }) => {
  if (!policy.added?.fields || isNested) return undefined;
  const { path, choices, default: usual = [] } = policy.added.fields.setting as Fields;
  const check = entry.output && outputChecker(entry.name, entry.output);

  return async (call, next) => {
    // Some models fill in every argument, with an empty list if they have nothing to say.
    const sent = (call.added?.fields ?? []) as string[];
    const names = sent.length > 0 ? sent : usual;
    call.isNarrowed = names.length > 0 && !names.includes(ALL_FIELDS);
    const outcome = await next(call);
    if (!("value" in outcome)) return outcome;
    const { value } = outcome;
    if (value.kind === "result" && (value.body.isError || (check && !value.body.structuredContent))) return outcome;
    // The presenter checks only the looser output that clients are told of.
    check?.(plainOf(dataOf(value), redactor));
    if (!call.isNarrowed) return outcome;

    const items = (await loadLibrary()).itemsOf(value, path, redactor);
    const keys = choices ? undefined : items.keys();
    const isUnknown = (name: string) => keys?.includes(name) === false && !usual.includes(name);
    // Later pages may lack a key that the first one had, and must still come.
    if (keys && names.some(isUnknown) && !call.added?.cursor)
      return invalidInput("tool", entry.name, problemsOf(names, isUnknown, keys, redactor));
    // An inherited default may be meant for other tools.
    if (keys && names.every((name) => usual.includes(name)) && !usual.some((name) => keys.includes(name)))
      return outcome;
    return { ...outcome, value: items.keeping(names), whole: value };
  };
};
