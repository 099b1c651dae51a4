import { Fault } from "../../app/fault.js";
import { callersNameOf, isCallers, type Reference, type Template } from "../../manifest/template.js";
import { clip } from "../../util/text.js";
import { say } from "../../util/words.js";

/**
 * Refuses a caller's value that would lead out of the folder which the author wrote before it. Its neighbours are read
 * with it, since a `..` can be made of several parts.
 */
export function assertInFolder(template: Template, textOf: (reference: Reference) => string): void {
  const texts = template.map((part) => (typeof part === "string" ? part : textOf(part)));
  const whole = texts.join("");
  let [start, hasFolder] = [0, false];
  for (const [index, part] of template.entries()) {
    const text = texts[index] ?? "";
    if (!isCallers(part)) hasFolder ||= /[/\\]/.test(text);
    else if (hasFolder && touchesParent(whole, start, start + text.length)) {
      throw new Fault(
        say`${callersNameOf(part)}: got "${clip(text, 60)}"; it cannot make a ".." step, because that leads out of its folder. Send a path inside the folder.`,
      );
    }
    start += text.length;
  }
}

/** Whether a `..` step, with the slashes around it, overlaps this range. */
function touchesParent(whole: string, start: number, end: number): boolean {
  const search = /(?<=[/\\])\.\.(?=[/\\]|$)/g;
  search.lastIndex = Math.max(0, start - 2);
  return (search.exec(whole)?.index ?? Number.POSITIVE_INFINITY) <= end;
}
