import type { Entry } from "../manifest/types.js";
import type { Next, Stage } from "./call.js";
import type { StagesAt } from "./extension.js";
import type { Log } from "./log.js";
import type { Operation, StageContext } from "./stage.js";
import { address } from "./stages/address.js";
import { authorize } from "./stages/authorize.js";
import { callerHeaders } from "./stages/caller-headers.js";
import { claims } from "./stages/claims.js";
import { concurrency } from "./stages/concurrency.js";
import { confirm } from "./stages/confirm.js";
import { csv } from "./stages/csv.js";
import { cursor } from "./stages/cursor.js";
import { deadline } from "./stages/deadline.js";
import { decimals } from "./stages/decimals.js";
import { fields } from "./stages/fields.js";
import { login } from "./stages/login.js";
import { mask } from "./stages/mask.js";
import { maskAgain } from "./stages/mask-again.js";
import { maskErrors } from "./stages/mask-errors.js";
import { middleware } from "./stages/middleware.js";
import { present } from "./stages/present.js";
import { rateLimit } from "./stages/rate-limit.js";
import { replay } from "./stages/replay.js";
import { select } from "./stages/select.js";
import { validate } from "./stages/validate.js";

// The whole policy of a call, outermost first. A stage that has nothing to do is left out when its pipeline is built.

/** Every request takes these stages, even a list, a nested call or one for an unknown name. Then its route runs. */
export function requestPipeline(observers: Stage[], entries: Entry[], log: Log): Next {
  const stages = [
    address(log), // Words a failure for the caller or the author, whichever stage it came from.
    ...observers, // Audit and telemetry come before any policy, so that they see every refusal.
    authorize(entries), // Refuses a caller who lacks a scope.
  ];
  return compose(stages, (call) => call.route.run(call));
}

/** A route that runs a binding goes on through these. */
export function operationPipeline(operation: Operation, context: StageContext, at: StagesAt, binding: Next): Next {
  const stages = [
    concurrency, // Refuses when too many calls are running, before any work is spent on this one.
    present, // Turns the value, or an error from any stage below, into what the client may see.
    maskErrors, // Hides an included tool's error from a tool that would show it.
    validate, // Checks and repairs the input.
    claims, // Refuses a caller who lacks a claim that a template needs.
    callerHeaders, // Refuses a caller who lacks what a source's headers need.
    ...at("admit"), // Tasks: refuses a client that cannot take one, and makes one of a call that has paused.
    replay, // Opens the state of an earlier round, and seals it again if the call pauses.
    rateLimit, // Counts only valid calls, and a call of several rounds only once.
    login, // Waits for a login that the person has just agreed to, which takes longer than a call may.
    deadline, // Starts the clock.
    csv, // Writes the rows as text, after middleware has seen them as data.
    cursor, // Cuts out the page that is asked for, from what this caller may see.
    fields, // Keeps the keys that are asked for, after masks and middleware, so that more items fit.
    ...at("value"), // Views: notes all the rows that this caller may see, before they are cut down for a model.
    maskAgain, // Hides fields in what middleware gives, which may come from another caller's call.
    middleware, // The author's own policy. It may change the input, so it comes before the person approves that.
    confirm, // Asks the person.
    ...at("dispatch"), // Tasks: pauses the confirmed call, to go on in the background.
    decimals, // Gives a database's numbers the JSON type that `output` asks for.
  ];
  return compose(
    stages.map((make) => make(operation, context)),
    valuePipeline(operation, context, binding),
  );
}

/** The last stages work on the binding's value. A step takes only these, since its entry has passed the others. */
export function valuePipeline(operation: Operation, context: StageContext, binding: Next): Next {
  const stages = [
    select, // Reshapes the value.
    mask, // Hides fields, before `select` can rename them.
  ];
  return compose(
    stages.map((make) => make(operation, context)),
    binding,
  );
}

function compose(stages: (Stage | undefined)[], last: Next): Next {
  return stages.reduceRight<Next>((next, stage) => (stage ? (call) => stage(call, next) : next), last);
}
