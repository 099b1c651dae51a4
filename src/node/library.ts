import type { CallOptions, Listings, LoadOptions, Project } from "../api/project.js";
import { converse } from "../app/replay/converse.js";
import { RequestHeaders } from "../app/request-headers.js";
import { toResult } from "../mcp/results.js";
import type { Diagnostic } from "../util/diagnostic.js";
import { type Dict, isObject } from "../util/json.js";
import { answerTo, EVERY_CAPABILITY } from "./answers.js";
import { callerWith } from "./auth/claims.js";
import type { Endpoint } from "./endpoint.js";
import { claimStdout, guardProcess } from "./guard.js";
import { findProject, inspectProject, openApp, reviewProject, validManifest } from "./project.js";
import { runUntilStopped } from "./run.js";
import { StdioServer } from "./stdio.js";

/** A `Headers` or a `Map` has no members of its own, and would count as empty. */
const isTextRecord = (value: unknown) =>
  isObject(value) && !(Symbol.iterator in value) && Object.values(value).every((item) => typeof item === "string");

export async function checkProject(options: LoadOptions): Promise<Diagnostic[]> {
  return (await reviewProject(findProject(options))).diagnostics;
}

export async function loadProject({ root, dotenv, env, ...endpointOptions }: LoadOptions): Promise<Project> {
  const app = await openApp(validManifest(await inspectProject(findProject({ root, dotenv }))), { env });
  let endpoint: Promise<Endpoint> | undefined;
  let isClosed = false;
  async function request<T>(method: string, params: Dict, options: CallOptions = {}): Promise<T> {
    const { signal, user, answers, confirm } = options;
    if (isClosed) throw new Error("This project has been closed. Load it again with loadProject.");
    if (user !== undefined && !isObject(user))
      throw new TypeError('user must be an object of claims, such as { sub: "ada" }.');
    if (options.headers !== undefined && !isTextRecord(options.headers))
      throw new TypeError('headers must be a plain object of texts, such as { "x-api-token": token }.');
    const headers = RequestHeaders.given(options.headers, app.manifest);
    // With no capabilities, nothing is ever asked.
    const capabilities = answers || confirm !== undefined ? EVERY_CAPABILITY : undefined;
    const outcome = await converse(
      { signal, via: "library", capabilities, headers, caller: user && callerWith(user, app.current) },
      (requester) => app.request(method, params, requester),
      async (question, key) => answerTo(question, key, options, "the call's options"),
    );
    return toResult(method, outcome, "legacy") as T;
  }
  return {
    root: app.manifest.root,
    async list() {
      const sections = Object.entries(app.current.catalog.sections);
      return structuredClone(
        Object.fromEntries(sections.map(([name, entries]) => [name, entries.map(({ listing }) => listing)])),
      ) as Dict & Listings;
    },
    callTool: (name, input, options) => request("tools/call", { name, arguments: input }, options),
    readResource: (uri, options) => request("resources/read", { uri }, options),
    getPrompt: (name, input, options) => request("prompts/get", { name, arguments: input }, options),
    serveStdio() {
      const { redactor } = app;
      guardProcess(redactor);
      return runUntilStopped(app, new StdioServer(app, process.stdin, claimStdout()));
    },
    fetch: async (request) => {
      endpoint ??= import("./endpoint.js").then((http) => http.createEndpoint(app, endpointOptions));
      return (await endpoint).fetch(request);
    },
    async close() {
      isClosed = true;
      await app.stop();
      await app.current.running.idle();
      await (await endpoint)?.close();
      await app.close();
    },
  };
}
