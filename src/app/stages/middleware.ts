import type { Middleware, MiddlewareCall } from "../../api/middleware.js";
import { mayWrite } from "../../manifest/types.js";
import { propertiesOf } from "../../schema/inspect.js";
import { inputParser } from "../../schema/parser.js";
import { messageOf, worded } from "../../util/errors.js";
import { isObject, valueAt } from "../../util/json.js";
import { memoize } from "../../util/memoize.js";
import { serverFault } from "../../util/words.js";
import { CallContext, type ProjectContext } from "../context.js";
import { whenLoaded } from "../deadline.js";
import { finishBeforePause, inFrame, journalOf, mayPause, roundOf } from "../effects/frame.js";
import type { Journal } from "../replay/journal.js";
import type { MakeStage } from "../stage.js";
import { Loan } from "../value/lend.js";
import { lendValue, returnedValue } from "../value/returned.js";
import type { Value } from "../value/value.js";

const broken = (detail: string, options?: ErrorOptions) =>
  worded(Error, serverFault("The code that the server runs around this call failed.", detail), options);

export const middleware: MakeStage = ({ entry, action, policy }, { projectOf, importHandler }) => {
  const { name, middleware: references = [] } = entry;
  if (references.length === 0) return undefined;
  const kind = action === entry.action ? entry.kind : action === entry.list ? "list" : "complete";
  const tags = Object.freeze([...(entry.tags ?? [])]);
  const parse = policy.input && inputParser(policy.input);
  const declared = entry.output && propertiesOf(entry.output);
  /** A handler that asks nothing itself does not expect to run again, so it may have written without its context. */
  const cannotRunAgain = kind === "tool" && mayWrite(entry) && action.traits.runsCode;
  /** Middleware gets the context of the project that names it, which may not be the entry's. */
  const projects = references.map((_, index) => projectOf(entry.middlewareProjects?.[index]));
  let loaded: Middleware[] | undefined;

  const load = (reference: string) =>
    importHandler(reference).catch((cause) => {
      throw broken(`The middleware ${reference} failed to load: ${messageOf(cause)}`, { cause });
    }) as Promise<Middleware>;

  /** The input is checked even if it is the same object, since middleware may have changed it in place. */
  function inputOf(passed: unknown, reference?: string): MiddlewareCall["input"] {
    const input = valueAt(passed, ["input"]);
    if (!isObject(input)) throw broken(`The middleware ${reference} must pass next a call, as in next(call).`);
    const parsed = parse?.(input) ?? { value: input };
    if (!parsed.problems) return parsed.value;
    throw broken(`The middleware ${reference} passed "${name}" invalid input:\n- ${parsed.problems.join("\n- ")}`);
  }

  return async (call, next) => {
    loaded ??= await whenLoaded(Promise.all(references.map(load)), call.deadline);
    // Middleware may ask after the binding has run, so the binding's requests must be remembered.
    if (mayPause(call)) roundOf(call);
    const loan = new Loan(call);
    const contextOf = memoize((project: ProjectContext) => new CallContext(call, project, loan));
    let value: Value | undefined;
    let lent: unknown;
    /** The journal in which a handler has run: that of the call, or of a `ctx.once` around it. */
    let ranIn: Journal | undefined;

    async function run(index: number, input: MiddlewareCall["input"]): Promise<unknown> {
      call.deadline?.throwIfEnded();
      // Middleware that has caught the error of an open question must not go on to the binding.
      call.round?.throwIfInterrupted(journalOf(call));
      const handle = loaded?.[index];
      if (!handle) {
        call.input = input;
        const outcome = await next(call).finally(() => {
          if (cannotRunAgain && call.hasRun && call.round && !call.round.isInterrupted) ranIn = journalOf(call);
        });
        if (!("value" in outcome)) throw broken(`"${name}" gave no value.`);
        call.round?.throwIfInterrupted(journalOf(call));
        value = outcome.value;
        lent = lendValue(value, loan);
        return lent;
      }
      const context = contextOf(projects[index] as ProjectContext);
      let hasRun = false;
      /** Whether `next` is still running, or has given a value. */
      let hasValue = false;
      const given = await handle({ kind, name, tags, input, context }, async (passed) => {
        if (hasRun) throw broken(`The middleware ${references[index]} called next twice.`);
        hasRun = hasValue = true;
        let inner: unknown;
        try {
          inner = await run(index + 1, inputOf(passed, references[index]));
          return inner;
        } finally {
          hasValue = inner !== undefined;
        }
      });
      if (given !== undefined || !hasValue) return given;
      throw broken(`The middleware ${references[index]} returned nothing. Return what next gives, or null.`);
    }

    try {
      const start = () => run(0, call.input);
      const given = await (projects.some(({ sourcesFor }) => sourcesFor) ? inFrame(call, { loan }, start) : start());
      const isPassedOn = value !== undefined && given === lent;
      // A value that comes back unchanged keeps its media type.
      if (isPassedOn && value?.kind === "media") return { value, isPassedOn };
      return { value: returnedValue(given, loan, entry.kind, declared), isPassedOn };
    } finally {
      await finishBeforePause(call);
      if (call.round?.isInterrupted) ranIn?.abandon();
    }
  };
};
