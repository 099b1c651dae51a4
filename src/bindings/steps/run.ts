import type { BindContext, Connection, Handler } from "../../app/binding.js";
import type { Call } from "../../app/call.js";
import { roundOf, transactionsOf } from "../../app/effects/frame.js";
import type { Transactions } from "../../app/effects/transaction.js";
import { Writes } from "../../app/effects/writes.js";
import { perform } from "../../app/replay/perform.js";
import { plainJson } from "../../app/results/encode.js";
import { conceal } from "../../app/value/conceal.js";
import { data, dataOf } from "../../app/value/value.js";
import { referencesIn } from "../../manifest/template.js";
import { type Dict, objectOf } from "../../util/json.js";
import { approval, demandAsking } from "./confirm.js";
import { explain, type Progress } from "./explain.js";
import { referredTo, scopeFrom } from "./references.js";

export async function stepsHandler(bound: BindContext<Connection>): Promise<Handler> {
  const { steps = {}, beside } = bound.action;
  const source = beside?.transaction as string | undefined;
  const transact = source && (await import("../sql/request.js")).transact;
  const plan = Object.entries(steps).map(([name, action], index) => ({
    name,
    index,
    action,
    run: bound.stepOf(action),
    approve: approval(action, bound),
    references: referencesIn(action.spec).filter(({ path }) => path[0] === "steps"),
  }));

  function runStep(step: (typeof plan)[0], call: Call, values: Dict, writes: Writes, transactions?: Transactions) {
    const { name, action, references } = step;
    const { runsCode } = action.traits;
    const referred = runsCode ? [values] : references.map((each) => referredTo(each, values));
    return perform(call, {
      identity: () => [name, referred.map((value) => plainJson(value)).join()],
      writes: action.isReadOnly ? undefined : `the step "${name}"`,
      // A later step may have asked its question with what this one gave.
      keeps: "outcome",
      transactions,
      async runWith(journal) {
        const round = roundOf(call).within(journal, true);
        // A handler may change its input, and later steps must not see that.
        const [input, earlier] = runsCode
          ? [structuredClone(call.input), values]
          : [call.input, scopeFrom(references, referred)];
        const { method, params, requester, route, sent, uri, trace, observed, deadline, background } = call;
        const paging = call.paging && { ...call.paging, steps: [...call.paging.steps, step.index] };
        const shared = { method, params, requester, route, sent, uri, trace, observed, deadline, background, paging };
        const own = { ...shared, input, steps: earlier, writes, round, transactions, parent: call };
        await step.approve?.(own, values);
        const outcome = await step.run(own);
        round.throwIfInterrupted();
        return "value" in outcome ? conceal(dataOf(outcome.value), bound.secrets) : null;
      },
    });
  }

  return async (_input, context, call) => {
    demandAsking(steps, call);
    const values: [string, unknown][] = [];
    const progress: Progress = {
      nestedTool: call.parent && bound.entry.name,
      middlewareWrote: bound.entry.middleware !== undefined && call.writes.effect !== undefined,
      count: plan.length,
      done: [],
      transaction: source,
      joined: Object.keys(transactionsOf(call) ?? {}),
      isCutShort: true,
    };
    call.explain = () => explain(progress, call.writes.effect);

    async function runAll(transactions = transactionsOf(call)): Promise<void> {
      for (const step of plan) {
        if (!transactions) await call.checkpoint?.();
        progress.current = { ...step, writes: new Writes(call.writes) };
        values.push([step.name, await runStep(step, call, objectOf(values), progress.current.writes, transactions)]);
        progress.done.push(step);
      }
      progress.current = undefined;
    }

    try {
      await (transact ? transact(bound.door, call, source, context.signal, runAll) : runAll());
    } catch (error) {
      progress.isCutShort = call.deadline?.hasEnded === true;
      throw error;
    }
    call.explain = undefined;
    return data(objectOf(values));
  };
}
