import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { connectForTest, ERAS } from "../support/clients.js";
import { corpusJson, corpusPath, corpusTest } from "../support/needs.js";
import { project, toolsheet, tsc } from "../support/project.js";
import { inBothDialects } from "../support/schemas.js";

const COUNTS = {
  github: 117,
  pagerduty: 103,
  kubernetes: 47,
  glovelly: 17,
  marginalis: 13,
  git: 12,
  everything: 13,
  filesystem: 14,
  memory: 9,
};

for (const [name, count] of Object.entries(COUNTS)) {
  corpusTest(`the ${count} tools of ${name} import, check, compile and are listed by both clients`, async () => {
    const root = join(project(), "new");
    expect(
      await toolsheet("/", ["import", "tools", corpusPath("tools", `${name}.json`), "--root", root]),
    ).toMatchObject({ status: 0, stderr: "" });
    expect((await toolsheet(root, ["check"])).stdout).toContain(`No faults in ${count} tools`);
    expect((await toolsheet(root, ["codegen", "--check"])).status).toBe(0);
    expect((await tsc(root)).stdout).toBe("");

    const mayBeAdded = (key, annotations) => annotations?.readOnlyHint && ["cursor", "fields"].includes(key);
    const essence = ({ name, description, annotations, inputSchema: { properties = {} } }) => [
      name,
      { description, annotations, keys: Object.keys(properties).filter((key) => !mayBeAdded(key, annotations)) },
    ];
    const original = Object.fromEntries(corpusJson("tools", `${name}.json`).tools.map(essence));
    for (const era of ERAS) {
      const { tools } = await (await connectForTest(era, root)).listTools();
      expect(Object.fromEntries(tools.map(essence))).toEqual(original);
      if (era === ERAS[0]) for (const tool of tools) inBothDialects(tool.inputSchema);
    }
  });
}

test("an import mends what check would refuse, says so, and overwrites nothing", async () => {
  const properties = {
    n: { type: "integer", minimum: 0, exclusiveMinimum: true, default: 0 },
    f: { type: "float" },
    far: { $ref: "https://example.com/s" },
  };
  const tools = [
    {
      name: "a/b c",
      description: "Costs ${price} #1",
      vendor: 1,
      inputSchema: { type: "object", required: ["ghost"], properties },
    },
    { name: "a_b_c", inputSchema: { type: "object" } },
  ];
  const root = project({ "tools.json": `\ufeff${JSON.stringify({ jsonrpc: "2.0", result: { tools } })}` });
  const { changed } = JSON.parse((await toolsheet(root, ["import", "tools", "tools.json", "--json"])).stdout);
  for (const word of ["renamed to a_b_c_2", "x-vendor", "default", "ghost", "float", "example.com", "closed"])
    expect(changed.join()).toContain(word);
  const listed = JSON.parse((await toolsheet(root, ["list", "--json"])).stdout).tools;
  expect(listed.find(({ name }) => name === "a_b_c").description).toBe("Costs ${price} #1");

  const before = readFileSync(join(root, "manifest/a-b-c.yaml"), "utf8");
  const again = await toolsheet(root, ["import", "tools", "tools.json"]);
  expect([again.status, again.stderr]).toEqual([1, expect.stringContaining("Nothing was written")]);
  expect(readFileSync(join(root, "manifest/a-b-c.yaml"), "utf8")).toBe(before);
});

test("a value that an import says it kept is in the manifest", async () => {
  const properties = { p: "string", properties: { type: "float" } };
  const root = project({ "tools.json": JSON.stringify([{ name: "a", inputSchema: { type: "object", properties } }]) });
  const { changed } = JSON.parse((await toolsheet(root, ["import", "tools", "tools.json", "--json"])).stdout);
  for (const note of ["kept as x-p", "kept as x-type"]) expect(changed.join()).toContain(note);
  expect(parse(readFileSync(join(root, "manifest/a.yaml"), "utf8")).tools.a.input.properties).toEqual({
    p: { "x-p": "string" },
    properties: { "x-type": "float" },
  });
  expect((await toolsheet(root, ["check"])).status).toBe(0);
});

const PAGE = { tools: [{ name: "a", inputSchema: { type: "object" } }], nextCursor: "2" };

test.each([
  ["a result", PAGE],
  ["a JSON-RPC response", { jsonrpc: "2.0", id: 1, result: PAGE }],
])("the import of %s says that the list has more pages", async (_, listed) => {
  const root = project({ "tools.json": JSON.stringify(listed) });
  const { skipped } = JSON.parse((await toolsheet(root, ["import", "tools", "tools.json", "--json"])).stdout);
  expect(skipped).toEqual([expect.stringContaining("the later pages")]);
});
