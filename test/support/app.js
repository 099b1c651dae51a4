import { onTestFinished } from "vitest";
import { createApp } from "../../src/app/app.js";
import { converse } from "../../src/app/replay/converse.js";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { project } from "./project.js";

export async function manifestOf(written) {
  const { manifest, diagnostics } = await loadManifest(project({ "manifest/a.yaml": written }), features);
  if (diagnostics.length > 0) throw new Error(JSON.stringify(diagnostics));
  return manifest;
}

/** An app in this process, so that a test can see what ran. `handler: x.ts` calls `handlers.x`. */
export async function appOf(written, handlers = {}, options = {}) {
  const logged = [];
  const importHandler = async (reference) => handlers[reference.replace(".ts", "")];
  const log = (message) => logged.push(message);
  const app = await createApp({ ...features, manifest: await manifestOf(written), importHandler, log, ...options });
  onTestFinished(app.close);
  const call = (name, input, requester = {}) => app.request("tools/call", { name, arguments: input }, requester);
  return { app, call, logged, importHandler };
}

/** The same calls as `toolsheet call` makes them, whose errors name the project's own parts. */
export const asAuthor = (call) => (name, input, requester) => call(name, input, { via: "author", ...requester });

/** `appOf`, for tests of what an error tells the author. */
export async function authorsAppOf(...args) {
  const made = await appOf(...args);
  return { ...made, call: asAuthor(made.call) };
}

/** The text of an answer, with "error: " before it if it failed. */
export const said = (answer) =>
  "failure" in answer ? `error: ${answer.message}` : answer.result.content.map(({ text }) => text).join("\n");

/** Calls a tool as a client that accepts every question, and gives its text. `onAsk` sees each question first. */
export async function accepting(call, name, input, onAsk = () => {}) {
  const ask = async (question, key) => (await onAsk(key, question)) ?? { action: "accept", content: {} };
  return said(await converse({ capabilities: { elicitation: {} } }, (requester) => call(name, input, requester), ask));
}

export const QUESTION = { message: "Go on?", schema: { properties: {} } };
export const callerWith = (...scopes) => ({ caller: { id: "ada", claims: { sub: "ada" }, scopes } });

/** The code and message of each diagnostic. */
export async function faultsOf(written) {
  const { diagnostics } = await loadManifest(project({ "manifest/a.yaml": written }), features);
  return diagnostics.map(({ code, message }) => `${code}: ${message}`);
}
