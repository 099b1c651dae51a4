// The one way to a source or a program, for bindings and `ctx.sources` alike.

import type { CannedReplies, Reply as CannedReply, Recorder } from "../../manifest/tests.js";
import { actionsOf, type Mask, maskedFields } from "../../manifest/types.js";
import { type Effect, InDoubtError } from "../../util/errors.js";
import { type Dict, own } from "../../util/json.js";
import { forAuthor, joined, say, setBy } from "../../util/words.js";
import type { Call } from "../call.js";
import { Fault } from "../fault.js";
import { LoginNeeded } from "../login.js";
import type { Redactor } from "../redact.js";
import { perform } from "../replay/perform.js";
import { refuseAfterHiddenRead } from "../value/lend.js";
import { activeMasks } from "../value/withhold.js";
import { askToLogIn } from "./ask-login.js";
import { journalOf, roundOf, transactionsOf } from "./frame.js";
import { type Begin, OpenTransaction, type Transactions } from "./transaction.js";

/** Tells the door what is known of a write whose request is about to fail. Without a word, it was refused. */
export type NoteWrite = (effect: Effect | undefined) => void;

/** All that a kind of source says of one request. Its reply must be data that is never changed, since it may be kept. */
export interface SourceRequest<Reply> {
  source?: string;
  /** The request in words, such as `a POST to "crm"`. */
  what: string;
  writes: boolean;
  /** Set if an abort does not keep the other side from carrying it out. */
  outlivesAbort?: boolean;
  /** Tells it from the call's other requests, in the same way in every run. */
  identity(): [name: string, input: string];
  transaction?: OpenTransaction;
  send(noteWrite: NoteWrite): Promise<Reply>;
  /** What a write's reply shows of it. By default, that it took effect. */
  effectOf?(reply: Reply): Effect | undefined;
  canned: Canned<Reply>;
}

/** How a request looks to a test. */
export interface Canned<Reply> {
  sent(): Dict;
  /** The reply that a canned one stands for. `next` is for a retry. */
  read(reply: CannedReply, next: () => CannedReply): Reply | Promise<Reply>;
  /** The way back, for a recording. A failure may have a canned form too. */
  write(reply: Reply): CannedReply | undefined;
  writeFailure?(error: unknown): CannedReply | undefined;
  /** Whether a write may be sent all the same, since it will be undone or the other side says that it only reads. */
  isHarmless?(): boolean | Promise<boolean>;
}

function masksAround(call: Call | undefined): Mask[] {
  const entry = call?.route.entry;
  return entry ? [...actionsOf(entry).flatMap(({ masks = [] }) => masks), ...masksAround(call.parent)] : [];
}

const recorderOf = (call: Call): Recorder | undefined =>
  call.parent ? recorderOf(call.parent) : call.requester.recorder;

export class Door {
  constructor(
    private readonly connect: (source: string) => Promise<unknown>,
    private readonly isReadOnly: boolean,
    private readonly canned?: CannedReplies,
    private readonly redactor?: Redactor,
  ) {}

  /** A source, unless a test answers for all of it. */
  async open<Opened>(name: string): Promise<Opened | undefined> {
    return this.canned?.covers(name) ? undefined : ((await this.connect(name)) as Opened);
  }

  /** Throws if the call has ended, or may not write. */
  admit(call: Call, { writes, what }: Pick<SourceRequest<unknown>, "writes" | "what">, fix?: string): void {
    call.deadline?.throwIfEnded();
    if (writes) refuseAfterHiddenRead(call);
    if (!writes || !this.isReadOnly) return;
    const refusal = say`This server is read-only${setBy("--read-only")}, and ${forAuthor(what, "this call")} could change something.`;
    throw new Fault(joined([refusal, forAuthor(fix ?? "", "Use a tool that only reads.")], " "));
  }

  async send<Reply>(call: Call, request: SourceRequest<Reply>): Promise<Reply> {
    this.admit(call, request);
    // A call has a round if anything that it does after this could ask a question.
    if (!call.round) return this.#deliver(call, request);
    const { source, what, writes, transaction } = request;
    return perform(call, {
      identity: request.identity,
      source,
      writes: writes ? what : undefined,
      transaction,
      run: () => this.#deliver(call, request),
    });
  }

  /** Throws a source's error. If that is for want of a login, it first stops the call to ask for one, where it can. */
  async fail(call: Call, error: unknown): Promise<never> {
    if (error instanceof LoginNeeded && !this.canned) await askToLogIn(call, error, this.redactor);
    throw error;
  }

  /** Runs `work` in a transaction, or in a savepoint if one is open. `work` is given the transactions to pass on. */
  transact<Session, T>(
    call: Call,
    source: string,
    begin: Begin<Session>,
    work: (transactions: Transactions, opened: OpenTransaction<Session>) => Promise<T>,
  ): Promise<T> {
    call.deadline?.throwIfEnded();
    const around = transactionsOf(call);
    const outer = own(around, source) as OpenTransaction<Session> | undefined;
    const opened = new OpenTransaction(call, source, journalOf(call), begin, outer);
    // After a question, a transaction may be one that has committed, which must take no lock as it is gone through again.
    const beginsAtOnce = !this.canned?.covers(source) && !roundOf(call).isResumed;
    return opened.run(() => work({ ...around, [source]: opened as OpenTransaction }, opened), beginsAtOnce);
  }

  async #deliver<Reply>(call: Call, request: SourceRequest<Reply>): Promise<Reply> {
    const { what, writes, transaction, effectOf = () => "ran" } = request;
    if (!writes) return this.#fetch(call, request, () => {}).catch((error) => this.fail(call, error));
    const end = transaction ? undefined : call.writes.begin(what);
    let noted: Effect | undefined;
    try {
      const sent = this.#fetch(call, request, (effect) => {
        noted = effect ?? noted;
      });
      if (request.outlivesAbort) call.writes.noteSent(sent);
      const reply = await sent;
      const effect = effectOf(reply);
      if (effect) transaction?.noteWrite(what);
      end?.(effect);
      return reply;
    } catch (error) {
      const isInDoubt = error instanceof InDoubtError;
      // Nobody waited to hear how a request ended that was cut off with its call.
      end?.(noted ?? (isInDoubt || call.deadline?.hasEnded ? "unknown" : undefined));
      if (isInDoubt && transaction) call.writes.add(what, "unknown");
      // The run after a login sends the request again.
      if (noted) throw error;
      return this.fail(call, error);
    }
  }

  async #fetch<Reply>(call: Call, request: SourceRequest<Reply>, noteWrite: NoteWrite): Promise<Reply> {
    const [{ source, what, writes, canned, send }, test] = [request, this.canned ?? recorderOf(call)];
    if (!test) return send(noteWrite);
    const sent = { source, ...canned.sent() };
    const given = test.answer(sent);
    if (given) return canned.read(given, () => test.answer(sent) ?? given);
    // Only a test undoes anything.
    const lasts = writes && !(this.canned && (await canned.isHarmless?.()));
    const masks = masksAround(call);
    const [masked, hidden] = [maskedFields(masks), maskedFields(activeMasks(masks, call))];
    const record = test.allow(sent, { what, lasts, masked, hidden });
    const reply = await send(noteWrite).catch((error) => {
      record?.(canned.writeFailure?.(error), error);
      throw error;
    });
    record?.(canned.write(reply));
    return reply;
  }
}
