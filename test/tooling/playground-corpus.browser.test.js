import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect } from "vitest";
import { parse } from "yaml";
import { corpusJson, corpusPath, corpusTest } from "../support/needs.js";
import { browserTest, CHROMIUM, startDev, visit } from "../support/playground.js";
import { project, toolsheet } from "../support/project.js";
import { SEEDED } from "../support/schemas.js";

const words = fc.string({ unit: fc.constantFrom(...'a7 \n\t"\\<&é😀', "null", "${x}"), minLength: 1, maxLength: 6 });
const TIMES = { date: "2026-02-28", time: "23:59:01.5+02:00", "date-time": "2026-02-28T23:59:01Z" };

/**
 * Draws an input for a schema as its authors wrote it, with the steps by which a person enters it. It shares no code
 * with the form.
 */
function draw(root, gen) {
  const steps = [];
  const pick = (list) => list[gen(fc.nat, list.length - 1)];
  const resolve = ({ $ref, ...rest }) => ($ref ? { ...resolve(root.$defs[$ref.split("/").at(-1)]), ...rest } : rest);
  const onlyValue = (schema) => schema.const ?? (schema.enum?.length === 1 ? schema.enum[0] : undefined);
  function step(value, ...action) {
    steps.push(action);
    return value;
  }

  function members(schema, label, isBranch) {
    const pairs = Object.entries(schema.properties ?? {}).flatMap(([key, child]) => {
      const [member, path] = [resolve(child), label ? `${label}.${key}` : key];
      const isRequired = schema.required?.includes(key);
      // The form fills these in itself.
      if (onlyValue(member) !== undefined && (isRequired || isBranch)) return [[key, onlyValue(member)]];
      const isEntered = isRequired || (path.length < 80 && pick([true, true, false]));
      return isEntered ? [[key, enter(member, path)]] : [];
    });
    return Object.fromEntries(pairs);
  }

  function enter(given, label, isBranch) {
    const schema = resolve(given);
    const union = (schema.anyOf ?? schema.oneOf ?? [schema.type].flat().map((type) => ({ ...schema, type }))).map(
      resolve,
    );
    const branches = union.filter(({ type }) => type !== "null");
    const choices = "const" in schema ? [schema.const] : (schema.enum ?? (schema.type === "boolean" && [true, false]));
    if (choices) {
      const choice = pick(choices);
      return step(choice, "choose", label, [String(choice), JSON.stringify(choice)]);
    }
    if (branches.length < union.length && pick([true, false, false])) return step(null, "null", label);
    if (branches.length > 1) {
      const branch = pick(branches);
      step(undefined, "branch", `Kind of ${label}`, branches.indexOf(branch));
      return enter(branch, label, true);
    }
    if (branches.length < union.length || schema.anyOf || schema.oneOf) return enter(branches[0], label);

    const { type, format, items, properties = {} } = schema;
    if (type === "string") {
      if (!TIMES[format] && pick([true, false, false, false, false])) return step("", "press", `Set empty ${label}`);
      const text = TIMES[format] ?? gen(() => words);
      return step(text, "type", label, text);
    }
    if (type === "integer" || type === "number") {
      const number = type === "integer" ? gen(fc.maxSafeInteger) : gen(fc.integer) / 8;
      return step(number, "type", label, String(number));
    }
    if (type === "array" && items) {
      const length = pick([0, 1, 2]);
      if (length === 0) return step([], "press", `Set empty ${label}`);
      return Array.from({ length }, (_, index) => {
        step(undefined, "press", `Add item to ${label}`);
        return enter(items, `${label}[${index}]`);
      });
    }
    if (Object.keys(properties).length > 0 || schema.additionalProperties === false) {
      step(undefined, "open", `Fill in ${label}`);
      // A row that is left blank is not sent, unless one says so.
      return step(members(schema, label, isBranch), "open", `Set empty ${label}`);
    }
    const json = JSON.stringify(gen(fc.jsonValue, { maxDepth: 2 }), null, 1);
    return step(JSON.parse(json), "type", label, json);
  }
  return { input: members(root, ""), steps };
}

/** The tools as `import` writes them, but with a fixed reply, so that there are no handlers to compile. */
async function catalogueOf(tools) {
  const root = project({ "tools.json": JSON.stringify({ tools }) });
  expect((await toolsheet(root, ["import", "tools", "tools.json"])).status).toBe(0);
  const files = readdirSync(join(root, "manifest")).map((name) => {
    const file = parse(readFileSync(join(root, "manifest", name), "utf8"));
    const fixed = { handler: undefined, text: "ok" };
    for (const tool of Object.values(file.tools ?? {})) Object.assign(tool, fixed);
    return [`manifest/${name}`, JSON.stringify(file)];
  });
  return project(Object.fromEntries(files));
}

/** Runs in the page, since a round trip for each of thousands of steps would take minutes. */
async function perform({ name, steps }) {
  const find = (label) => document.querySelector(`form [aria-label="${CSS.escape(label)}"]`);
  const select = (box, index) => {
    box.selectedIndex = index;
    box.dispatchEvent(new Event("change", { bubbles: true }));
  };
  const choose = (label, texts) =>
    select(
      find(label),
      [...find(label).options].findIndex(({ text }) => texts.includes(text)),
    );
  const actions = {
    choose,
    press: (label) => find(label).click(),
    open: (label) => find(label)?.click(),
    null: (label) => (find(`Set null ${label}`) ? find(`Set null ${label}`).click() : choose(label, ["null"])),
    branch: (label, index) => select(find(label), index + 1),
    type(label, text) {
      find(label).focus({ preventScroll: true });
      document.execCommand("insertText", false, text);
    },
  };
  location.hash = `#tool/${name}`;
  while (document.querySelector("h1")?.firstChild.data !== name) await new Promise((resolve) => setTimeout(resolve));
  for (const [action, ...args] of steps) {
    try {
      actions[action](...args);
    } catch (error) {
      throw new Error(`${name}: could not ${action} ${args[0]}: ${error.message}`);
    }
    // React draws in a microtask.
    await Promise.resolve();
  }
  document.querySelector("form [type=submit]").click();
}

(CHROMIUM ? corpusTest : browserTest)(
  "for each real tool, the form sends exactly what was entered",
  async () => {
    const tools = readdirSync(corpusPath("tools")).flatMap((file) =>
      corpusJson("tools", file).tools.map((tool) => ({
        inputSchema: tool.inputSchema,
        description: tool.description,
        name: `${file.split(".")[0]}_${tool.name}`,
      })),
    );
    expect(tools).toHaveLength(345);
    const { url } = await startDev(await catalogueOf(tools));
    // A small window and an empty list leave the browser little to draw.
    const { page, field, faults } = await visit(url, { viewport: { width: 300, height: 200 } });
    await page.locator("h1").waitFor({ timeout: 120_000 });
    await field("Filter").fill("matches-no-tool-zzz");

    for (const [index, { name, inputSchema }] of tools.entries()) {
      const holds = fc.asyncProperty(fc.gen(), async (gen) => {
        const { input, steps } = draw(inputSchema, gen);
        const [request] = await Promise.all([page.waitForRequest(/\/call$/), page.evaluate(perform, { name, steps })]);
        expect(request.postDataJSON()).toEqual({ kind: "tool", name, input, answers: {} });
      });
      await fc.assert(holds, { seed: SEEDED.seed + index, numRuns: 1, unbiased: true, endOnFailure: true });
    }
    expect(faults).toEqual([]);
  },
  600_000,
);
