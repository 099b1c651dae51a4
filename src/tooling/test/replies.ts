import { isDeepStrictEqual } from "node:util";
import type { CannedReplies, ManifestTest, Reply } from "../../manifest/tests.js";
import { type Dict, toList } from "../../util/json.js";

interface Exchange {
  sent: Dict;
  reply?: Reply;
}

const isRequestOrRun = (sent: Dict) => "method" in sent || "args" in sent;

/** Hands one test's canned replies to the bindings, and keeps what they would have sent. Tests run one at a time. */
export class Replies implements CannedReplies {
  #sent: Dict[] = [];
  /** By source, with "" for the test's `reply`. The last reply of each answers every later request. */
  #queues = new Map<string, Reply[]>();
  /** The exchanges of this round, and those of earlier rounds that this one has not repeated. */
  #current: Exchange[] = [];
  #earlier: Exchange[] = [];
  /** The names of the queues that nothing has taken from. */
  #unused = new Set<string>();

  load({ reply, replies }: ManifestTest): void {
    [this.#sent, this.#current, this.#earlier] = [[], [], []];
    this.#queues = new Map(
      Object.entries({ "": reply, ...replies }).map(([name, given]) => [name, [...toList(given)]]),
    );
    this.#unused = new Set([...this.#queues].flatMap(([name, queue]) => (queue.length > 0 ? name : [])));
  }

  /** A call runs again after a question. What it then repeats gets the same reply, and does not use up the next. */
  startRound(): void {
    this.#earlier.unshift(...this.#current.splice(0));
  }

  covers(source: string): boolean {
    return this.#queues.has(source);
  }

  answer(sent: Dict & { source?: string }): Reply | undefined {
    const index = this.#earlier.findIndex((earlier) => isDeepStrictEqual(earlier.sent, sent));
    const [exchange = { sent, reply: this.#take(sent) }] = index < 0 ? [] : this.#earlier.splice(index, 1);
    this.#sent.push(sent);
    this.#current.push(exchange);
    return exchange.reply;
  }

  /** The last thing that was sent of the kind that a test asks about. */
  lastLike(wanted: Dict): Dict | undefined {
    const keys = Object.keys(wanted);
    const isLike = (sent: Dict) => (wanted.source ? sent.source === wanted.source : keys.every((key) => key in sent));
    const namesKind = keys.some((key) => ["source", "sql", "params", "tool", "arguments"].includes(key));
    return this.#sent.findLast(isLike) ?? (namesKind ? undefined : this.#sent.findLast(isRequestOrRun));
  }

  /** The test's keys whose replies nothing asked for. */
  get unused(): string[] {
    return [...this.#unused].map((name) => (name ? `replies.${name}` : "reply"));
  }

  #take(sent: Dict & { source?: string }): Reply | undefined {
    const { source = "" } = sent;
    if (!this.#queues.has(source) && !isRequestOrRun(sent)) return undefined;
    const name = this.#queues.has(source) ? source : "";
    const queue = this.#queues.get(name) ?? [];
    this.#unused.delete(name);
    return queue.length > 1 ? queue.shift() : queue[0];
  }
}
