// A failover loses what had not reached a replica, and a task whose start was lost would run twice.

import pLimit from "p-limit";
import type { RedisAccess } from "../../../app/store.js";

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
const QUEUE_MS = 1500;
const LOOK_MS = 1000;
/** A primary that has just lost its replica, or restarted, may be about to be replaced. After this long, it is taken to stay. */
const SUSPECT_MS = 20_000;

export interface Primary {
  /** The id that it shares with its replicas. It takes another when it is promoted or restarted. */
  history?: string;
  hasReplica: boolean;
  uptimeMs: number;
}

const primaryIn = (info: string): Primary => ({
  history: /^master_replid:(\w+)/m.exec(info)?.[1],
  hasReplica: /^slave\d+:.*state=online/m.test(info),
  uptimeMs: Number(/^uptime_in_seconds:(\d+)/m.exec(info)?.[1] ?? Number.POSITIVE_INFINITY) * 1000,
});

export class Replication {
  /** When each history was last seen with a replica. */
  readonly #seenAt = new Map<string | undefined, number>();
  readonly #timer: NodeJS.Timeout;
  /** WAIT blocks its connection, so it has one to itself. */
  readonly #connection: RedisAccess["client"];
  readonly #inTurn = pLimit(1);

  constructor(private readonly redis: RedisAccess) {
    const { client } = redis;
    this.#connection = redis.connect("hasty");
    const look = () => {
      for (const node of "nodes" in client ? client.nodes("master") : [client])
        node.info("replication").then(
          (info) => this.#note(info),
          () => {},
        );
    };
    this.#timer = setInterval(look, LOOK_MS).unref();
  }

  /**
   * Runs a script on one key. A primary that died comes back as a primary, with old data or none, and clients are sent
   * to it until the failover is announced. So its replies count only once a replica follows it, or it has stayed.
   */
  async run(script: string, key: string, args: (string | number)[]): Promise<{ reply: unknown; primary: Primary }> {
    const { client, address } = this.redis;
    const [reply, info] = (await client.eval(withInfo(script), 1, key, ...args)) as [unknown, string];
    const primary = this.#note(info);
    const canFailOver = this.#seenAt.size > 0 || "sentinels" in address.options;
    if (canFailOver && !this.#seenAt.has(primary.history) && primary.uptimeMs < SUSPECT_MS)
      throw new Error("its primary has just started, and no replica follows it yet");
    return { reply, primary };
  }

  /** Rejects unless a replica has what a script wrote under a key. */
  async confirm(key: string, { history, hasReplica }: Primary): Promise<void> {
    if (!hasReplica && Date.now() - (this.#seenAt.get(history) ?? 0) > SUSPECT_MS) return;
    const since = Date.now();
    if (!hasReplica || !(await this.#inTurn(() => Date.now() - since < QUEUE_MS && this.#wait(key, history))))
      throw new Error("its replica has not confirmed a write");
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #note(info: string): Primary {
    const primary = primaryIn(info);
    if (primary.hasReplica) this.#seenAt.set(primary.history, Date.now());
    return primary;
  }

  async #wait(key: string, history?: string): Promise<boolean> {
    // A pipeline goes to the node that has its key. That may no longer be the one that took the write.
    const replies = await this.#connection.pipeline().eval(TOUCH, 1, key).wait(1, WAIT_MS).info("replication").exec();
    const [, count, info] = replies?.every(([error]) => !error) ? replies.map(([, reply]) => reply) : [];
    return Number(count) > 0 && primaryIn(String(info)).history === history;
  }
}
