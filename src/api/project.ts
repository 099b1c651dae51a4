import type { PromptResult, ResourceResult, ToolResult } from "./content.js";

export interface LoadOptions {
  /** The folder that holds `manifest/`. The default is the nearest such folder at or above the working directory. */
  root?: string;
  /** The env file to read in place of the root's `.env`. It must exist. A relative path starts at the working directory. */
  dotenv?: string;
  /** The environment variables, which take precedence over the env file. The default is `process.env`. */
  env?: Record<string, string | undefined>;
  /** These two apply to `fetch`, and work like the flags `--allow-host` and `--allow-origin`. */
  allowHosts?: string[];
  allowOrigins?: string[];
  /** Makes `fetch` keep no sessions, like the flag `--stateless`. A serverless function needs it. */
  stateless?: boolean;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** The caller's claims, as a token would hold them. With it, scopes apply, and are granted as a token's are. */
  user?: Record<string, unknown>;
  /** The request's headers, for sources that refer to `${request.headers.…}`. */
  headers?: Record<string, string>;
  /** By question key: a form's values, "accept", "decline", "cancel", the model's text, or a list of root URIs. */
  answers?: Record<string, unknown>;
  /** The answer to the `confirm` of the entry, of its steps, and of each tool that it calls. */
  confirm?: boolean;
}

type Listing<Fields = object> = {
  name: string;
  title?: string;
  description?: string;
  [field: string]: unknown;
} & Fields;

/** The project's entries, as they are listed to clients. */
export interface Listings {
  tools: Listing<{ inputSchema: Record<string, unknown>; outputSchema?: Record<string, unknown> }>[];
  resources: Listing<{ uri: string }>[];
  resourceTemplates: Listing<{ uriTemplate: string }>[];
  prompts: Listing[];
}

/** A loaded project. Its calls take the same path as a client's, and throw a `ProtocolError` where a client would get one. */
export interface Project {
  readonly root: string;
  list(): Promise<Listings>;
  callTool(name: string, input?: Record<string, unknown>, options?: CallOptions): Promise<ToolResult>;
  readResource(uri: string, options?: CallOptions): Promise<ResourceResult>;
  getPrompt(name: string, input?: Record<string, unknown>, options?: CallOptions): Promise<PromptResult>;
  /** Takes over the process's stdin and stdout. Resolves, with the project closed, when the client has gone. */
  serveStdio(): Promise<void>;
  /** The HTTP endpoint. It answers paths that end in `/mcp` and `/health`. */
  fetch(request: Request): Promise<Response>;
  /** Waits for the calls under way, then runs the close hooks. */
  close(): Promise<void>;
}
