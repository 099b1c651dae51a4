import { isDeepStrictEqual } from "node:util";
import { ToolError } from "../../api/errors.js";
import type { CannedReplies, ManifestTest, RealRequest, Reply, Sent, TakeAnswer } from "../../manifest/tests.js";
import { type Dict, toList } from "../../util/json.js";

export interface Exchange {
  sent: Sent;
  reply?: Reply;
  /** Set if it was really sent. Its `answer` is absent if that has no canned form. */
  real?: RealRequest & { answer?: Reply };
}

/** What may really be sent: all of it, whatever cannot outlast the test, or nothing. */
export type Reach = "live" | "harmless" | "offline";

const isRequestOrRun = (sent: Dict) => "method" in sent || "args" in sent;

function refusalOf({ source }: Sent, { what }: RealRequest, reach: Reach): string {
  if (reach === "offline") return `It still makes ${what}, whose answer has no canned form.`;
  const key = source === undefined ? "`reply`" : `\`replies.${source}\``;
  return `This test would make ${what}, which could change something, so it was not sent. Give the test ${key}, or record one with \`test --record --live\`. To send it, give the test \`live: true\`, or run \`test --live\`. If it only reads, mark its tool read-only.`;
}

/** Hands one test's canned replies to the door, and keeps what was sent. Tests run one at a time. */
export class Replies implements CannedReplies {
  /** Each request once, in order, even if a question made the call repeat it. */
  exchanges: Exchange[] = [];
  /** These fail the test, even if its handler catches them or it expects an error. */
  refusals: string[] = [];
  #reach: Reach = "harmless";
  #sent: Dict[] = [];
  /** By source, with "" for the test's `reply`. The last reply of each answers every later request. */
  #queues = new Map<string, Reply[]>();
  /** The exchanges of this round, and those of earlier rounds that this one has not repeated. */
  #current: Exchange[] = [];
  #earlier: Exchange[] = [];
  /** The names of the queues that nothing has taken from. */
  #unused = new Set<string>();

  constructor(private readonly isRecording = false) {}

  load({ reply, replies }: Pick<ManifestTest, "reply" | "replies">, reach: Reach): void {
    [this.#sent, this.#current, this.#earlier, this.exchanges, this.refusals] = [[], [], [], [], []];
    this.#reach = reach;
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

  answer(sent: Sent): Reply | undefined {
    const index = this.#earlier.findIndex((earlier) => isDeepStrictEqual(earlier.sent, sent));
    const [exchange = { sent, reply: this.#take(sent) }] = index < 0 ? [] : this.#earlier.splice(index, 1);
    if (index < 0) this.exchanges.push(exchange);
    this.#sent.push(sent);
    this.#current.push(exchange);
    return exchange.reply;
  }

  allow(sent: Sent, request: RealRequest): TakeAnswer | undefined {
    if (this.#reach === "offline" || (this.#reach === "harmless" && request.lasts)) {
      const refusal = refusalOf(sent, request, this.#reach);
      this.refusals.push(refusal);
      throw new ToolError(refusal);
    }
    // One that got no answer, as for want of a login, is recorded when a later round repeats it.
    const isUnanswered = (each: Exchange) => each.real && !each.real.answer && isDeepStrictEqual(each.sent, sent);
    const own = this.exchanges.findLast((each) => each.sent === sent);
    const exchange = this.isRecording ? (own ?? this.exchanges.find(isUnanswered)) : undefined;
    if (!exchange) return undefined;
    exchange.real = request;
    return (answer) => {
      exchange.real = { ...request, answer };
    };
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

  #take(sent: Sent): Reply | undefined {
    const { source = "" } = sent;
    if (!this.#queues.has(source) && !isRequestOrRun(sent)) return undefined;
    const name = this.#queues.has(source) ? source : "";
    const queue = this.#queues.get(name) ?? [];
    this.#unused.delete(name);
    return queue.length > 1 ? queue.shift() : queue[0];
  }
}
