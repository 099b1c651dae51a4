import { own } from "../../util/json.js";
import { lazy } from "../../util/memoize.js";
import type { MakeStage } from "../stage.js";

const load = lazy(() => import("../caller-headers.js"));

/** A source checks its own headers too, but by then the person may have approved, and an earlier step have written. */
export const callerHeaders: MakeStage = ({ entry, action }, context) => {
  const { sourceTraits, allTools, projectOf, isTest, logins } = context;
  // A test may have canned replies for the source.
  if (isTest || !Object.values(sourceTraits).some((traits) => traits.callerHeaders)) return undefined;
  const reached = new Map([[action, entry]]);
  // This loop also visits the actions that it adds.
  for (const [{ steps = {}, callee }, owner] of reached) {
    for (const step of Object.values(steps)) reached.set(step, owner);
    const tool = callee && allTools().get(callee.tool);
    if (tool) reached.set(tool.action, tool);
  }
  const needed = [...reached].flatMap(([{ traits }, { project }]) => {
    const templates = own(sourceTraits, traits.source ?? "")?.callerHeaders;
    return templates ? { templates, env: projectOf(project).env, hasLogin: logins.has(traits.source ?? "") } : [];
  });
  if (needed.length === 0) return undefined;
  return async (call, next) => {
    const { besideLogin, fillCallerHeaders } = await load();
    for (const { templates, env, hasLogin } of needed)
      fillCallerHeaders(hasLogin ? besideLogin(templates, call.requester) : templates, env, call.requester);
    return next(call);
  };
};
