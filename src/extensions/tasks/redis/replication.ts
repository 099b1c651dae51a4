// A failover loses what had not reached a replica, and a task whose start was lost would run twice.

import pLimit from "p-limit";
import type { RedisAccess } from "../../../app/store.js";

/** Lua for what the node that runs a script says of its replicas. It is empty where INFO is not allowed. */
export const NODE_INFO = `(function(info) return type(info) == "string" and info or "" end)(redis.pcall("info", "replication"))`;
/** WAIT counts the replicas that have what its own connection has written, and so all that was written before. */
const TOUCH = `local left = redis.call("pttl", KEYS[1])
if left > 0 then redis.call("pexpire", KEYS[1], left) end`;

const WAIT_MS = 500;
const QUEUE_MS = 1500;
const LOOK_MS = 1000;
/** A primary that has just lost its replica may be about to be replaced by it. After this long, it is taken to stay. */
const SUSPECT_MS = 20_000;

/** `history` is the id that a primary shares with its replicas. One that is promoted takes another. */
function nodeIn(info: string): { history?: string; hasReplica: boolean } {
  return { history: /^master_replid:(\w+)/m.exec(info)?.[1], hasReplica: /^slave\d+:.*state=online/m.test(info) };
}

export class Replication {
  /** When each history was last seen with a replica. */
  readonly #seenAt = new Map<string | undefined, number>();
  readonly #timer: NodeJS.Timeout;
  /** WAIT blocks its connection, so it has one to itself. */
  readonly #connection: RedisAccess["client"];
  readonly #inTurn = pLimit(1);

  constructor({ client, connect }: RedisAccess) {
    this.#connection = connect("hasty");
    const look = () => {
      for (const node of "nodes" in client ? client.nodes("master") : [client])
        node.info("replication").then(
          (info) => this.#note(info),
          () => {},
        );
    };
    this.#timer = setInterval(look, LOOK_MS).unref();
  }

  /** Rejects unless a replica has what was written under a key. `info` is the `NODE_INFO` of the script that wrote it. */
  async confirm(key: string, info: string): Promise<void> {
    const { history, hasReplica } = this.#note(info);
    if (!hasReplica && Date.now() - (this.#seenAt.get(history) ?? 0) > SUSPECT_MS) return;
    const since = Date.now();
    if (!hasReplica || !(await this.#inTurn(() => Date.now() - since < QUEUE_MS && this.#wait(key, history))))
      throw new Error("its replica has not confirmed a write");
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #note(info: string): ReturnType<typeof nodeIn> {
    const node = nodeIn(info);
    if (node.hasReplica) this.#seenAt.set(node.history, Date.now());
    return node;
  }

  async #wait(key: string, history?: string): Promise<boolean> {
    // A pipeline goes to the node that has its key. That may no longer be the one that took the write.
    const replies = await this.#connection.pipeline().eval(TOUCH, 1, key).wait(1, WAIT_MS).info("replication").exec();
    const [, count, info] = replies?.every(([error]) => !error) ? replies.map(([, reply]) => reply) : [];
    return Number(count) > 0 && nodeIn(String(info)).history === history;
  }
}
