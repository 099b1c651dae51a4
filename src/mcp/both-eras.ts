// What the adapters of both eras share.

import { RPC } from "../api/errors.js";
import type { App } from "../app/app.js";
import { mayUse, type Requester } from "../app/call.js";
import type { ChangeEvent } from "../app/events.js";
import { type Dict, valueAt } from "../util/json.js";
import { errorMessage, type Message } from "./message.js";

/** Everything is declared, because a reload may add the first entry of a kind. */
export const CAPABILITIES = {
  tools: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  logging: {},
  prompts: { listChanged: true },
  completions: {},
};

export interface Notice {
  method: string;
  params?: Dict;
}

export function notificationOf(event: ChangeEvent): Notice {
  if ("uri" in event) return { method: "notifications/resources/updated", params: { uri: event.uri } };
  return { method: `notifications/${event.list}/list_changed` };
}

/** A call's first updates are all sent. After them, one is sent in each interval, so that a tight loop cannot flood. */
const [FREE_UPDATES, UPDATE_INTERVAL_MS] = [100, 100];

/** Undefined unless the request asked for progress. The protocol requires that progress only ever grows. */
export function progressSender(meta: Dict | undefined, send: (notice: Notice) => unknown): Requester["progress"] {
  const progressToken = meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let [last, count, sentAt, isComplete] = [Number.NEGATIVE_INFINITY, 0, 0, false];
  return (update) => {
    const completes = !isComplete && update.progress === update.total;
    const isDue = count < FREE_UPDATES || completes || Date.now() - sentAt >= UPDATE_INTERVAL_MS;
    if (!isDue || !(update.progress > last)) return;
    [last, count, sentAt, isComplete] = [update.progress, count + 1, Date.now(), isComplete || completes];
    send({ method: "notifications/progress", params: { progressToken, ...update } });
  };
}

/** The URIs that a new-era `subscriptions/listen` request asks to be told about. */
export function urisToListenFor({ method, params }: Message): unknown[] {
  const uris = method === "subscriptions/listen" && valueAt(params, ["notifications", "resourceSubscriptions"]);
  return Array.isArray(uris) ? uris : [];
}

/** A reload can put a resource out of a subscriber's reach. */
export function mayFollow(app: App, uri: unknown, requester: Requester): boolean {
  const entry = app.route("resources/subscribe", { uri })?.entry;
  return !entry || mayUse(entry, requester);
}

/** The filters that protocol extensions add to `subscriptions/listen`, which the SDK drops without a word. */
const EXTENSION_FILTERS = { taskIds: "io.modelcontextprotocol/tasks" };

/** The error for a `subscriptions/listen` that uses an extension which its client has not declared. */
export function listenRefusal({ id, method, params }: Message): Message | undefined {
  if (method !== "subscriptions/listen" || id === undefined) return undefined;
  for (const [filter, extension] of Object.entries(EXTENSION_FILTERS)) {
    const declared = valueAt(params, ["_meta", "io.modelcontextprotocol/clientCapabilities", "extensions", extension]);
    if (declared !== undefined || valueAt(params, ["notifications", filter]) === undefined) continue;
    const data = { requiredCapabilities: { extensions: { [extension]: {} } } };
    return errorMessage(id, RPC.missingCapability, `${filter} needs the extension ${extension}.`, data);
  }
  return undefined;
}

/** The SDKs build an Ajv for each server unless they are given a validator. Only their own elicitation would use it. */
export const UNUSED_VALIDATOR = {
  getValidator(): never {
    throw new Error("toolsheet validates answers itself.");
  },
};
