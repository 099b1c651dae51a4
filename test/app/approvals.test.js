import { join } from "node:path";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import Database from "libsql";
import { describe, expect, test } from "vitest";
import { diffManifests } from "../../src/tooling/diff/index.js";
import { accepting, appOf, callerWith, faultsOf, manifestOf, said } from "../support/app.js";
import { connectForTest, ERAS, LEGACY, MODERN, officialClient, textOf } from "../support/clients.js";
import { diagnosticsOf, project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

/** A forge whose pull request is another one at each read. */
async function forgeWith(confirm) {
  let reads = 0;
  const forge = await mockServer(({ method, body }, response) => {
    response.writeHead(200, { "content-type": "application/json" });
    response.end(method === "GET" ? JSON.stringify({ title: `Fix ${++reads}`, sha: `sha-${reads}` }) : body);
  });
  const steps = {
    pr: { http: { source: "forge", get: "/pr" } },
    merge: { confirm, http: { source: "forge", put: "/merge", body: { sha: "${steps.pr.sha}" } } },
  };
  const tools = { merge: { steps, select: "merge.sha" }, outer: { call: { tool: "merge" } } };
  const sent = () => forge.requests.map(({ method }) => method);
  return { sent, manifest: { sources: { forge: { http: { url: forge.url } } }, tools } };
}

describe("a step's confirm", () => {
  test.each(ERAS)("quotes an earlier step, and the step acts on what was shown (%s)", async (era) => {
    const { sent, manifest } = await forgeWith("Merge ${steps.pr.title}?");
    const [asked, actions] = [[], ["accept", "accept", "decline"]];
    const client = officialClient(era, { capabilities: { elicitation: { form: {} } } });
    client.setRequestHandler(era === MODERN ? "elicitation/create" : ElicitRequestSchema, ({ params }) => {
      asked.push(params.message);
      return { action: actions.shift(), content: {} };
    });
    await connectForTest(era, project({ "manifest/a.yaml": manifest }), { client });
    const call = async (name) => textOf(await client.callTool({ name }));
    expect([await call("merge"), await call("outer")]).toEqual(["sha-1", "sha-2"]);
    expect(await call("merge")).toContain('The person declined "Merge Fix 3?"');
    expect(asked).toEqual(["Merge Fix 1?", "Merge Fix 2?", "Merge Fix 3?"]);
    expect(sent()).toEqual(["GET", "PUT", "GET", "PUT", "GET"]);
  });

  test("is asked from inside a task", async () => {
    const { sent, manifest } = await forgeWith("Merge ${steps.pr.title}?");
    manifest.tools.merge.task = "required";
    const { app, call } = await appOf(manifest);
    const requester = { capabilities: { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } } };
    const { taskId } = (await call("merge", {}, requester)).result;
    const task = async () => (await app.request("tasks/get", { taskId }, requester)).result;
    await expect.poll(task).toHaveProperty("status", "input_required");
    const [[key, { params }]] = Object.entries((await task()).inputRequests);
    const answers = { [key]: { action: "accept" } };
    await app.request("tasks/update", { taskId, inputResponses: answers }, { ...requester, answers });
    await expect.poll(task).toHaveProperty("status", "completed");
    expect([params.message, textOf((await task()).result), sent()]).toEqual(["Merge Fix 1?", "sha-1", ["GET", "PUT"]]);
  });

  test("runs no step for a client that cannot ask, and takes no answer that was not asked for", async () => {
    const { sent, manifest } = await forgeWith("Merge ${steps.pr.title}?");
    const { call } = await appOf(manifest);
    expect([(await call("merge")).failure, sent()]).toEqual(["missing-capability", []]);
    const answers = { "merge/toolsheet-confirm": { action: "accept" } };
    const { questions } = await call("merge", {}, { capabilities: { elicitation: {} }, answers });
    expect([Object.keys(questions), sent()]).toEqual([Object.keys(answers), ["GET"]]);
  });

  test.each([
    ["nothing", "select 1", ["Close old?"], 1],
    ["what it quotes", "update jobs set title = 'new'", ["Close old?", "Close new?"], 1],
    ["another row of the same title", "update jobs set id = 2", ["Close old?", "Close old?"], 2],
  ])("in a transaction, asks again only if the read differs: %s", async (_, change, questions, closed) => {
    const file = join(project(), "data.db");
    const database = new Database(file);
    database.exec("create table jobs (id, title); insert into jobs values (1, 'old'); create table closed (id)");
    const steps = {
      job: { sql: { source: "db", one: true, query: "select id, title from jobs" } },
      close: {
        confirm: "Close ${steps.job.title}?",
        sql: { source: "db", write: true, query: "insert into closed values (${steps.job.id})" },
      },
    };
    const sources = { db: { sql: { url: `sqlite:${file}` } } };
    const { call } = await appOf({ sources, tools: { t: { transaction: "db", steps } } });
    const asked = [];
    await accepting(call, "t", {}, (_key, { params }) => {
      if (asked.push(params.message) === 1) database.exec(change);
    });
    const ids = database.prepare("select id from closed").all();
    expect([asked, ids.map(({ id }) => id)]).toEqual([questions, [closed]]);
    database.close();
  });

  test("guards a handler, and cannot quote what is absent or masked", async () => {
    let runs = 0;
    const guarded = (confirm) => ({
      mask: { fields: ["email"] },
      steps: { who: { handler: "who.ts" }, act: { confirm, handler: "act.ts" } },
    });
    const tools = {
      a: guarded("${steps.who.name}?"),
      b: guarded("${steps.who.email}?"),
      c: guarded("${steps.who.x}?"),
    };
    const { call } = await appOf({ tools }, { who: () => ({ name: "Ada", email: "a@b.example" }), act: () => ++runs });
    const asked = [];
    const run = (name) => accepting(call, name, {}, (_key, { params }) => void asked.push([params.message, runs]));
    expect([await run("a"), await run("b"), await run("c")]).toEqual([
      expect.stringContaining('"act":1'),
      expect.stringMatching(/^error: .*mask/s),
      expect.stringMatching(/^error: /),
    ]);
    expect([asked, runs]).toEqual([[["Ada?", 0]], 1]);
  });

  test("is checked at load", async () => {
    const withConfirm = (confirm) =>
      faultsOf({ tools: { t: { steps: { a: { text: "a", confirm }, b: { text: "b" } } } } });
    const written = ["${steps.b}?", { ask: "${steps.a}?" }, { unless: ["bot"] }, { ask: "Go?", unless: [] }, true];
    expect(await Promise.all(written.map(withConfirm))).toEqual(
      ["has not run yet", "has not run yet", "ask", "is empty", "cannot be"].map((text) => [
        expect.stringContaining(text),
      ]),
    );
    const tools = {
      pr: { output: { properties: { title: {} }, additionalProperties: false }, text: "{}" },
      t: { steps: { pr: { call: { tool: "pr" } }, b: { confirm: { ask: "${steps.pr.titel}?" }, text: "b" } } },
    };
    expect(await diagnosticsOf(project({ "manifest/a.yaml": { tools } }))).toContainEqual(
      expect.objectContaining({ hint: expect.stringContaining('"title"') }),
    );
  });
});

test("unless lets only a caller with all of its scopes through", async () => {
  const confirm = { ask: "Go?", unless: ["bot", "trusted"] };
  const tools = { entry: { confirm, text: "ran" }, step: { steps: { a: { confirm, text: "ran" } }, select: "a" } };
  const { call } = await appOf({ tools });
  for (const name of Object.keys(tools)) {
    expect(said(await call(name, {}, callerWith("bot", "trusted")))).toBe("ran");
    for (const requester of [callerWith("bot"), {}])
      expect(await call(name, {}, { ...requester, capabilities: { elicitation: {} } })).toHaveProperty("questions");
  }
});

describe("diff", () => {
  const ask = (...unless) => ({ confirm: unless.length > 0 ? { ask: "Go?", unless } : "Go?", text: "a" });
  const write = { handler: "a.js" };
  test.each([
    ["removed", ask(), { text: "a" }, ["weaker"]],
    ["given an unless", ask(), ask("bot"), ["weaker"]],
    ["with fewer scopes to have", ask("bot", "ops"), ask("bot"), ["weaker"]],
    ["with more scopes to have", ask("bot"), ask("bot", "ops"), ["breaking"]],
    ["with another scope", ask("bot"), ask("ops"), ["breaking weaker"]],
    ["for every caller now", ask("bot"), ask(), ["breaking"]],
    ["in its long form", ask(), { confirm: { ask: "Go?" }, text: "a" }, []],
    ["in other words", ask(), { confirm: "Sure?", text: "a" }, [""]],
    ["added to a step", { steps: { a: { text: "a" } } }, { steps: { a: ask() } }, ["breaking"]],
    ["taken off a step", { steps: { a: ask() } }, { steps: { a: { text: "a" } } }, ["weaker"]],
    ["passed by a write", { steps: { a: ask(), b: write } }, { steps: { b: write, a: ask() } }, ["weaker"]],
  ])("of a confirm %s", async (_, before, after, expected) => {
    const [was, is] = await Promise.all([before, after].map((t) => manifestOf({ tools: { t } })));
    const changes = diffManifests(was, is).filter(({ path }) => path.startsWith("confirm"));
    const marks = ({ breaking, weakens }) => [breaking && "breaking", weakens && "weaker"].filter(Boolean).join(" ");
    expect(changes.map(marks)).toEqual(expected);
  });

  test("shows a weaker confirm of a called tool, and fails on it with --strict", async () => {
    const [base, root] = [ask(), ask("bot")].map((inner) =>
      project({
        "manifest/a.yaml": { tools: { t: { call: { tool: "inner" } }, inner: { ...inner, internal: true } } },
      }),
    );
    const [plain, strict] = await Promise.all(
      [[], ["--strict"]].map((more) => toolsheet(root, ["diff", base, ...more])),
    );
    expect([plain.status, strict.status, plain.stdout]).toEqual([
      0,
      1,
      "weaker    tool t: confirm of inner: now lets callers with bot through\n\n1 change, 0 breaking, 1 weaker.\n",
    ]);
  });
});

describe("--tools", () => {
  const tools = {
    first: { call: { tool: "helper" }, tags: ["a"] },
    second: { text: "2", annotations: { readOnlyHint: false } },
    helper: { text: "helped" },
    hidden: { text: "h", internal: true },
  };
  const manifest = { tools, prompts: { hello: { text: "Hi" } } };

  test("serves the tools named, which can still call the rest", async () => {
    const root = project({ "manifest/a.yaml": manifest });
    const client = await connectForTest(LEGACY, root, { args: ["--tools", "first,second"] });
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["first", "second"]);
    expect((await client.listPrompts()).prompts).toHaveLength(1);
    expect(textOf(await client.callTool({ name: "first" }))).toBe("helped");
    await expect(client.callTool({ name: "helper" })).rejects.toThrow("helper");
    const { status, stderr } = await toolsheet(root, ["list", "--tools", "frist"]);
    expect([status, stderr]).toEqual([1, expect.stringContaining('Did you mean "first"')]);
  });

  test.each([
    [{ tools: ["hidden"] }, "is internal"],
    [{ tools: ["second"], readOnly: true }, "--read-only leaves out"],
    [{ tools: ["second"], tags: ["a"] }, "--tags leaves out"],
  ])("refuses a tool that it could not serve: %j", async (flags, reason) => {
    await expect(appOf(manifest, {}, { flags })).rejects.toThrow(reason);
  });
});
