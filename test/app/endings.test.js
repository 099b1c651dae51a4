import { existsSync, linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { appOf } from "../support/app.js";
import { ERAS, LEGACY, serveTools, textOf, Wire } from "../support/clients.js";
import { project } from "../support/project.js";
import { mockServer } from "../support/servers.js";

/** A promise that the test settles. */
function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

test("a handler whose module loads after the timeout never starts", async () => {
  const module = `import { writeFileSync } from "node:fs";
await new Promise((resolve) => setTimeout(resolve, 1200));
console.error("loaded");
export default ({ a }) => writeFileSync(a, "");`;
  const { root, call, wire } = await serveTools(
    { t: { handler: "h.js", timeout: "300ms" } },
    { files: { "h.js": module } },
  );
  expect(await call("t", { a: join(root, "first") })).toMatch(/timed out .*in time\.$/);
  await expect.poll(() => wire.stderr).toContain("loaded");
  await expect.poll(() => call("t", { a: join(root, "second") })).toBe("");
  expect(existsSync(join(root, "first"))).toBe(false);
});

test("a call that is cancelled while its module loads never starts", async () => {
  const [loading, handler, cancel] = [gate(), vi.fn(), new AbortController()];
  const importHandler = () => loading.opened.then(() => handler);
  const { call } = await appOf({ tools: { t: { handler: "t.ts" } } }, {}, { importHandler });
  const answer = call("t", {}, { signal: cancel.signal });
  cancel.abort();
  loading.open();
  expect([(await answer).message, handler.mock.calls]).toEqual(["The call was cancelled.", []]);
});

test.each([
  ["it has returned", () => "done"],
  ["its timeout", () => new Promise(() => {})],
])("after %s, a handler's context sends no progress and starts no work", async (_, finish) => {
  let context;
  const t = (_input, given) => {
    context = given;
    return finish();
  };
  const { call } = await appOf({ tools: { t: { handler: "t.ts", timeout: "200ms" } } }, { t });
  const [progress, work] = [vi.fn(), vi.fn()];
  await call("t", {}, { progress });
  context.progress(1);
  await expect(context.once("late", work)).rejects.toThrow(/ended|timed out/);
  expect([progress.mock.calls, work.mock.calls]).toEqual([[], []]);
});

test.each([
  ["an entry's", {}, { limits: { concurrent: 1 } }],
  ["the server's", { limits: { concurrent: 1 } }, {}],
])("a handler that has timed out keeps its place under %s limit until it returns", async (_, server, own) => {
  const end = gate();
  const handler = vi.fn(() => end.opened);
  const { call } = await appOf({ server, tools: { t: { handler: "t.ts", timeout: "200ms", ...own } } }, { t: handler });
  const failures = [];
  while (failures.length < 4) failures.push((await call("t")).failure);
  expect([failures, handler.mock.calls.length]).toEqual([["failed", "busy", "busy", "busy"], 1]);
  end.open("ran");
  await sleep(0);
  expect((await call("t")).result.content[0].text).toBe("ran");
});

test("a failure says that a write ran, or may have, and says nothing of a read or a refusal", async () => {
  const api = await mockServer(({ url }, response) => {
    response.writeHead(url === "/refuse" ? 409 : 200, { "content-type": "application/json" });
    if (url !== "/hang") response.end('{"a":"text"}');
  });
  const tool = (method, path, more) => ({ http: { [method]: api.url + path }, ...more });
  const { call } = await serveTools(
    {
      post: tool("post", "/", { select: "abs(a)" }),
      get: tool("get", "/", { select: "abs(a)" }),
      slow: tool("post", "/hang", { timeout: "3s" }),
      refused: tool("post", "/refuse"),
    },
    { server: { maskErrors: true } },
  );
  const notices = [];
  for (const name of ["post", "get", "slow", "refused"])
    notices.push(/\nThe tool (itself ran|may have run)/.exec(await call(name))?.[1]);
  expect(notices).toEqual(["itself ran", undefined, "may have run", undefined]);
});

test.each([symlinkSync, linkSync])("the root's .env is not served under another name (%o)", async (link) => {
  const tool = { input: { required: ["v"], properties: { v: { type: "string" } } }, file: "conf/${input.v}" };
  const root = project({
    "conf/prod.env": "A=hidden",
    "conf/a.txt": "open",
    "manifest/a.yaml": { tools: { t: tool } },
  });
  link(join(root, "conf/prod.env"), join(root, ".env"));
  const wire = await Wire.open(LEGACY, root);
  expect([textOf(await wire.call("t", { v: "prod.env" })), textOf(await wire.call("t", { v: "a.txt" }))]).toEqual([
    '"conf/prod.env" is not a file that can be read.',
    "open",
  ]);
});

test("a flood of values is refused, in a message or inside a string, and a million pass", async () => {
  const list = { type: "array", items: { type: "object", properties: { n: { default: 1 } } } };
  const { wire, call } = await serveTools({ t: { input: { properties: { list } }, text: "ran" } });
  const many = (count) => `[${Array(count).fill("{}")}]`;
  const line = `{"jsonrpc":"2.0","id":"big","method":"tools/call","params":{"name":"t","arguments":{"list":${many(9_000_000)}}}}`;
  expect((await wire.exchange(line, "big")).error.message).toContain("over 1000000 values");
  expect(await call("t", { list: many(9_000_000) })).toContain("Invalid arguments");
  expect(await call("t", { list: Array(499_000).fill({}) })).toBe("ran");
});

test.each(ERAS)("a resource's contents carry its _meta, and a true label, in %s", async (era) => {
  const resource = (name, mimeType) => [
    name,
    { uri: `r://${name}`, mimeType, _meta: { a: 1 }, handler: `h.js#${name}` },
  ];
  const root = project({
    "h.js":
      'export const list = () => [1], text = () => "1", geo = () => ({}), own = () => ({ contents: [{ uri: "r://own", text: "" }] });',
    "manifest/a.yaml": {
      resources: Object.fromEntries([
        resource("list", "text/csv"),
        resource("text", "text/csv"),
        resource("geo", "application/geo+json"),
        resource("own"),
      ]),
    },
  });
  const wire = await Wire.open(era, root);
  const seen = [];
  for (const name of ["list", "text", "geo", "own"]) {
    const [{ mimeType, _meta }] = (await wire.request("resources/read", { uri: `r://${name}` })).result.contents;
    seen.push([mimeType, _meta]);
  }
  expect(seen).toEqual(
    ["application/json", "text/csv", "application/geo+json", undefined].map((type) => [type, { a: 1 }]),
  );
});
