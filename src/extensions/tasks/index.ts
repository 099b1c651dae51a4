import { journalOf, roundOf } from "../../app/effects/frame.js";
import type { Extension } from "../../app/extension.js";
import type { MakeStage } from "../../app/stage.js";
import { actionsOf } from "../../manifest/types.js";
import { describeTask, taskRouters } from "./methods.js";
import { CAPABILITY, needsTasks, syntax, takesTasks, taskSettings } from "./settings.js";
import type { Tasks } from "./tasks.js";

const TASKS_REQUIRED = needsTasks("This tool runs only as a task, and this client lacks the tasks extension.");

/** With `taskStart: handler`, the handler calls `ctx.background()` itself. */
const dispatch: MakeStage = ({ policy: { settings } }) =>
  settings?.task && settings.taskStart !== "handler"
    ? async (call, next) => {
        await call.background?.();
        return next(call);
      }
    : undefined;

/** The tasks extension of 2026-07-28: a call pauses, is stored, and runs again from the top in the background. */
export const tasks: Extension = {
  ...syntax,
  capability: CAPABILITY,
  start(app, { forAuthor }) {
    let starting: Promise<Tasks> | undefined;
    const started = () => (starting ??= import("./tasks.js").then(({ startTasks }) => startTasks(app)));
    const ifStarted = async () => starting?.catch(() => undefined);

    const admit: MakeStage = ({ entry, policy: { settings } }, { server, seal }) => {
      if (!settings?.task) return undefined;
      const { retention } = taskSettings(server);
      // A handler may call any tool, so any mask may have been lifted for the result.
      const masks = app.manifest.entries.flatMap(actionsOf).flatMap((action) => action.masks ?? []);
      const guarding = new Set([...(entry.scopes ?? []), ...masks.flatMap(({ unless = [] }) => unless)]);
      return async (call, next) => {
        const { requester } = call;
        if (requester.job && !call.parent) (await started()).runner.begin(requester.job.id, call, seal.isShared);
        // Only an MCP client can follow a task, and a job is one already. A nested call's caller waits for its value.
        if (requester.via || requester.job || call.parent) return next(call);
        if (!takesTasks(requester)) return settings.task === "required" ? TASKS_REQUIRED : next(call);
        call.background = () => roundOf(call).pause(retention, journalOf(call));
        const outcome = await next(call);
        if (!("questions" in outcome) || Object.keys(outcome.questions).length > 0) return outcome;
        const params = { name: entry.name, arguments: call.sent, _meta: call.trace };
        const scopes = requester.caller?.scopes.filter((scope) => guarding.has(scope));
        const task = await (await started()).create({ params, state: outcome.state, scopes }, requester);
        return { result: { resultType: "task", ...describeTask(task) } };
      };
    };

    return {
      stages: { admit, dispatch },
      routers: () => taskRouters(started),
      // A replica works on the tasks that others have queued, even if no client has called it. The server of a verb such
      // as `call` does not, since it exits after one request.
      async ready() {
        const hasTasks = app.catalog.sections.tools.some(({ settings }) => settings?.task);
        if (starting || (!forAuthor && app.store.redis && hasTasks)) (await started()).serve();
      },
      stop: async () => (await ifStarted())?.runner.stop(),
      close: async () => (await ifStarted())?.runner.close(),
    };
  },
};
