import type { StatementTypes } from "../../../manifest/infer/record.js";
import { inDoubt, worded } from "../../../util/errors.js";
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
import { ArrayTypes } from "./arrays.js";
import type { Step } from "./batch.js";
import { Channel, NO_COPY, type Outcome, OversizedError } from "./channel.js";
import { type Cleaning, OWN_SESSION, sharedSession } from "./cleaning.js";
import { type Connected, connect } from "./connect.js";
import { describe } from "./describe.js";
import { driverValues, textOf } from "./parameters.js";
import { type PolicyCheck, policyCheck } from "./policies.js";

/** How long the unwanted rest of a result may take to arrive. After that, a new connection is the cheaper way. */
const DRAIN_MILLISECONDS = 50;
const RECONNECT_MILLISECONDS = 10_000;
const CAN_EXPLAIN = /^(\(|select|insert|update|delete|merge|values|with|table)$/;
const BEGIN = { text: "begin" };
const ROLLBACK = { text: "rollback" };

export function driver(url: string, { root }: DriverOptions): Driver {
  const open = (signal: AbortSignal) => connect(url, root, signal);
  const checkPolicies = policyCheck();
  return {
    quote: '"',
    probe: "select 1",
    maxLinks: 10,
    idleMilliseconds: 10_000,
    describe,
    tableTypes: async (read) => (await import("./table-types.js")).tableTypes(read),
    checkAdHoc,
    async connect(signal) {
      try {
        return new PostgresLink(await open(signal), open, checkPolicies);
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
  readonly #cleaning: Cleaning;
  readonly #arrays = new ArrayTypes((step) => this.#ask(step));
  #inTransaction = false;
  #isClean = true;
  /** The settings that statements have set in this transaction. */
  readonly #applied = new Set<string>();

  constructor(
    connected: Connected,
    private readonly connectAgain: (signal: AbortSignal) => Promise<Connected>,
    private readonly checkPolicies: PolicyCheck,
  ) {
    this.#channel = new Channel(connected);
    this.#cleaning = connected.isProxied ? sharedSession() : OWN_SESSION;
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
    const values = driverValues(query.values, hasList ? (await this.#describe(text)).parameterTypes : []);
    const collector = new RowCollector(query);
    let typeIds: number[] = [];
    const onRow: Step["onRow"] = (columns, row, ids) => {
      typeIds = ids;
      return collector.add(columns, row);
    };
    const statement = { text, values, onRow };
    if (!this.#inTransaction && !query.write)
      return this.#arrays.read(await this.#readAlone(statement, collector.result, query), typeIds, query);

    const isAlone = !this.#inTransaction;
    this.#isClean = false;
    // The statement runs to completion even if its rows do not fit, since stopping it would undo the transaction.
    // The commit is sent apart, so that a write that times out or loses its connection is rolled back.
    const outcome = await this.#channel.send(
      [...(isAlone ? [BEGIN, ...this.#cleaning.atStart] : []), ...this.#apply(query), statement],
      query.maxBytes,
    );
    if (outcome.error && isAlone) await this.#resetOrClose();
    const tag = succeeded(outcome).tags.at(-1) ?? "";
    const result = await this.#arrays.read(collector.result, typeIds, query);
    if (isAlone) await this.commit();
    // A select's tag counts the rows returned, and not the rows that its `with` or its functions changed.
    if (!query.write || tag.startsWith("SELECT")) return result;
    return { ...result, changes: Number(/\d+$/.exec(tag)?.[0] ?? 0) };
  }

  async prepare(statement: Filled, write: boolean): Promise<StatementTypes> {
    const text = textOf(statement);
    const keyword = openingOf(text, 1);
    if (keyword === "copy" && /\b(to|from)\s+std(in|out)\b/i.test(text)) throw new Error(NO_COPY);
    const described = await this.#describe(text);
    if (!write && CAN_EXPLAIN.test(keyword)) await this.#refuseWrites(statement);
    const { statementTypes } = await import("./statement-types.js");
    return statementTypes(statement, described, {
      read: async (text) => (await this.run({ pieces: [text], values: [], write: false, ...UNBOUNDED })).rows,
      describe: (values) =>
        this.#describe(textOf({ ...statement, values })).catch((error) => {
          // These classes are for a statement that makes no sense with such values. Any other failure says nothing of them.
          if (!/^(42|22|0A)/.test(error.code)) throw error;
          return undefined;
        }),
    });
  }

  async #refuseWrites(statement: Filled): Promise<void> {
    const query = { ...statement, write: false, ...UNBOUNDED };
    const plan = new RowCollector(query);
    const explain: Step = {
      text: `explain (format json) ${textOf(statement)}`,
      values: statement.values.map(() => null),
      onRow: (columns, row) => plan.add(columns, row),
    };
    await this.#readAlone(explain, plan.result, query).catch(() => {});
    if (JSON.stringify(plan.result).includes('"ModifyTable"')) throw worded(Error, NEEDS_WRITE);
  }

  async begin(): Promise<void> {
    this.#isClean = false;
    this.#inTransaction = true;
    this.#applied.clear();
    succeeded(await this.#channel.send([BEGIN, ...this.#cleaning.atStart]));
  }

  async savepoint(verb: SavepointVerb, name: string): Promise<void> {
    succeeded(await this.#channel.send([{ text: `${verb} ${name}` }]));
  }

  async commit(): Promise<void> {
    // Deferred constraints are checked first, so that one that fails leaves the transaction open for us to clean. That
    // step also fails in a transaction that an error has spoilt, where `commit` would quietly roll back.
    const ending = [{ text: "set constraints all immediate" }, ...this.#cleaning.beforeCommit(), { text: "commit" }];
    const { tags, error } = await this.#channel.send([...ending, ...this.#cleaning.afterEnd]);
    this.#inTransaction = false;
    this.#isClean = !error;
    if (!error || tags.length >= ending.length) return;
    // A server that still answers has refused the commit. One that does not may have made it.
    await this.#resetOrClose();
    throw this.#isClean ? error : inDoubt(error);
  }

  async reset(): Promise<void> {
    if (this.#isClean) return;
    succeeded(await this.#channel.send([ROLLBACK, ...this.#cleaning.afterEnd]));
    this.#inTransaction = false;
    this.#isClean = true;
  }

  close(): Promise<void> {
    return this.#channel.close();
  }

  /** Sets a statement's settings until its transaction ends. One that only an earlier statement had is undone. */
  #apply({ settings }: Query): Step[] {
    if (!settings) return [];
    if (!this.#inTransaction) this.#applied.clear();
    for (const name of Object.keys(settings)) this.#applied.add(name);
    const values = [...this.#applied].flatMap((name) => [name, own(settings, name) ?? this.#cleaning.original(name)]);
    const calls = [...this.#applied].map((_, index) => `set_config($${2 * index + 1}, $${2 * index + 2}, true)`);
    const steps: Step[] = calls.length > 0 ? [{ text: `select ${calls.join(", ")}`, values }] : [];
    return Object.keys(settings).length > 0 ? [...steps, this.checkPolicies(settings)] : steps;
  }

  /** Asks the catalog. A read whose rows were cut short may have closed the connection, and then another is opened. */
  async #ask(step: Step): Promise<unknown> {
    if (this.isOpen) return succeeded(await this.#channel.send([step]));
    const other = new Channel(await this.connectAgain(AbortSignal.timeout(RECONNECT_MILLISECONDS)));
    return other
      .send([step])
      .then(succeeded)
      .finally(() => other.close());
  }

  #resetOrClose(): Promise<void> {
    return this.reset().catch(() => void this.close());
  }

  /** Has the server check a statement, and say which types it infers for the parameters and the columns. */
  async #describe(text: string): Promise<Outcome> {
    const outcome = await this.#channel.send([{ text, onlyDescribe: true }]);
    // The error may be the server's last word, and the reset finds that out.
    if (outcome.error) this.#isClean = false;
    return succeeded(outcome);
  }

  /** The statement's `onRow` fills `result`. */
  async #readAlone(statement: Step, result: Rows, query: Query): Promise<Rows> {
    let timer: NodeJS.Timeout | undefined;
    const onRow: Step["onRow"] = (...row) => {
      if (statement.onRow?.(...row)) return true;
      timer = setTimeout(() => this.close(), DRAIN_MILLISECONDS);
      return false;
    };
    const reading: Step[] = [{ text: "begin read only" }, ...this.#apply(query), { ...statement, onRow }];
    const guard = query.isAdHoc ? writeGuard() : undefined;
    if (guard) reading.push(guard.step);
    const { tags, error, isMisread } = await this.#channel.send(
      [...reading, ROLLBACK, ...this.#cleaning.afterEnd],
      query.maxBytes,
    );
    clearTimeout(timer);
    if (!error) {
      guard?.throwIfWritten();
      return result;
    }
    this.#isClean = false;
    await this.#resetOrClose();
    const hasEveryWantedRow = result.truncated || (tags.length >= reading.length && !isMisread);
    if (hasEveryWantedRow) return result;
    if (error instanceof OversizedError) return { ...result, truncated: true };
    throw error;
  }
}
