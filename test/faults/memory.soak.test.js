import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { ERAS, LEGACY, textOf, Wire } from "../support/clients.js";
import { project, write } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const MiB = 2 ** 20;
const input = { required: ["id"], properties: { id: { type: "integer" } } };
const FILES = {
  "manifest/a.yaml": {
    setup: "setup.js",
    tools: {
      heap: { handler: "h.js#heap" },
      work: { input, handler: "h.js#work" },
      fail: { input, handler: "h.js#fail" },
      guarded: { input, text: "${input.id}", rateLimit: "1000000/h", limits: { concurrent: 1000 } },
    },
    resources: { item: { uri: "item://{id}", text: "${input.id}" } },
  },
  // Each state is large, so that one which outlives its version shows.
  "setup.js": "export default () => ({ ballast: new Array(32_768).fill(0.5) });",
  "h.js": `import { getHeapCodeStatistics } from "node:v8";
import { ToolError } from "toolsheet";
export function work({ id }, { signal, progress }) {
  signal.addEventListener("abort", () => {});
  progress(1);
  return { id };
}
export function fail({ id }) {
  throw new ToolError("no " + id);
}
export async function heap() {
  for (let pass = 0; pass < 3; pass++) await new Promise((resolve) => setTimeout(resolve, 10, gc()));
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  // V8 goes on optimizing for a long time, and its machine code is no leak.
  return heapUsed + arrayBuffers - getHeapCodeStatistics().code_and_metadata_size;
}`,
};

const serve = (era, root, args) => Wire.open(era, root, { args, env: { NODE_OPTIONS: "--expose-gc" } });

/** The bytes that stay in use after `count` runs of `step`, once `warmUp` runs have filled the caches. */
async function growth(wire, { warmUp, count }, step) {
  const heap = async () => Number(textOf(await wire.call("heap")));
  let before;
  for (let index = 0; index < warmUp + count; index++) {
    if (index === warmUp) before = await heap();
    await step(index);
    wire.messages.length = 0;
  }
  return (await heap()) - before;
}

test.each(ERAS)("memory stays flat over 100,000 calls in %s", { timeout: 600_000 }, async (era) => {
  const wire = await serve(era, project(FILES));
  const kinds = [
    [(id) => wire.call("work", { id }, { _meta: { progressToken: id } }), '{\\"id\\":'],
    [(id) => wire.call("guarded", { id }), '"text":"'],
    [(id) => wire.call("fail", { id }), '"no '],
    [(id) => wire.call("work", { id: `x${id}` }), "integer"],
    [(id) => wire.request("resources/read", { uri: `item://${id}` }), '"contents"'],
  ];
  const unexpected = new Set();
  async function call(id) {
    const [send, expected] = kinds[id % kinds.length];
    const answer = JSON.stringify(await send(id));
    if (!answer.includes(expected)) unexpected.add(answer.replace(/\d+/g, "N"));
  }
  const batch = (index) => Promise.all(Array.from({ length: 250 }, (_, offset) => call(index * 250 + offset)));
  // One small object kept for each call would come to several times this.
  expect(await growth(wire, { warmUp: 40, count: 400 }, batch)).toBeLessThan(MiB);
  expect([...unexpected]).toEqual([]);
});

test("memory stays flat over 10,000 token renewals", { timeout: 600_000 }, async () => {
  let issued = 0;
  const api = await mockServer(({ url, headers }, response) => {
    api.requests.length = 0;
    if (url !== "/token") return response.end(issued % 100 ? "ok" : headers.authorization);
    issued++;
    response.end(JSON.stringify({ access_token: randomBytes(32).toString("base64url"), expires_in: 0 }));
  });
  const oauth = { tokenUrl: `${api.url}/token`, clientId: "me", clientSecret: "${env.SECRET}" };
  const root = project({
    ...FILES,
    ".env": "SECRET=not-a-real-secret",
    "manifest/b.yaml": {
      env: { SECRET: { secret: true } },
      sources: { api: { http: { url: api.url, oauth } } },
      tools: { echo: { http: { source: "api", get: "/echo" } } },
    },
  });
  const [wire, answers] = [await serve(LEGACY, root), new Set()];
  const call = async () => answers.add(textOf(await wire.call("echo")));
  // The spellings of each token, if they were kept, would come to several times this.
  expect(await growth(wire, { warmUp: 1000, count: 10_000 }, call)).toBeLessThan(MiB);
  expect([issued, [...answers]]).toEqual([11_000, ["ok", "Bearer [redacted]"]]);
});

test("memory stays flat over 200 reloads, apart from the modules of edited code", { timeout: 600_000 }, async () => {
  async function growthOver(edit) {
    const root = project(FILES);
    const wire = await serve(LEGACY, root, ["--watch"]);
    return growth(wire, { warmUp: 20, count: 200 }, async (id) => {
      const tool = { input: { properties: { id: { type: "integer", maximum: id } } }, handler: "h.js#work" };
      write(root, { ...edit(id), "manifest/b.yaml": { tools: { edited: { ...tool, select: `[id, \`${id}\`]` } } } });
      await expect
        .poll(async () => JSON.stringify(await wire.call("edited", { id })), { interval: 10 })
        .toContain(`[${id},${id}]`);
    });
  }
  const [manifest, code] = await Promise.all([
    growthOver(() => ({})),
    growthOver((id) => ({ "setup.js": `${FILES["setup.js"]} // ${id}` })),
  ]);
  expect(manifest).toBeLessThan(MiB);
  // The 200 states would come to 50 MiB.
  expect(code).toBeLessThan(8 * MiB);
});
