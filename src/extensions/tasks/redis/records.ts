// A record is a hash of three fields. `head` is the task's JSON without its arguments and its state, which are in `params`
// and `state`, so that polls and progress do not move them. Releases before 0.3.0 stored the whole task as one string,
// which is read as a head and becomes a hash when it first changes.

import type { RedisAccess } from "../../../app/store.js";
import type { Records } from "../store.js";
import { type Change, changed, isOpen, type Task } from "../task.js";
import type { Replication } from "./replication.js";

const HEAD = `
local isString = redis.call("type", KEYS[1]).ok == "string"
local head = isString and redis.call("get", KEYS[1]) or redis.call("hget", KEYS[1], "head")`;

const GET = `${HEAD}
return head`;

const GET_WHOLE = `${HEAD}
return isString and { head } or redis.call("hmget", KEYS[1], "head", "params", "state")`;

const CREATE = `
redis.call("hset", KEYS[1], unpack(ARGV, 2))
return redis.call("pexpire", KEYS[1], ARGV[1])`;

/** Sets some fields if the head is still the first argument. An empty value deletes its field. */
const SWAP = `${HEAD}
if head ~= ARGV[1] then return false end
local lifetime = redis.call("pttl", KEYS[1])
if isString and #ARGV > 1 then redis.call("del", KEYS[1]) end
for at = 2, #ARGV, 2 do
  if ARGV[at + 1] == "" then redis.call("hdel", KEYS[1], ARGV[at]) else redis.call("hset", KEYS[1], ARGV[at], ARGV[at + 1]) end
end
if lifetime >= 0 then redis.call("pexpire", KEYS[1], lifetime) end
return 1`;

/** The fields to write. The arguments and the state are written only if `task` has them, which a head has not. */
function fieldsOf(task: Task): string[] {
  const { params, state, ...rest } = task;
  const head = ["head", JSON.stringify({ ...rest, params: { name: params.name } })];
  if (!isOpen(task)) return [...head, "params", "", "state", ""];
  const withParams = Object.keys(params).length > 1 ? ["params", JSON.stringify(params)] : [];
  return [...head, ...withParams, ...("state" in task ? ["state", state ?? ""] : [])];
}

export class RedisRecords implements Records {
  constructor(
    private readonly redis: RedisAccess,
    private readonly replication: Replication,
  ) {}

  async create(task: Task): Promise<void> {
    const { primary } = await this.#run(CREATE, task.id, task.expiresAt - task.createdAt, ...fieldsOf(task));
    await this.replication.confirm(this.#keyOf(task.id), primary);
  }

  async get(id: string): Promise<Task | undefined> {
    const { reply: head } = await this.#run(GET, id);
    return head === null ? undefined : JSON.parse(String(head));
  }

  async getWhole(id: string): Promise<Task | undefined> {
    const [head, params, state] = (await this.#run(GET_WHOLE, id)).reply as (string | null)[];
    return head
      ? { ...JSON.parse(head), ...(params && { params: JSON.parse(params) }), ...(state && { state }) }
      : undefined;
  }

  async update(id: string, change: Change, options?: { mayBeLost: boolean }): Promise<Task | undefined> {
    for (;;) {
      const { reply: head } = await this.#run(GET, id);
      if (head === null) return undefined;
      const before: Task = JSON.parse(String(head));
      const task = changed(before, change);
      if (task === before && options?.mayBeLost) return task;
      // What an earlier attempt has written may not have been confirmed, so even no change is.
      const { reply, primary } = await this.#run(SWAP, id, String(head), ...(task === before ? [] : fieldsOf(task)));
      if (reply === null) continue;
      if (!options?.mayBeLost) await this.replication.confirm(this.#keyOf(id), primary);
      return task;
    }
  }

  #keyOf(id: string): string {
    return `${this.redis.prefix}:task:${id}`;
  }

  #run(script: string, id: string, ...args: (string | number)[]): ReturnType<Replication["run"]> {
    return this.replication.run(script, this.#keyOf(id), args);
  }
}
