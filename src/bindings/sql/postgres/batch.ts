import pg from "pg";
import { types } from "./types.js";

export interface Step {
  text: string;
  values?: unknown[];
  /** Only asks for the types of the statement's parameters and columns. */
  onlyDescribe?: boolean;
  /** Returns false when it wants no more rows. */
  onRow?(columns: string[], values: unknown[], typeIds: number[]): boolean;
  onDone?(): void;
}

/** The messages that a batch sends, which the driver's published types describe wrongly. */
interface Wire {
  parse(message: { text: string }): void;
  bind(message: { values?: unknown[] }): void;
  describe(message: { type: "S" | "P" }): void;
  execute(): void;
  sync(): void;
}

const { prepareValue } = (pg as unknown as { utils: { prepareValue(value: unknown): unknown } }).utils;

/**
 * Statements that travel together, in one round trip. The server skips all that follow one that fails, and a pooler
 * keeps them on one server. Each goes by the extended protocol, which refuses a text that holds a second statement.
 * The driver calls the `handle` methods.
 */
export class Batch implements pg.Submittable {
  /** The command tag, such as `UPDATE 3`, of each step that has completed. */
  readonly tags: string[] = [];
  parameterTypes: number[] = [];
  /** The columns of the last step that described any. */
  fields: pg.FieldDef[] = [];
  /** The bytes that have arrived since the last whole row or notice. */
  pendingBytes = 0;
  /** Resolves when the server has answered, with the error if there was one. */
  readonly answered: Promise<Error | undefined>;
  #settle: (error?: Error) => void = () => {};
  #failure?: Error;
  #columns: string[] = [];
  #typeIds: number[] = [];
  #parsers: ((text: string) => unknown)[] = [];
  #onRow: Step["onRow"];
  readonly #steps: Step[];

  constructor(steps: Step[]) {
    this.#steps = steps.map((step) => ({ ...step, values: step.values?.map((value) => prepareValue(value)) }));
    this.answered = new Promise((resolve) => {
      this.#settle = resolve;
    });
  }

  submit(connection: pg.Connection): void {
    const wire = connection as unknown as Wire;
    connection.stream.cork();
    for (const { text, values, onlyDescribe, onRow } of this.#steps) {
      wire.parse({ text });
      if (onlyDescribe) wire.describe({ type: "S" });
      else {
        wire.bind({ values });
        if (onRow) wire.describe({ type: "P" });
        wire.execute();
      }
    }
    wire.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    this.fields = fields;
    this.#onRow = this.#steps[this.tags.length]?.onRow;
    this.#columns = fields.map(({ name }) => name);
    this.#typeIds = fields.map(({ dataTypeID }) => dataTypeID);
    this.#parsers = fields.map(({ dataTypeID }) => types.getTypeParser(dataTypeID) as (text: unknown) => unknown);
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    this.pendingBytes = 0;
    if (!this.#onRow) return;
    try {
      const values = fields.map((text, index) => (text === null ? null : this.#parsers[index]?.(text)));
      if (!this.#onRow(this.#columns, values, this.#typeIds)) this.#onRow = undefined;
    } catch (error) {
      this.#failure = error as Error;
      this.#onRow = undefined;
    }
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.#steps[this.tags.length]?.onDone?.();
    this.tags.push(text);
    this.#onRow = undefined;
  }

  handleEmptyQuery(): void {
    this.tags.push("");
  }

  handleError(error: Error): void {
    this.#settle(this.#failure ?? error);
  }

  handleReadyForQuery(): void {
    this.#settle(this.#failure);
  }

  /** Whether a row could not be read. The server knows nothing of that, and goes on. */
  get isMisread(): boolean {
    return this.#failure !== undefined;
  }

  // The link closes a connection that starts to copy.
  handleCopyInResponse(): void {}
  handleCopyData(): void {}
}
