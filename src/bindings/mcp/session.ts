import {
  Client,
  type Progress,
  SseError,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import type { ToolResult } from "../../api/content.js";
import type { Context } from "../../api/context.js";
import type { SourceContext } from "../../app/binding.js";
import type { CallerHeaders } from "../../app/caller-headers.js";
import { LoginNeeded } from "../../app/login.js";
import { fillIfComplete, fillMembers } from "../../manifest/template.js";
import type { SchemaObject } from "../../schema/walk.js";
import { messageOf, UpstreamError } from "../../util/errors.js";
import type { Dict } from "../../util/json.js";
import { hasLongNumber } from "../../util/numbers.js";
import { VERSION } from "../../util/package.js";
import type { Fetch } from "../../util/proxied-fetch.js";
import { LONGEST_TIMER } from "../../util/units.js";
import { untilAborted } from "../../util/until-aborted.js";
import { quotable, withoutCredentials } from "../../util/url-credentials.js";
import type { Words } from "../../util/words.js";
import { say } from "../../util/words.js";
import { findProgram, minimalEnvironment } from "../command/process.js";
import { headersOfUrl } from "../http/basic.js";
import { Echoes } from "../http/echoes.js";
import { type SourceHeaders, sharedHeadersOf } from "../http/headers-spec.js";
import type { TokenSource } from "../http/oauth.js";
import type { OAuth } from "../http/oauth-spec.js";
import { encodeHeaders, fillHeaders } from "../http/request.js";
import { httpUrl } from "../http/send.js";
import type { Tls } from "../http/tls-spec.js";
import { overflowError } from "../overflow.js";
import { describeFailure, statusOf } from "./describe-failure.js";
import { type Attempt, Handshakes } from "./handshakes.js";
import type { Reader } from "./http-transports.js";
import { exactArguments, exactResult, fitted } from "./long-numbers.js";
import { StdioTransport } from "./stdio-transport.js";

export interface McpSourceSpec {
  command?: string[];
  env?: Dict<string>;
  url?: string;
  headers?: SourceHeaders;
  oauth?: OAuth;
  tls?: Tls;
}

/** The SDK puts no limit on the wait for an HTTP+SSE server's first event. */
const SSE_CONNECT_MS = 30_000;
const GOODBYE_MS = 1000;

export const answerOverflow = (maxBytes: number) => overflowError("The other server's answer", maxBytes);

/** One connection to another MCP server, and the calls that are running on it. It never reconnects. */
export class Session {
  readonly ready: Promise<Client>;
  readonly echoes?: Echoes;
  /** Set when the session must get no new call. */
  isRetired = false;
  #isClosed = false;
  #transport?: Transport;
  readonly #handshakes: Handshakes;
  #tools?: Tool[];
  #users = 0;
  #lastCall = 0;
  #callHeader?: string;
  readonly #calls = new Map<string, Reader & { fail(reason: Error): void }>();

  /** `maxBytes` limits a message that cannot be told to be one call's before it has been read. */
  constructor(
    spec: McpSourceSpec,
    context: SourceContext,
    readonly maxBytes: number,
    readonly tokens: TokenSource | undefined,
    private readonly fetch: Fetch,
    private readonly onClose: () => void,
    private readonly caller?: CallerHeaders,
  ) {
    this.echoes = Echoes.of(caller?.secrets);
    this.#handshakes = new Handshakes((attempt) =>
      spec.url === undefined ? this.#start(attempt, spec, context) : this.#reach(attempt, spec, context),
    );
    this.ready = this.#handshakes.ready.then(
      (client) => {
        this.#transport = client.transport;
        return Object.assign(client, { onclose: () => void this.close() });
      },
      (error) => {
        void this.close();
        const needed = [error, error?.cause, error?.data?.cause].find((cause) => cause instanceof LoginNeeded);
        if (needed) throw needed;
        const where = spec.url === undefined ? "\nAnything that its program printed is in this server's log." : "";
        throw new UpstreamError(say`The other server could not be reached: ${this.describe(error)}${where}`);
      },
    );
    // Every call that waited may have given up by the time it fails.
    this.ready.catch(() => {});
  }

  /** Like `ready`, for a call that can give up. */
  async connected(signal: AbortSignal): Promise<Client> {
    await this.#handshakes.wait(signal);
    return this.ready;
  }

  /** Only the other server knows whether it takes a long number as a number or as text. */
  async fit(name: string, input: Dict): Promise<Dict> {
    if (!hasLongNumber(input)) return input;
    const tools = this.#tools ?? (await this.listTools().catch(() => []));
    const schema = tools.find((tool) => tool.name === name)?.inputSchema;
    return schema ? fitted(input, schema as SchemaObject) : input;
  }

  /** Whether the server keeps state for this connection, which it can lose. */
  get hasId(): boolean {
    return this.#transport?.sessionId !== undefined;
  }

  /** Removes the caller's traded tokens and headers from something that the server said. */
  redact(text: string): string {
    const cleaned = this.echoes?.redactor.text(text) ?? text;
    return this.tokens?.redactor?.text(cleaned) ?? cleaned;
  }

  /** Keeps a retired session open until `work` is done. */
  async use<T>(work: () => Promise<T>): Promise<T> {
    this.#users++;
    try {
      return await work();
    } finally {
      this.#users--;
      if (this.isRetired) this.retire();
    }
  }

  async call(client: Client, name: string, input: Dict, context: Context, maxBytes: number): Promise<ToolResult> {
    const [id, controller] = [String(++this.#lastCall), new AbortController()];
    const { signal } = controller;
    const fail = (reason: unknown) => controller.abort(reason);
    const cancel = () => fail(context.signal.reason);
    context.signal.addEventListener("abort", cancel);
    this.#calls.set(id, { maxBytes, signal, fail, overflow: () => fail(answerOverflow(maxBytes)) });
    try {
      const options = {
        signal,
        headers: this.#callHeader ? { [this.#callHeader]: id } : undefined,
        // The SDK's timeout is pushed out of reach, so that only the call's own timeout applies.
        timeout: LONGEST_TIMER,
        onprogress: ({ progress, total, message }: Progress) =>
          context.progress(progress, total, message && this.redact(message)),
      };
      const exact = exactArguments(input);
      const _meta = exact ? { ...context.trace, ...exact } : context.trace;
      return exactResult((await client.callTool({ name, arguments: input, _meta }, options)) as ToolResult);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      context.signal.removeEventListener("abort", cancel);
      this.#calls.delete(id);
    }
  }

  describe(error: unknown): Words {
    return describeFailure(error, (text) => this.redact(text));
  }

  listTools(): Promise<Tool[]> {
    // With the list in its cache, the SDK would start to check the results of every later call.
    const options = { cacheMode: "bypass" } as const;
    return this.use(async () => {
      const { tools } = await (await this.ready).listTools(undefined, options).catch((cause) => {
        if (cause instanceof LoginNeeded) throw cause;
        // A handler may log this error, and the SDK's own holds the answer as it came.
        const kept = this.echoes ? { name: "SdkHttpError", data: { status: statusOf(cause) } } : cause;
        throw new UpstreamError(say`The other server failed: ${this.describe(cause)}`, { cause: kept });
      });
      this.#tools = tools;
      return tools;
    });
  }

  /** Closes the session once its calls have finished. */
  retire(): void {
    this.isRetired = true;
    if (this.#users === 0) void this.close();
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = this.isRetired = true;
    const transport = this.#transport;
    // Callers come and go, and their sessions would pile up at the server if they were only abandoned.
    if ((this.tokens?.redactor || this.caller) && this.hasId && transport instanceof StreamableHTTPClientTransport)
      await untilAborted(transport.terminateSession(), AbortSignal.timeout(GOODBYE_MS)).catch(() => {});
    await this.#handshakes.close();
    this.onClose();
  }

  /** Fails every call, when the stream that their answers share is lost. */
  #break(reason: Error): void {
    for (const call of this.#calls.values()) call.fail(reason);
    void this.close();
  }

  async #connect(attempt: Attempt, transport: Transport, mode: "auto" | "legacy"): Promise<Client> {
    if (attempt.isDropped) throw new Error("The source was closed.");
    const client = new Client({ name: "toolsheet", version: VERSION }, { versionNegotiation: { mode } });
    attempt.transport = transport;
    await client.connect(transport);
    return client;
  }

  async #start(attempt: Attempt, spec: McpSourceSpec, { root, scope, secrets }: SourceContext): Promise<Client> {
    const [program = "", ...args] = (spec.command ?? []).map((part) => String(fillIfComplete(part, scope)));
    const transport = new StdioTransport({
      program: findProgram(root, program),
      args,
      env: minimalEnvironment(root, fillMembers(spec.env, scope)),
      cwd: root,
      maxBytes: this.maxBytes,
      onOverflow: () => this.#break(answerOverflow(this.maxBytes)),
      log: (line) => process.stderr.write(`${secrets.text(line)}\n`),
    });
    return this.#connect(attempt, transport, "auto");
  }

  async #reach(attempt: Attempt, spec: McpSourceSpec, { scope, secrets }: SourceContext): Promise<Client> {
    const address = fillIfComplete(spec.url, scope) ?? "";
    if (!address) throw new Error(`"${quotable(spec.url ?? "")}" does not give a URL.`);
    const url = httpUrl(address);
    const common = encodeHeaders({ ...headersOfUrl(url, secrets), ...fillHeaders(sharedHeadersOf(spec), scope) });
    const headers = { ...common, ...this.caller?.headers };
    const { CALL_HEADER, StreamableTransport, sseTransport } = await import("./http-transports.js");
    this.#callHeader = CALL_HEADER;
    const shared = { maxBytes: this.maxBytes, overflow: () => this.#break(answerOverflow(this.maxBytes)) };
    const readerOf = (id?: string | null) => this.#calls.get(id ?? "") ?? shared;
    const settings = [withoutCredentials(url), headers, readerOf, this.fetch, this.tokens] as const;
    // The SDK would hide the issuer's refusal behind a failure of its own.
    await this.tokens?.get(new AbortController().signal);
    try {
      return await this.#connect(attempt, new StreamableTransport(...settings), "auto");
    } catch (error) {
      // The protocol says that these statuses may mean a server that has only the older transport.
      if (![400, 404, 405].includes(statusOf(error))) throw error;
      const connecting = this.#connect(attempt, sseTransport(...settings), "legacy");
      const client = await untilAborted(connecting, AbortSignal.timeout(SSE_CONNECT_MS)).catch((second) => {
        throw new Error(`${messageOf(error)}; and over HTTP+SSE: ${messageOf(second)}`);
      });
      client.onerror = (cause) => {
        // The SDK would open a new stream, whose session has had no handshake and knows none of the calls.
        if (cause instanceof SseError && !attempt.isDropped) this.#break(new Error("its event stream ended"));
      };
      return client;
    }
  }
}
