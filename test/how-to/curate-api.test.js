import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { connectForTest, MODERN, officialClient, textOf } from "../support/clients.js";
import { blocksOf } from "../support/docs.js";
import { corpusPath, corpusTest } from "../support/needs.js";
import { diagnosticsOf, project, toolsheet, write } from "../support/project.js";
import { dataIn, readOn } from "../support/read-on.js";
import { mockServer } from "../support/servers.js";
import { install, recipe, replay, run, starter } from "./recipe.js";

const { page, scripts } = recipe("curate-api");
const [importSome, checkTypo] = blocksOf(page, "console");
const [listDeploys] = blocksOf(page, "yaml");
const [removed, added] = [/^-(.*\n)/gm, /^\+(.*\n)/gm].map((lines) =>
  [...blocksOf(page, "diff")[0].matchAll(lines)].map(([, line]) => line).join(""),
);
const FILE = "manifest/netlify/deploy.yaml";
const TOKEN = "a-token-for-the-mock";

const readDocument = () => readFileSync(corpusPath("openapi/netlify-2.0.yaml"), "utf8");
const DEPLOYS = Array.from({ length: 650 }, (_, n) => ({
  id: `d${n}`,
  state: "ready",
  branch: "main",
  created_at: "2026-01-01T00:00:00Z",
  ssl_url: "https://shop.example.com",
}));

function netlify({ method, url }, response) {
  const query = new URL(url, "http://mock").searchParams;
  const [number, size] = ["page", "per_page"].map((name) => Number(query.get(name)));
  const body = method === "POST" ? DEPLOYS[7] : DEPLOYS.slice((number - 1) * size, number * size);
  response.setHeader("content-type", "application/json").end(JSON.stringify(body));
}

/** Uses the two curated tools as a client would, and gives the tool list by name. */
async function useTools(root) {
  const { url, requests } = await mockServer(netlify);
  const client = officialClient(MODERN, { capabilities: { elicitation: {} } });
  const [asked, actions] = [[], ["decline", "accept"]];
  client.setRequestHandler("elicitation/create", ({ params }) => {
    asked.push(params.message);
    return { action: actions.shift(), content: {} };
  });
  await connectForTest(MODERN, root, { client, env: { NETLIFY_URL: url } });
  const call = (name, input) => client.callTool({ name, arguments: { site_id: "shop", ...input } });

  expect(await call("roll_back", { deploy_id: "d7" })).toMatchObject({ isError: true });
  expect(requests).toEqual([]);
  const published = JSON.parse(textOf(await call("roll_back", { deploy_id: "d7" })));
  expect(published).toEqual({ state: "ready", url: "https://shop.example.com" });
  expect(asked).toEqual(Array(2).fill("Publish deploy d7 of shop?"));
  expect(requests).toMatchObject([
    { method: "POST", url: "/sites/shop/deploys/d7/restore", headers: { authorization: `Bearer ${TOKEN}` } },
  ]);

  const results = dataIn(await readOn((input) => call("list_deploys", input), { branch: "main" }));
  expect(requests[1].url).toBe("/sites/shop/deploys?branch=main&page=1&per_page=100");
  expect(results.length).toBeGreaterThan(1);
  expect(results.flatMap(({ items }) => items)).toEqual(
    DEPLOYS.map(({ id, state, created_at }) => ({ id, state, created_at })),
  );
  const { items } = JSON.parse(textOf(await call("list_deploys", { fields: ["branch"] })));
  expect(items[0]).toEqual({ branch: "main" });
  return Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
}

corpusTest("twelve tools are imported, curated and checked, and keep their edits through an update", async () => {
  const root = write(install(await starter()), { "netlify.yaml": readDocument(), ".env": `NETLIFY_TOKEN=${TOKEN}` });
  expect(await replay(root, importSome)).toEqual([0]);
  const imported = readFileSync(join(root, FILE), "utf8");
  const { description, input, fields } = parse(imported).tools.list_site_deploys;
  expect(description).toBe("GET /sites/{site_id}/deploys");
  expect([Object.keys(input.properties).length, fields.choices.length]).toEqual([8, 33]);

  const curated = imported
    .replace(/^ {2}list_site_deploys:.*?\n\n/ms, () => `${listDeploys.replace(/^(?=.)/gm, "  ")}\n`)
    .replace(removed, () => added);
  write(root, { [FILE]: curated.replace("ssl_url", "sslurl") });
  expect(await replay(root, checkTypo)).toEqual([0]);
  write(root, { [FILE]: curated });
  expect(await diagnosticsOf(root)).toEqual([]);
  const before = await useTools(root);
  expect(Object.keys(before).filter((name) => name !== "greet")).toHaveLength(12);

  const newer = parse(readDocument());
  newer.paths["/sites/{site_id}/deploys"].get.parameters.push({ name: "author", in: "query", type: "string" });
  newer.paths["/sites/{site_id}/deploys/{deploy_id}/restore"].post.description = "Restores a deploy.";
  newer.paths["/regions"] = { get: { operationId: "listRegions", responses: { 200: { description: "OK" } } } };
  write(root, { "netlify.yaml": JSON.stringify(newer) });
  expect(await run(root, scripts[0])).toContain("0 added, 1 updated, 0 removed, 1 conflict");
  expect(await diagnosticsOf(root)).toEqual([]);
  before.list_deploys.inputSchema.properties.author = { type: "string" };
  expect(await useTools(root)).toEqual(before);
});

corpusTest("the whole API is as large as the page says", async () => {
  const root = project({ "netlify.yaml": readDocument() });
  const { stdout } = await toolsheet(root, ["import", "openapi", "netlify.yaml", "--root", "."]);
  expect(page).toContain(`gives ${/Imported (\d+ tools)/.exec(stdout)[1]}`);
  const [, bytes] = /^Tools \((\d+) bytes/.exec((await toolsheet(root, ["list"])).stdout);
  expect(Number(bytes)).toBeGreaterThan(100_000);
});
