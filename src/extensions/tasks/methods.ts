import { isProtocolError } from "../../api/errors.js";
import type { Call, Router } from "../../app/call.js";
import type { Answer } from "../../app/outcome.js";
import { toResult } from "../../mcp/results.js";
import type { Dict } from "../../util/json.js";
import { needsTasks, takesTasks } from "./settings.js";
import { openQuestions, type Task, wireKey } from "./task.js";
import type { Tasks } from "./tasks.js";

// The methods that clients follow a task with, and its form on the wire.

const POLL_INTERVAL_MS = 1000;

function detailsOf(task: Task): Dict {
  if (task.status === "input_required") {
    const requests = Object.entries(openQuestions(task)).map(([key, question]) => [wireKey(task, key), question]);
    return { inputRequests: Object.fromEntries(requests) };
  }
  if (!task.outcome) return {};
  try {
    return {
      status: "completed",
      result: { ...toResult("tools/call", task.outcome, "modern"), resultType: "complete" },
    };
  } catch (error) {
    if (!isProtocolError(error)) throw error;
    return {
      status: "failed",
      statusMessage: error.message,
      error: { code: error.code, message: error.message, data: error.data },
    };
  }
}

export function describeTask(task: Task): Dict {
  return {
    taskId: task.id,
    status: task.status,
    statusMessage: task.message,
    createdAt: new Date(task.createdAt).toISOString(),
    lastUpdatedAt: new Date(task.updatedAt).toISOString(),
    ttlMs: task.expiresAt - task.createdAt,
    pollIntervalMs: POLL_INTERVAL_MS,
    ...detailsOf(task),
  };
}

export function taskRouters(started: () => Promise<Tasks>): Dict<Router> {
  async function run({ method, params, requester }: Call): Promise<Answer> {
    if (!takesTasks(requester)) return needsTasks(`${method} needs the tasks extension.`);
    try {
      const tasks = await started();
      const task = await tasks.get(String(params.taskId), requester);
      if (method === "tasks/get") return { result: describeTask(task) };
      await (method === "tasks/cancel" ? tasks.cancel(task) : tasks.answer(task, requester.answers ?? {}));
      return { result: {} };
    } catch (error) {
      if (!isProtocolError(error)) throw error;
      return { failure: "failed", code: error.code, message: error.message };
    }
  }
  const router = () => ({ run });
  return { "tasks/get": router, "tasks/update": router, "tasks/cancel": router };
}
