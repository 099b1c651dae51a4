import type { Stage } from "../call.js";
import type { MakeStage } from "../stage.js";

/** Another tool gets the whole value, so only a client's call is given in pages. */
export const cursor: MakeStage = (operation, context) => {
  if (!operation.policy.added?.cursor || operation.isNested) return undefined;
  let stage: Stage | undefined;
  return async (call, next) => {
    stage ??= await (await import("../cursor/stage.js")).cursorStage(operation, context);
    return stage(call, next);
  };
};
