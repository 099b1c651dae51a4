import { Fault } from "../../app/fault.js";
import {
  callersNameOf,
  fillIfComplete,
  fillText,
  isCallers,
  lookUp,
  nameOf,
  parseTemplate,
  type Scope,
} from "../../manifest/template.js";
import { UpstreamError } from "../../util/errors.js";
import { type Dict, mapValues, membersOf } from "../../util/json.js";
import { forAuthor, say, serverFault } from "../../util/words.js";
import type { Dialect } from "./dialect.js";
import { unsupportedKey } from "./dialects.js";
import { BADLY_SET_UP } from "./errors.js";

/** Gives a statement's settings: those of its source, with the entry's own on top. */
export type SettingsFor = (scope: Scope, own?: Dict<string>) => Dict<string>;

const isEmpty = (value: unknown) => value === "" || (typeof value === "object" && membersOf(value).length === 0);

/** An empty setting would not limit a query to its caller, or would limit it to nobody's rows without a word. */
function fill(text: string, name: string, scope: Scope): string {
  const template = parseTemplate(text);
  const missing = template.filter(isCallers).find((reference) => isEmpty(lookUp(reference, scope) ?? ""));
  if (!missing) return fillText(template, scope);
  const isClaim = missing.path[0] === "user";
  const lack = !isClaim ? "it is empty" : scope.user ? "this caller's token has no such claim" : "nobody has signed in";
  const needed = isClaim ? `the claim "${nameOf(missing)}"` : callersNameOf(missing);
  throw new Fault(
    say`${forAuthor(`The database setting ${name} needs ${missing.text}`, say`This call needs ${needed}`)}, and ${lack}.`,
  );
}

export function settingsFiller(dialect: Dialect, shared?: Dict<string>): SettingsFor {
  return (scope, own) => {
    if (!shared && !own) return {};
    const fault = own && unsupportedKey(dialect, { settings: own });
    if (fault) throw new UpstreamError(serverFault(BADLY_SET_UP, `${fault.message}.`));
    return mapValues({ ...shared, ...own }, (text, name) => fill(text, name, scope));
  };
}

/** Gives settings that `check --live` can try, unless there are none or the user depends on the caller. */
export type TrialSettings = (own?: Dict<string>) => Dict<string> | undefined;

/** A custom setting, whose name has a dot, cannot change the user. So any value will do for it. */
export function trialSettings(scope: Scope, shared?: Dict<string>): TrialSettings {
  return (own) => {
    const settings = mapValues({ ...shared, ...own }, (text, name) => (name.includes(".") ? "" : text));
    const dependsOnCaller = Object.values(settings).some((text) => parseTemplate(text).some(isCallers));
    return dependsOnCaller || Object.keys(settings).length === 0 ? undefined : fillIfComplete(settings, scope);
  };
}
