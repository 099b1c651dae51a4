import { Deadline, timeoutOf } from "../deadline.js";
import { nameOf } from "../fault.js";
import type { MakeStage } from "../stage.js";

export const deadline: MakeStage =
  ({ entry }, { server }) =>
  (call, next) => {
    const { job, signal } = call.requester;
    const outer = call.parent?.deadline ?? signal;
    call.deadline = new Deadline(nameOf(entry), timeoutOf(entry, server, job), outer);
    return call.deadline.race(() => next(call));
  };
