import { inDoubt } from "../../../util/errors.js";
import { own } from "../../../util/json.js";
import {
  type Driver,
  type DriverOptions,
  type Link,
  type Query,
  type Rows,
  type SavepointVerb,
  UNBOUNDED,
} from "../dialect.js";
import { NEEDS_WRITE, unreachableError } from "../errors.js";
import { RowCollector } from "../rows.js";
import { type Filled, openingOf } from "../statement.js";
import { checkAdHoc, refuseAllButQueries, writeGuard } from "./ad-hoc.js";
import type { Step } from "./batch.js";
import { Channel, NO_COPY, type Outcome, OversizedError } from "./channel.js";
import { type Connected, connect } from "./connect.js";
import { describe } from "./describe.js";
import { driverValues, textOf } from "./parameters.js";
import { unguardedTables } from "./policies.js";

/** How long the unwanted rest of a result may take to arrive. After that, a new connection is the cheaper way. */
const DRAIN_MILLISECONDS = 50;
const CAN_EXPLAIN = /^(\(|select|insert|update|delete|merge|values|with|table)$/;
const BEGIN = { text: "begin" };
const ROLLBACK = { text: "rollback" };

export function driver(url: string, { root }: DriverOptions): Driver {
  return {
    quote: '"',
    probe: "select 1",
    maxLinks: 10,
    idleMilliseconds: 10_000,
    describe,
    checkAdHoc,
    unguardedTables,
    async connect(signal) {
      try {
        return new PostgresLink(await connect(url, root, signal));
      } catch (error) {
        throw unreachableError(error);
      }
    },
  };
}

function succeeded(outcome: Outcome): Outcome {
  if (outcome.error) throw outcome.error;
  return outcome;
}

/**
 * A read takes one round trip and a write two, cleaning included. The cleaning travels with the end of the transaction,
 * since a pooler may give the server to another client straight after it.
 */
class PostgresLink implements Link {
  readonly #channel: Channel;
  readonly #cleaning: Step[] = [{ text: "discard all" }];
  #inTransaction = false;
  #isClean = true;
  /** The settings that statements have set in this transaction. */
  readonly #applied = new Set<string>();

  constructor(connected: Connected) {
    this.#channel = new Channel(connected);
    // A pooler applies our start-up settings with `set`, so `discard all` undoes them too.
    if (connected.isProxied) {
      this.#cleaning.push(
        { text: "set client_encoding = 'UTF8'" },
        { text: "select set_config('application_name', $1, false)", values: [connected.applicationName] },
      );
    }
  }

  get isOpen(): boolean {
    return this.#channel.isOpen;
  }

  async run(query: Query): Promise<Rows> {
    if (!this.#inTransaction || query.write) return this.#execute(query);
    succeeded(await this.#channel.send([{ text: "savepoint reading" }, { text: "set transaction read only" }]));
    const release = { text: "release reading" };
    const rows = await this.#execute(query).catch(async (error) => {
      if (this.isOpen) succeeded(await this.#channel.send([{ text: "rollback to reading" }, release]));
      throw error;
    });
    // This makes the transaction writable again, and keeps the statement's locks, settings and notifications.
    succeeded(await this.#channel.send([release]));
    return rows;
  }

  async #execute(query: Query): Promise<Rows> {
    const text = textOf(query);
    if (query.isAdHoc) refuseAllButQueries(text);
    const hasList = query.values.some(Array.isArray);
    const values = driverValues(query.values, hasList ? await this.#describe(text) : []);
    if (!this.#inTransaction && !query.write) return this.#readAlone(text, values, query);

    const isAlone = !this.#inTransaction;
    const collector = new RowCollector(query);
    // The statement runs to completion even if its rows do not fit, since stopping it would undo the transaction.
    const statement: Step = { text, values, onRow: (columns, row) => collector.add(columns, row) };
    this.#isClean = false;
    // The commit is sent apart, so that a write that times out or loses its connection is rolled back.
    const outcome = await this.#channel.send(
      [...(isAlone ? [BEGIN] : []), ...this.#apply(query), statement],
      query.maxBytes,
    );
    if (outcome.error && isAlone) await this.#resetOrClose();
    const tag = succeeded(outcome).tags.at(-1) ?? "";
    if (isAlone) await this.commit();
    // A select's tag counts the rows returned, and not the rows that its `with` or its functions changed.
    if (!query.write || tag.startsWith("SELECT")) return collector.result;
    return { ...collector.result, changes: Number(/\d+$/.exec(tag)?.[0] ?? 0) };
  }

  async prepare(statement: Filled, write: boolean): Promise<void> {
    const text = textOf(statement);
    const keyword = openingOf(text, 1);
    if (keyword === "copy" && /\b(to|from)\s+std(in|out)\b/i.test(text)) throw new Error(NO_COPY);
    await this.#describe(text);
    if (write || !CAN_EXPLAIN.test(keyword)) return;
    const query = { ...statement, write, ...UNBOUNDED };
    const nulls = statement.values.map(() => null);
    const plan = await this.#readAlone(`explain (format json) ${text}`, nulls, query).catch(() => ({}));
    if (JSON.stringify(plan).includes('"ModifyTable"')) throw new Error(NEEDS_WRITE);
  }

  async begin(): Promise<void> {
    this.#isClean = false;
    this.#inTransaction = true;
    this.#applied.clear();
    succeeded(await this.#channel.send([BEGIN]));
  }

  async savepoint(verb: SavepointVerb, name: string): Promise<void> {
    succeeded(await this.#channel.send([{ text: `${verb} ${name}` }]));
  }

  async commit(): Promise<void> {
    // Deferred constraints are checked first, so that one that fails leaves the transaction open for us to clean. That
    // step also fails in a transaction that an error has spoilt, where `commit` would quietly roll back.
    const ending = [{ text: "set constraints all immediate" }, { text: "commit" }];
    const { tags, error } = await this.#channel.send([...ending, ...this.#cleaning]);
    this.#inTransaction = false;
    this.#isClean = !error;
    if (!error || tags.length >= ending.length) return;
    // A server that still answers has refused the commit. One that does not may have made it.
    await this.#resetOrClose();
    throw this.#isClean ? error : inDoubt(error);
  }

  async reset(): Promise<void> {
    if (this.#isClean) return;
    succeeded(await this.#channel.send([ROLLBACK, ...this.#cleaning]));
    this.#inTransaction = false;
    this.#isClean = true;
  }

  close(): Promise<void> {
    return this.#channel.close();
  }

  /** Sets a statement's settings until its transaction ends. A null resets one that only an earlier statement had. */
  #apply({ settings }: Query): Step[] {
    if (!settings) return [];
    if (!this.#inTransaction) this.#applied.clear();
    for (const name of Object.keys(settings)) this.#applied.add(name);
    const values = [...this.#applied].flatMap((name) => [name, own(settings, name) ?? null]);
    const calls = [...this.#applied].map((_, index) => `set_config($${2 * index + 1}, $${2 * index + 2}, true)`);
    return calls.length > 0 ? [{ text: `select ${calls.join(", ")}`, values }] : [];
  }

  #resetOrClose(): Promise<void> {
    return this.reset().catch(() => void this.close());
  }

  /** Has the server check a statement, and returns the type that it infers for each parameter. */
  async #describe(text: string): Promise<number[]> {
    const outcome = await this.#channel.send([{ text, onlyDescribe: true }]);
    // The error may be the server's last word, and the reset finds that out.
    if (outcome.error) this.#isClean = false;
    return succeeded(outcome).parameterTypes;
  }

  async #readAlone(text: string, values: unknown[], query: Query): Promise<Rows> {
    const collector = new RowCollector(query);
    let timer: NodeJS.Timeout | undefined;
    const onRow = (columns: string[], row: unknown[]) => {
      if (collector.add(columns, row)) return true;
      timer = setTimeout(() => this.close(), DRAIN_MILLISECONDS);
      return false;
    };
    const reading: Step[] = [{ text: "begin read only" }, ...this.#apply(query), { text, values, onRow }];
    const guard = query.isAdHoc ? writeGuard() : undefined;
    if (guard) reading.push(guard.step);
    const { tags, error, isMisread } = await this.#channel.send(
      [...reading, ROLLBACK, ...this.#cleaning],
      query.maxBytes,
    );
    clearTimeout(timer);
    if (!error) {
      guard?.throwIfWritten();
      return collector.result;
    }
    this.#isClean = false;
    await this.#resetOrClose();
    const hasEveryWantedRow = collector.result.truncated || (tags.length >= reading.length && !isMisread);
    if (hasEveryWantedRow) return collector.result;
    if (error instanceof OversizedError) return { ...collector.result, truncated: true };
    throw error;
  }
}
