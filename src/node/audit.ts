import type { Observed, Stage } from "../app/call.js";
import type { Outcome } from "../app/outcome.js";
import type { Redactor } from "../app/redact.js";
import { plainJson } from "../app/results/encode.js";
import { formatPath, type Path, unique } from "../util/json.js";
import { clip } from "../util/text.js";

// A caller chooses its own name, and may make up a target or a key. These keep it from filling the log.
const [MOST_PATHS, KEY_LENGTH, NAME_LENGTH, TARGET_LENGTH] = [10, 40, 100, 200];

function outcomeOf(outcome: Outcome): string {
  if ("failure" in outcome) return outcome.failure;
  if (!("result" in outcome)) return "asked";
  // An extension that answers with another kind of result, such as a task, names it in `resultType`.
  return outcome.result.isError ? "failed" : String(outcome.result.resultType ?? "ok");
}

/** Writes one JSON line to stderr for each request that names an entry, and for each nested call. */
export function auditObserver(redactor: Redactor, withInput: boolean): Stage {
  // Secrets go first, since the cut could split one.
  const bounded = (text: string, length: number) => clip(redactor.text(text), length);
  const pathText = (path: Path) =>
    bounded(formatPath(path.map((key) => (typeof key === "string" ? bounded(key, KEY_LENGTH) : key))), NAME_LENGTH);
  const refusedIn = (paths: Path[]) => unique(paths.map((path) => pathText(path) || "(root)")).slice(0, MOST_PATHS);

  return async (call, next) => {
    const { method, requester, route } = call;
    const { target, arguments: input } = route;
    if (target === undefined) return next(call);
    const [time, began] = [new Date().toISOString(), performance.now()];
    const observed: Observed = {};
    call.observed = observed;
    const outcome = await next(call);
    const result = "result" in outcome ? outcome.result : undefined;
    const line = {
      time,
      who: requester.caller?.claims.sub ?? null,
      client: requester.client === undefined ? null : bounded(requester.client, NAME_LENGTH),
      method,
      target: route.entry ? target : bounded(target, TARGET_LENGTH),
      parent: call.parent?.route.target,
      task: requester.job?.id,
      // A nested call that asks a question leaves the asking to the call that made it.
      outcome: call.parent && call.round?.isInterrupted ? "asked" : outcomeOf(outcome),
      durationMs: Number((performance.now() - began).toFixed(1)),
      bytes: result && Buffer.byteLength(plainJson(call.parent ? result.body : result)),
      truncated: result && observed.isCut === true,
      status: observed.status,
      refused: "failure" in outcome && outcome.refused ? refusedIn(outcome.refused) : undefined,
      input: withInput ? input : undefined,
    };
    process.stderr.write(`${JSON.stringify(redactor.data(line))}\n`);
    return outcome;
  };
}
