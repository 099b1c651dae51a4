import { isObject, type Path, toList } from "../util/json.js";
import { suggest } from "../util/text.js";
import { createChecker } from "./checker.js";
import type { CompileContext } from "./compiled-file.js";
import { describeSource } from "./syntax.js";
import type { ManifestTest, Reply } from "./tests.js";
import type { Action } from "./types.js";

export type WrittenTest = Omit<ManifestTest, "place">;

const REPLY_KEYS = ["status", "headers", "body", "base64", "stdout", "stderr", "exitCode"];

/** A handler, a step or another tool may send a request too. */
const mayTakeReply = ({ traits, steps, callee }: Action) => traits.takesReply || traits.runsCode || steps || callee;

/** Reports the parts of a test that would be ignored, since those could never fail. */
export function checkTest(ctx: CompileContext, path: Path, test: WrittenTest, action: Action): ManifestTest {
  const refuse = (at: Path, message: string, hint: string) =>
    ctx.report([...path, ...at], { code: "bad-test", message, hint, atKey: true });

  function checkKeys(at: Path, given: Reply | Reply[] | undefined, allowed: string[], what: string): void {
    for (const [index, reply] of toList<Reply>(given).entries()) {
      const place = Array.isArray(given) ? [...at, index] : at;
      for (const key of Object.keys(reply ?? {}).filter((name) => !name.startsWith("x-"))) {
        if (!allowed.includes(key))
          refuse([...place, key], `"${key}" does not apply to ${what}`, `Use ${allowed.join(", ")}.`);
        else if (key !== "error" && reply.error !== undefined)
          refuse([...place, key], `a reply with an error has no "${key}"`, "Keep one.");
      }
    }
  }

  if (("expect" in test || "equals" in test) && "error" in test)
    refuse(["error"], "a test expects a value or an error", "Keep one.");
  // Too little is known of a binding that the format refused.
  if (test.reply && !mayTakeReply(action) && !ctx.isMalformed([...path.slice(0, 2), action.binding]))
    refuse(["reply"], "`reply` stands in only for an API or a program", "For a source, use `replies`.");
  checkKeys(["reply"], test.reply, REPLY_KEYS, "an API or a program");
  for (const [name, given] of Object.entries(test.replies ?? {})) {
    const source = ctx.lookUp("sources", name);
    // A name with a colon is that of an included source, and is checked once the projects are joined.
    if (!source && !name.includes(":"))
      refuse(["replies", name], `there is no source "${name}"`, suggest(name, ctx.names("sources")));
    const { kind, traits } = describeSource(ctx, isObject(source) ? source : {});
    if (traits.replyKeys) checkKeys(["replies", name], given, traits.replyKeys, `the ${kind} source "${name}"`);
    if (Array.isArray(given) && given.length === 0)
      refuse(["replies", name], `"${name}" has no reply`, "Give at least one. `{}` is an empty answer.");
  }
  for (const name of Object.keys(test.env ?? {}).filter((key) => ctx.lookUp("env", key) === undefined))
    refuse(
      ["env", name],
      `the variable ${name} is not declared`,
      suggest(name, ctx.names("env"), "Declare it under `env:`."),
    );
  createChecker(ctx, [...path, "headers"]).data(test.headers, [], "anywhere");
  return { ...test, place: ctx.locate(path, true) };
}
