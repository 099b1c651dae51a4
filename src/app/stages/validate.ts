import { inputForClients } from "../../manifest/added-arguments.js";
import type { Entry, Kind } from "../../manifest/types.js";
import type { Problems } from "../../schema/explain.js";
import { inputParser, type Parsed } from "../../schema/parser.js";
import { type Dict, omit, pick } from "../../util/json.js";
import { forAuthor, say } from "../../util/words.js";
import type { Failure } from "../outcome.js";
import { failed } from "../outcome.js";
import type { MakeStage } from "../stage.js";

export function invalidInput(kind: Kind, name: string, { problems, paths }: Problems, internal = false): Failure {
  const subject = `${kind} "${name}"`;
  const shown = internal ? forAuthor(subject, "a part of this call") : subject;
  return {
    ...failed("invalid-input", say`Invalid arguments for ${shown}:\n- ${problems.join("\n- ")}`),
    refused: paths,
  };
}

/** Checks the added arguments together with the tool's own, so that an error can name them, and then parts the two. */
function splittingParser(entry: Entry): (sent: unknown) => Parsed & { added?: Dict } {
  const [parseAll, parseOwn] = [inputParser(inputForClients(entry)), inputParser(entry.input)];
  const names = Object.keys(entry.added ?? {});
  return (sent) => {
    const all = parseAll(sent);
    // A rule such as `minProperties` must hold without them too.
    return all.problems ? all : { ...parseOwn(omit(all.value, names)), added: pick(all.value, names) };
  };
}

export const validate: MakeStage = ({ entry, policy, isNested }, { redactor }) => {
  if (!policy.input) return undefined;
  // Added arguments shape what a client reads, so another tool has no use for them.
  const parse: ReturnType<typeof splittingParser> =
    policy.added && !isNested ? splittingParser(entry) : inputParser(policy.input);
  return (call, next) => {
    const parsed = parse(call.sent);
    if (parsed.problems) {
      const problems = parsed.problems.map((problem) => redactor.text(problem));
      return Promise.resolve(invalidInput(entry.kind, entry.name, { ...parsed, problems }, entry.internal));
    }
    call.input = parsed.value;
    call.added = parsed.added;
    return next(call);
  };
};
