import { messageOf } from "../../../../util/errors.js";
import { type Dict, isObject, mapValues } from "../../../../util/json.js";

// A form's state is the value that it sends. What is undefined in it is not sent.

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** A value that is kept as the text that was typed for it, which may be unfinished. */
export class Typed {
  constructor(
    readonly text: string,
    readonly read: (text: string) => unknown,
  ) {}

  toJSON(key: string): unknown {
    try {
      return this.read(this.text);
    } catch (error) {
      throw new Error(`${key ? `"${key}"` : "This"} is not JSON: ${messageOf(error)}`);
    }
  }
}

export const isDict = (value: unknown): value is Dict => isObject(value) && !(value instanceof Typed);

export const isNumeral = (text: string) => /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text.trim());

/** A number is sent with the digits that were typed. Other text is sent as text, for the server to judge. */
export const readNumber = (text: string) => (isNumeral(text) ? JSON.rawJSON(text.trim()) : text);

/** Like `JSON.parse`, but no number is rounded. */
export const readJson = (text: string): unknown =>
  JSON.parse(text, (_key, value: unknown, context?: { source: string }) =>
    typeof value === "number" && context && context.source !== String(value)
      ? new Typed(context.source, readNumber)
      : value,
  );

/** The rows of lists that are shown with their fields, but in which nothing has been entered. */
export const blankRows = new WeakSet<object>();

/** A list that has only blank rows is blank too. Only **Set empty** sends `[]`. */
export function isBlank(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0 && value.every(isBlank);
  return value === undefined || (isDict(value) && blankRows.has(value));
}

/** Throws if a JSON box is unfinished. */
export function writeJson(value: unknown, indent?: number): string {
  function replace(key: string, item: unknown): unknown {
    // A JSON box that holds one number reads as another `Typed`.
    if (item instanceof Typed) return item.toJSON(key);
    if (isBlank(item)) return undefined;
    // A list's blank row would otherwise be sent as null.
    return Array.isArray(item) ? item.filter((member) => !isBlank(member)) : item;
  }
  return JSON.stringify(value, replace, indent) ?? "";
}

/** A value without its blank rows, as the server would get it. Gives nothing if it is unfinished. */
export function asSent(value: unknown): unknown {
  try {
    return readJson(writeJson(value));
  } catch {
    return undefined;
  }
}

/** Whether two values send the same. One that is unfinished is like no other. */
export function sendsSame(a: unknown, b: unknown): boolean {
  try {
    return writeJson(a) === writeJson(b);
  } catch {
    return false;
  }
}

/** Sets or removes a key, and keeps the order of the others. */
export const withMember = (object: Dict, key: string, value: unknown): Dict =>
  mapValues({ ...object, [key]: value }, (item) => item);
