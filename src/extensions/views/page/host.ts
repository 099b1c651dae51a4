import { App } from "@modelcontextprotocol/ext-apps";
import { DISPLAY_MODES, type RowAction, type ToolResult, type ViewTool } from "../config.js";
import type { Answer } from "./answer.js";
import { argumentsOf } from "./arguments.js";
import { type Row, textIn } from "./data.js";
import { applyContext, localeOf } from "./theme.js";

/** A host may ask its user before it calls a tool, and the SDK's own limit is one minute. */
const CALL_TIMEOUT = 3_600_000;

/** What has become of the call that the view shows. */
export type Outcome =
  | { state: "waiting" }
  | { state: "done"; result: ToolResult }
  | { state: "failed" | "cancelled" | "unconnected"; reason?: string };

export interface Notice {
  text: string;
  isError?: boolean;
}

const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** The view's side of the conversation with its host. `onChange` is called whenever one of the fields has changed. */
export class Host {
  outcome: Outcome = { state: "waiting" };
  locale?: string;
  /** Counts the changes of theme, since a canvas does not follow CSS by itself. */
  themeVersion = 0;
  /** The action under way. There is one at a time, so that none is sent from rows that another has outdated. */
  running?: { action: RowAction; row: Row };
  /** How the last action went. */
  answer?: Answer;
  isRefreshing = false;
  /** Whether the rows are current. */
  notice?: Notice;
  isFullScreen = false;
  #input?: Record<string, unknown>;
  readonly #app = new App({ name: "toolsheet", version: "1" }, { availableDisplayModes: [...DISPLAY_MODES] });

  constructor(
    private readonly tool: ViewTool,
    private readonly onChange: () => void,
  ) {}

  get canCallTools(): boolean {
    return Boolean(this.#app.getHostCapabilities()?.serverTools);
  }

  /** Only a tool that changes nothing is called again. */
  get canRefresh(): boolean {
    return this.canCallTools && this.tool.isReadOnly && this.#input !== undefined;
  }

  get isBusy(): boolean {
    return this.running !== undefined || this.isRefreshing;
  }

  get hasFullScreen(): boolean {
    return this.#app.getHostContext()?.availableDisplayModes?.includes("fullscreen") ?? false;
  }

  async connect(): Promise<void> {
    const app = this.#app;
    app.addEventListener("toolinput", (input) => {
      this.#input = input.arguments ?? {};
    });
    app.addEventListener("toolresult", (result) => {
      [this.answer, this.notice] = [undefined, undefined];
      this.#settle(result.isError ? { state: "failed", reason: textIn(result) } : { state: "done", result });
    });
    app.addEventListener("toolcancelled", ({ reason }) => this.#settle({ state: "cancelled", reason }));
    app.addEventListener("hostcontextchanged", ({ displayMode }) => {
      if (displayMode) this.isFullScreen = displayMode === "fullscreen";
      this.#restyle();
    });
    app.onteardown = () => ({});
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#restyle());
    document.fonts.addEventListener("loadingdone", () => this.#restyle());
    try {
      await app.connect();
      this.isFullScreen = app.getHostContext()?.displayMode === "fullscreen";
      this.#restyle();
    } catch (error) {
      this.#settle({ state: "unconnected", reason: messageOf(error) });
    }
  }

  /** Runs an action on a row. Even one that fails may have changed something, so the rows are read again either way. */
  async run(action: RowAction, row: Row): Promise<void> {
    if (this.isBusy) return;
    this.running = { action, row };
    [this.answer, this.notice] = [undefined, undefined];
    this.onChange();
    let isSent = false;
    try {
      const input = argumentsOf(action, row);
      isSent = true;
      const result = await this.#call(action.tool, input);
      const text = textIn(result) || JSON.stringify(result.structuredContent) || "Done.";
      this.answer = { action, row, text, isError: false };
    } catch (error) {
      this.answer = { action, row, text: messageOf(error), isError: true };
    }
    this.onChange();
    const stale = "The rows are from before this action";
    if (isSent && this.canRefresh) await this.#read(`${stale}, since they could not be read again.`);
    else if (isSent) this.notice = { text: `${stale}.` };
    this.running = undefined;
    this.onChange();
  }

  dismissAnswer(): void {
    this.answer = undefined;
    this.onChange();
  }

  async refresh(): Promise<void> {
    if (this.isBusy) return;
    this.isRefreshing = true;
    [this.answer, this.notice] = [undefined, undefined];
    this.onChange();
    await this.#read("The rows could not be read again.");
    this.notice ??= { text: `Refreshed at ${new Date().toLocaleTimeString(this.locale)}.` };
    this.isRefreshing = false;
    this.onChange();
  }

  async toggleFullScreen(): Promise<void> {
    try {
      const { mode } = await this.#app.requestDisplayMode({ mode: this.isFullScreen ? "inline" : "fullscreen" });
      this.isFullScreen = mode === "fullscreen";
    } catch (error) {
      this.notice = { text: `The app did not change the view's size. ${messageOf(error)}`, isError: true };
    }
    this.onChange();
  }

  /** Has the host save a file, since a sandbox cannot. It gives false if the host cannot either, or does not. */
  async download(name: string, mimeType: string, text: string): Promise<boolean> {
    if (!this.#app.getHostCapabilities()?.downloadFile) return false;
    const resource = { uri: `file:///${encodeURIComponent(name)}`, mimeType, text };
    return this.#app.downloadFile({ contents: [{ type: "resource", resource }] }, { timeout: CALL_TIMEOUT }).then(
      ({ isError }) => !isError,
      () => false,
    );
  }

  async #read(ifFailed: string): Promise<void> {
    try {
      this.outcome = { state: "done", result: await this.#call(this.tool.name, this.#input ?? {}) };
    } catch (error) {
      this.notice = { text: `${ifFailed} ${messageOf(error)}`, isError: true };
    }
  }

  async #call(name: string, input: Record<string, unknown>): Promise<ToolResult> {
    const result = await this.#app.callServerTool({ name, arguments: input }, { timeout: CALL_TIMEOUT });
    if (result.isError) throw new Error(textIn(result));
    return result;
  }

  #settle(outcome: Outcome): void {
    this.outcome = outcome;
    this.onChange();
  }

  #restyle(): void {
    const context = this.#app.getHostContext() ?? {};
    applyContext(context);
    this.locale = localeOf(context);
    this.themeVersion++;
    this.onChange();
  }
}
