import { RPC } from "../../api/errors.js";
import type { Requester } from "../../app/call.js";
import type { Failure } from "../../app/outcome.js";
import { count, duration, oneOf } from "../../manifest/shape.js";
import type { ExtensionSyntax } from "../../manifest/syntax.js";
import type { Server } from "../../manifest/types.js";
import { valueAt } from "../../util/json.js";
import { toMilliseconds } from "../../util/units.js";

const ID = "io.modelcontextprotocol/tasks";
export const CAPABILITY = { [ID]: {} };

export const takesTasks = ({ capabilities }: Requester) => valueAt(capabilities, ["extensions", ID]) !== undefined;

/** The failure for a client that lacks the extension. */
export const needsTasks = (message: string): Failure => ({
  failure: "missing-capability",
  code: RPC.missingCapability,
  message,
  data: { requiredCapabilities: { extensions: CAPABILITY } },
});

export const syntax: ExtensionSyntax = {
  keys: {
    tool: {
      task: oneOf(
        ["optional", "required"],
        "Whether the tool may, or must, run as a background task. By default it never does.",
      ),
      taskStart: oneOf(
        ["call", "handler"],
        "When the task starts: with the call, which is the default, or at the handler's ctx.background().",
      ),
    },
    server: {
      taskTimeout: duration("How long a task with no timeout of its own may run. Default 1h."),
      taskRetention: duration("How long a task is kept, from its start. Default 24h."),
    },
    limits: { tasks: count("The most tasks of one tool that are open in memory, or waiting in Redis. Default 10000.") },
  },
  backgroundKey: "task",
  isBreaking: { task: (value) => value === "required" },
};

/** The server's settings for tasks, with their defaults. Times are in milliseconds. */
export function taskSettings({ settings }: Server) {
  return {
    timeout: toMilliseconds(String(settings.taskTimeout ?? "1h")),
    retention: toMilliseconds(String(settings.taskRetention ?? "24h")),
    most: Number(valueAt(settings, ["limits", "tasks"]) ?? 10_000),
  };
}
