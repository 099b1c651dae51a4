import { type Client, ProtocolError, type Tool } from "@modelcontextprotocol/client";
import type { ContentBlock, ToolResult } from "../../api/content.js";
import type { Context } from "../../api/context.js";
import { isToolError } from "../../api/errors.js";
import type { Connection, SourceContext } from "../../app/binding.js";
import type { Observed, Requester } from "../../app/call.js";
import type { CallerHeaders } from "../../app/caller-headers.js";
import type { NoteWrite } from "../../app/effects/door.js";
import { UpstreamError } from "../../util/errors.js";
import { type Dict, valueAt } from "../../util/json.js";
import { untilAborted } from "../../util/until-aborted.js";
import { say } from "../../util/words.js";
import { HttpClient } from "../http/client.js";
import { Credentials, tokenToTrade } from "../http/credentials.js";
import type { Echoes } from "../http/echoes.js";
import { logsIn } from "../http/oauth-spec.js";
import { isRefusal } from "../http/status.js";
import { PerCaller } from "../per-caller.js";
import { statusOf } from "./describe-failure.js";
import { answerOverflow, type McpSourceSpec, Session } from "./session.js";

export type { McpSourceSpec };

/**
 * Stopping a stream that calls share fails them all, so it is read at least this far, which is the SDK's own default.
 * A shorter answer that is over its call's limit fails only that call.
 */
const LEAST_SHARED_BYTES = 10 * 2 ** 20;
/** A caller's connection may hold a socket open, so fewer are kept than tokens. */
const MOST_CONNECTIONS = 250;

interface Terms {
  maxBytes: number;
  noteWrite: NoteWrite;
  /** Whose token is traded or whose headers are sent, if the source acts as the caller. */
  requester?: Requester;
  observed?: Observed;
}

/** A server answers 404, or often 400, for a session that it has lost. */
const mayBeLostSession = (error: unknown) => [400, 404].includes(statusOf(error));

/** Those statuses can also be about one call. A ping tells which. */
const hasLostSession = (client: Client, signal: AbortSignal) =>
  client.ping({ signal }).then(() => false, mayBeLostSession);

function withoutEchoes({ content, ...rest }: ToolResult, echoes: Echoes): ToolResult {
  // The redactor looks inside base64, which a search of its text would break.
  const isBinary = (block: ContentBlock) => "data" in block || (block.type === "resource" && "blob" in block.resource);
  const blocks = content.map((block) => (isBinary(block) ? echoes.redactor.data(block) : echoes.data(block)));
  return { content: blocks, ...(echoes.data(rest) as Dict) } as ToolResult;
}

function failureOf(error: unknown, noteWrite: NoteWrite, session: Session): unknown {
  const isAnswer = error instanceof ProtocolError || isRefusal(statusOf(error));
  const said = session.describe(error);
  if (!isAnswer && valueAt(error, ["wasSent"]) !== false) noteWrite("unknown");
  return isToolError(error) ? error : new UpstreamError(say`The other server failed: ${said}`);
}

/** The protocol has a client name the server that a login is for. */
function withResource(spec: McpSourceSpec): McpSourceSpec {
  const { oauth, url } = spec;
  return oauth && logsIn(oauth)
    ? { ...spec, oauth: { resource: url?.replace(/[?#].*|(?<=\/\/)[^/]*@/gs, ""), ...oauth } }
    : spec;
}

/**
 * Another MCP server, of any protocol revision. If the server exits or drops the session, the next call restarts it or
 * reconnects. If the source acts as the caller, each caller has a session of their own.
 */
export class Upstream implements Connection {
  #shared?: Session;
  /** The login that the shared session was opened under. */
  #loginId?: string;
  readonly #callers = new PerCaller<Session>(MOST_CONNECTIONS, (session) => session.retire());
  readonly #credentials: Credentials;
  /** A session that was replaced stays open until its calls have finished. */
  readonly #open = new Set<Session>();
  readonly #readOnly = new WeakMap<Session, Set<string>>();

  constructor(
    private readonly spec: McpSourceSpec,
    private readonly sourceContext: SourceContext,
  ) {
    this.#credentials = new Credentials(withResource(spec), sourceContext);
  }

  get actsAsCaller(): boolean {
    return this.#credentials.trades || this.#credentials.callerHeaders !== undefined;
  }

  get login() {
    return this.#credentials.login;
  }

  async call(name: string, input: Dict, context: Context, terms: Terms, mayRepeat = true): Promise<ToolResult> {
    const [{ signal }, { maxBytes, noteWrite, requester }] = [context, terms];
    signal.throwIfAborted();
    if (this.#credentials.loginFor(requester)) await this.#followLogin(signal);
    const session = this.#session(requester, maxBytes);
    const result = await session.use(async () => {
      const client = await session.connected(signal);
      const sent = await untilAborted(session.fit(name, input), signal);
      signal.throwIfAborted();
      return session.call(client, name, sent, context, maxBytes).catch(async (error) => {
        if (mayBeLostSession(error)) {
          const isLost = session.hasId && (await hasLostSession(client, signal));
          // With no session to lose, the server may have been replaced by one of another revision.
          if (isLost || !session.hasId) session.retire();
          // A server runs nothing for a session that it does not know, so the call can be sent on a new one.
          if (isLost && mayRepeat) return undefined;
        }
        if (terms.observed && statusOf(error)) terms.observed.status = statusOf(error);
        throw failureOf(error, noteWrite, session);
      });
    });
    if (!result) return this.call(name, input, context, terms, false);
    const json = JSON.stringify(result);
    if (!result.isError) noteWrite("ran");
    if (Buffer.byteLength(json) > maxBytes) throw answerOverflow(maxBytes);
    const redactor = session.tokens?.redactor;
    const cleaned = session.echoes ? withoutEchoes(result, session.echoes) : result;
    return redactor?.finds(json) ? (redactor.data(cleaned) as ToolResult) : cleaned;
  }

  listTools(): Promise<Tool[]> {
    return this.#session().listTools();
  }

  /** The tools that the server says change nothing. It is asked once for each session. */
  async readOnlyTools(
    requester: Requester,
    signal: AbortSignal = new AbortController().signal,
    mayRepeat = true,
  ): Promise<Set<string>> {
    if (this.#credentials.loginFor(requester)) await this.#followLogin(signal);
    const session = this.#session(requester);
    const known = this.#readOnly.get(session);
    if (known) return known;
    await session.use(() => session.connected(signal));
    const all = await session.listTools().catch((error) => {
      if (!mayRepeat || !mayBeLostSession(error.cause)) throw error;
      session.retire();
    });
    if (!all) return this.readOnlyTools(requester, signal, false);
    const tools = all.filter(({ annotations }) => annotations?.readOnlyHint === true);
    const names = new Set(tools.map(({ name }) => name));
    this.#readOnly.set(session, names);
    return names;
  }

  async probe(signal: AbortSignal): Promise<unknown> {
    await this.login?.probeIssuer();
    if (!this.actsAsCaller) return this.#session().ready;
    // No session can be opened without a caller, so this only reaches the issuer and the address.
    return new HttpClient({ ...this.spec, url: this.spec.url ?? "" }, this.sourceContext).probe(signal);
  }

  async close(): Promise<void> {
    const closing = Promise.all([...this.#open].map((session) => session.close()));
    this.#callers.clear();
    await Promise.all([closing, this.#credentials.close()]);
  }

  /** A server ties a session to the person who opened it, and a new login may be somebody else's. */
  async #followLogin(signal: AbortSignal): Promise<void> {
    const id = (await this.login?.current(signal))?.id;
    if (id === this.#loginId) return;
    this.#shared?.retire();
    this.#callers.clear();
    this.#loginId = id;
  }

  #session(requester?: Requester, maxBytes = 0): Session {
    if (this.actsAsCaller) {
      const token = this.#credentials.trades ? tokenToTrade(requester) : undefined;
      const caller = this.#credentials.headersFor(requester);
      const key = JSON.stringify([requester?.caller?.id, token, caller]);
      return this.#callers.use(key, (kept) => this.#usable(kept, maxBytes, requester, caller));
    }
    this.#shared = this.#usable(this.#shared, maxBytes);
    return this.#shared;
  }

  /** Gives `current`, or a session to replace it. */
  #usable(current: Session | undefined, maxBytes: number, requester?: Requester, caller?: CallerHeaders): Session {
    if (current && !current.isRetired && current.maxBytes >= maxBytes) return current;
    // A connection's limit is fixed when it opens, so an entry with a higher one needs another.
    current?.retire();
    const limit = Math.max(LEAST_SHARED_BYTES, maxBytes, current?.maxBytes ?? 0);
    const tokens = this.#credentials.tokensFor(requester);
    const session: Session = new Session(
      this.spec,
      this.sourceContext,
      limit,
      tokens,
      this.#credentials.fetch,
      () => this.#open.delete(session),
      caller,
    );
    this.#open.add(session);
    return session;
  }
}
