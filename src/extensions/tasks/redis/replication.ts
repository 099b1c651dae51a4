// A failover loses what had not reached a replica, and a task whose start was lost would run twice.

import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { RedisAccess } from "../../../app/store.js";
import { Primaries, type Primary } from "./primaries.js";

/** Makes a script give its reply together with what its node says of itself, which is nothing where INFO is not allowed. */
const withInfo = (script: string) => `
local function info(section)
  local text = redis.pcall("info", section)
  return type(text) == "string" and text or ""
end
return { (function() ${script} end)(), info("replication") .. (info("server"):match("uptime_in_seconds:%d+") or "") }`;
/** WAIT counts the replicas that have what its own connection has written, and so all that was written before. */
const TOUCH = `local left = redis.call("pttl", KEYS[1])
if left > 0 then redis.call("pexpire", KEYS[1], left) end`;

const WAIT_MS = 500;
const CONFIRM_MS = 1500;
const RETRY_MS = 50;
const LOOK_MS = 1000;
const LOST_REPLICA = "its primary has just lost a replica, and may be replaced";

export class Replication {
  readonly #primaries: Primaries;
  readonly #timer: NodeJS.Timeout;
  readonly #client: RedisAccess["client"];
  /** WAIT blocks its connection, so it has one to itself. */
  readonly #connection: RedisAccess["client"];
  readonly #inTurn = pLimit(1);

  constructor({ client, connect, address }: RedisAccess) {
    this.#primaries = new Primaries("sentinels" in address.options);
    [this.#client, this.#connection] = [client, connect("hasty")];
    const look = () => {
      for (const node of "nodes" in client ? client.nodes("master") : [client])
        node.info("replication").then(
          (info) => this.#primaries.note(info),
          () => {},
        );
    };
    this.#timer = setInterval(look, LOOK_MS).unref();
  }

  /** Runs a script on one key. Rejects if the reply cannot be believed. */
  async run(script: string, key: string, args: (string | number)[]): Promise<{ reply: unknown; primary: Primary }> {
    const [reply, info] = (await this.#client.eval(withInfo(script), 1, key, ...args)) as [unknown, string];
    const primary = this.#primaries.note(info);
    if (this.#primaries.hasJustRestarted(primary)) throw new Error("its primary has just started, and may be replaced");
    // A record that it lacks may be one that its successor has taken.
    if (reply === null && this.#primaries.hasJustLostReplica(primary)) throw new Error(LOST_REPLICA);
    return { reply, primary };
  }

  /** Rejects if a failover could undo what a script wrote under a key. */
  async confirm(key: string, primary: Primary): Promise<void> {
    if (this.#primaries.hasJustLostReplica(primary)) throw new Error(LOST_REPLICA);
    if (primary.replicas === 0) return;
    const deadline = Date.now() + CONFIRM_MS;
    // After a failover, the first try may go to the old primary, or come before a new replica has begun to answer.
    for (; Date.now() < deadline; await sleep(RETRY_MS))
      if (await this.#inTurn(() => Date.now() < deadline && this.#wait(key, primary))) return;
    throw new Error("its replica has not confirmed a write");
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #wait(key: string, { history }: Primary): Promise<boolean> {
    // A pipeline goes to the node that has its key. That may no longer be the one that took the write.
    const replies = await this.#connection.pipeline().eval(TOUCH, 1, key).wait(1, WAIT_MS).info("replication").exec();
    const [, count, info] = replies?.every(([error]) => !error) ? replies.map(([, reply]) => reply) : [];
    const primary = this.#primaries.note(String(info));
    return Number(count) > 0 && primary.history === history && !this.#primaries.hasJustLostReplica(primary);
  }
}
