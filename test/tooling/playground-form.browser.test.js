import { expect } from "vitest";
import { browserTest, startDev, visit } from "../support/playground.js";
import { project, write } from "../support/project.js";

const string = { type: "string" };
const object = (properties, required) => ({ type: "object", properties, required });
const echo = (properties, rest) => ({ description: "Repeat.", input: { properties, ...rest }, handler: "echo.js" });
const pet = {
  oneOf: [
    object({ kind: { const: "cat" }, lives: { type: "integer" } }),
    object({ kind: { const: "dog" }, name: string }),
  ],
};

const tools = {
  create_issue_comment: echo({}),
  recreate_issue: echo({}),
  create_issue: echo({}),
  plain: echo({
    text: string,
    count: { type: "number" },
    flag: { type: "boolean" },
    tags: { type: "array", items: string },
  }),
  optional: echo({
    options: object({ depth: { type: "integer", default: 1 }, version: { const: 2 } }, ["version"]),
    pet,
    fixed: { const: "v1" },
    limit: { type: "integer", default: 10 },
    on: { type: "boolean", default: true },
    rows: { type: "array", minItems: 2, items: string },
  }),
  nullable: echo({ listed: { type: ["string", "null"] }, joined: { anyOf: [{ type: "integer" }, { type: "null" }] } }),
  free: echo({ anything: {}, described: { description: "No type." }, bag: { type: "object" } }),
  times: echo(Object.fromEntries(["time", "date-time", "date"].map((format) => [format, { ...string, format }]))),
  order: echo({
    name: { ...string, minLength: 2, maxLength: 9 },
    count: { type: "integer", minimum: 1, maximum: 5 },
    lines: { type: "array", maxItems: 3, items: object({ sku: string, size: { type: "integer", default: 1 } }) },
  }),
  lists: echo({
    of: {
      anyOf: [string, object({ id: string }), { type: "integer" }, { type: "number" }].map((items) => ({
        type: "array",
        items,
      })),
    },
  }),
  either: echo({ note: string }, pet),
  tree: echo(
    { node: { $ref: "#/$defs/node" } },
    { $defs: { node: object({ name: string, next: { $ref: "#/$defs/node" } }) } },
  ),
  long: echo(Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`f${index}`, { type: "integer" }]))),
};

let starting;
async function open(name, options) {
  starting ??= startDev(project({ "manifest/a.yaml": { tools }, "echo.js": "export default (input) => input;" }));
  const server = await starting;
  const tab = await visit(`${server.url}#tool/${name}`, options);
  const status = () => tab.page.getByRole("status").innerText();
  return { ...tab, server, status };
}

browserTest("three pasted lines keep their breaks and spaces", async () => {
  const { page, field, sent } = await open("plain");
  const text = " one\n\ttwo  \nthree\n";
  await page.evaluate((lines) => navigator.clipboard.writeText(lines), text);
  await field("text").press("ControlOrMeta+V");
  expect(await sent()).toEqual({ text });
});

browserTest("optional fields that are left untouched are not sent", async () => {
  const { sent, press, field } = await open("optional");
  expect(await sent()).toEqual({});
  expect(await field("limit").getAttribute("placeholder")).toBe("not sent; defaults to 10");
  await press("Fill in options");
  expect(await sent()).toEqual({ options: { version: 2 } });
  await press("Unset options");
  expect(await sent()).toEqual({});
});

browserTest("an optional boolean can be unset", async () => {
  const { sent, press, field } = await open("plain");
  for (const flag of [true, false]) {
    await field("flag").selectOption({ label: String(flag) });
    expect(await sent()).toEqual({ flag });
  }
  await field("flag").selectOption({ label: "not sent" });
  expect(await sent()).toEqual({});
  await field("flag").selectOption({ label: "false" });
  await press("Unset flag");
  expect(await sent()).toEqual({});
});

browserTest("a nullable field is one field that can be null", async () => {
  const { page, sent, press, field } = await open("nullable");
  await field("listed").fill("a");
  await field("joined").fill("3");
  expect(await page.locator(".field :is(input, textarea, select)").count()).toBe(2);
  expect(await sent()).toEqual({ listed: "a", joined: 3 });
  await press("Set null listed");
  await press("Set null joined");
  expect(await sent()).toEqual({ listed: null, joined: null });
  await field("listed").fill("null");
  await press("Unset joined");
  expect(await sent()).toEqual({ listed: "null" });
});

browserTest("a field of no type, or a bare object, is a JSON box", async () => {
  const { sent, press, field, textOf } = await open("free");
  await field("anything").pressSequentially("[1, null]");
  await field("described").fill('"7"');
  await field("bag").fill('{ "a": ');
  await press("Call");
  await textOf("Input").toContain('"bag" is not JSON');
  await field("bag").pressSequentially('{ "b": true } }');
  expect(await sent()).toEqual({ anything: [1, null], described: "7", bag: { a: { b: true } } });
});

browserTest("picking a branch fills in its tag, and drops the other's fields", async () => {
  const { sent, field, choose } = await open("optional");
  await field("Kind of pet").selectOption({ label: "kind: dog" });
  await field("pet.name").fill("Rex");
  expect(await sent()).toEqual({ pet: { kind: "dog", name: "Rex" } });
  await field("Kind of pet").selectOption({ label: "kind: cat" });
  expect(await sent()).toEqual({ pet: { kind: "cat" } });

  await choose("either");
  await field("note").fill("kept");
  await field("Kind of input").selectOption({ label: "kind: dog" });
  expect(await sent()).toEqual({ note: "kept", kind: "dog" });
});

browserTest("a time, picked or typed, is one that its format accepts", async () => {
  const { sent, field, status, textOf } = await open("times", { timezoneId: "Asia/Kolkata" });
  const whole = { time: "09:30:00+05:30", "date-time": "2026-03-01T09:30:00+05:30", date: "2026-03-01" };
  const short = { time: "09:30", "date-time": "2026-03-01T09:30", date: "2026-03-01" };
  const pasted = { time: "23:59:59.123Z", "date-time": "2026-03-01T01:02:03.456-08:00", date: "2026-12-31" };
  for (const [prefix, typed, wanted] of [
    ["Pick ", short, whole],
    ["", pasted, pasted],
    ["", short, whole],
  ]) {
    for (const [name, text] of Object.entries(typed)) await field(prefix + name).fill(text);
    expect([await sent(), await status()]).toEqual([wanted, "OK"]);
  }
  await textOf("Input").toContain("Sent as 09:30:00+05:30");
});

browserTest("picking another day keeps the time and its offset", async () => {
  const { sent, field } = await open("times", { timezoneId: "America/New_York" });
  await field("date-time").fill("2026-07-01T09:30:15.5Z");
  await field("Pick date-time").fill("2026-07-02T09:30");
  expect(await sent()).toEqual({ "date-time": "2026-07-02T09:30:15.5Z" });
});

browserTest("a date whose schema becomes a date-time is sent as the form says", async () => {
  const { server, sent, field, choose, textOf } = await open("plain", { timezoneId: "Asia/Kolkata" });
  const edit = (format) =>
    write(server.root, { "manifest/d.yaml": { tools: { dated: echo({ at: { ...string, format } }) } } });
  edit("date");
  await choose("dated");
  await field("at").fill("2026-03-01");
  edit("date-time");
  await textOf("Input").toContain("Sent as 2026-03-01T00:00:00+05:30");
  expect(await sent()).toEqual({ at: "2026-03-01T00:00:00+05:30" });
});

browserTest("a row of objects that is left blank is not sent", async () => {
  const { sent, field, press } = await open("order");
  await press("Add item to lines");
  expect(await sent()).toEqual({});
  await press("Add item to lines");
  await field("lines[0].sku").fill("a");
  await field("lines[1].sku").fill("b");
  await field("lines[0].sku").fill("");
  expect(await sent()).toEqual({ lines: [{ sku: "b" }] });
  await press("Set empty lines[0]");
  expect(await sent()).toEqual({ lines: [{}, { sku: "b" }] });
  for (const _ of [1, 2]) await press("Remove lines[0]");
  expect(await sent()).toEqual({});
});

browserTest("a field shows its bounds, and its error until it is edited", async () => {
  const { page, send, field, press, textOf } = await open("order");
  await textOf("Input").toMatch(/2 to 9 characters[\s\S]*integer · 1 to 5[\s\S]*at most 3 items/);
  await field("count").fill("9");
  for (const _ of [1, 2]) await press("Add item to lines");
  await field("lines[1].size").fill("big");
  await send();
  const errors = () =>
    page
      .locator("[aria-invalid=true]")
      .evaluateAll((fields) =>
        fields.map((box) => [box.ariaLabel, document.getElementById(box.getAttribute("aria-describedby")).textContent]),
      );
  // The server calls that row lines[0], since the blank one is not sent.
  const size = ["lines[1].size", expect.stringMatching(/^got "big"; expected/)];
  expect(await errors()).toEqual([["count", expect.stringMatching(/^got 9; expected/)], size]);
  await field("count").fill("2");
  expect(await errors()).toEqual([size]);
});

browserTest("a long integer in a number's field, or in one of no type, is refused", async () => {
  const { send, field, choose, textOf } = await open("plain");
  for (const [name, label] of [
    ["plain", "count"],
    ["free", "anything"],
  ]) {
    await choose(name);
    await field(label).fill("1234567890123456789");
    await send();
    await textOf("Result").toContain(`${label}: got 1234567890123456789; an integer beyond`);
  }
});

browserTest("kinds of array are told apart, and the choice is kept", async () => {
  const { sent, field, press, choose } = await open("lists");
  const names = ["array of string", "array of { id }", "array of integer", "array of number"];
  await field("Kind of of").waitFor();
  expect((await field("Kind of of").locator("option").allInnerTexts()).slice(1)).toEqual(names);
  const picked = () => field("Kind of of").evaluate((box) => box.selectedOptions[0].text);
  await field("Kind of of").selectOption({ label: names[3] });
  await press("Add item to of");
  await field("of[0]").fill("7");
  await press("JSON");
  await press("Form");
  await choose("plain");
  await choose("lists");
  expect([await picked(), await sent()]).toEqual([names[3], { of: [7] }]);
  await press("JSON");
  await field("Input as JSON").fill('{ "of": [{ "id": "a" }] }');
  await press("Form");
  expect(await picked()).toBe(names[1]);
});

browserTest("Ctrl+Enter calls just after a tool is opened, and after Set null", async () => {
  const { page, send, sent, field, press } = await open("plain");
  const call = () => page.keyboard.press("Control+Enter");
  await page.locator("h1").waitFor();
  await field("Filter").fill("nullable");
  const body = await send(() => page.keyboard.press("Enter").then(call));
  expect(JSON.parse(body).name).toBe("nullable");
  await press("Set null listed");
  expect(await sent(call)).toEqual({ listed: null });
});

browserTest("an edited schema sends no stale key or default", async () => {
  const { server, sent, field, choose, press, page } = await open("plain");
  const edit = (properties) => write(server.root, { "manifest/b.yaml": { tools: { edited: echo(properties) } } });
  const size = (value) => ({ type: "integer", default: value });
  edit({
    kept: string,
    gone: string,
    size: size(1),
    deep: object({ a: string, b: string }),
    mode: { enum: ["x", "y"] },
  });
  await choose("edited");
  await press("Fill in deep");
  for (const name of ["kept", "gone", "deep.a", "deep.b"]) await field(name).fill("v");
  await field("mode").selectOption({ label: "y" });
  edit({ kept: string, size: size(2), deep: object({ a: string }), mode: { enum: ["x", "z"] } });
  await field("gone").waitFor({ state: "detached" });
  expect(await sent()).toEqual({ kept: "v", deep: { a: "v" } });
  expect(await page.locator(".result pre").first().innerText()).toContain('"size": 2');

  await press("JSON");
  edit({ kept: string });
  await expect.poll(() => field("Input as JSON").inputValue()).not.toContain("deep");
  expect(await sent()).toEqual({ kept: "v" });
});

browserTest("an input outlasts a visit to another tool, even an unfinished one", async () => {
  const { sent, field, choose, press } = await open("plain");
  await field("text").fill("kept");
  await choose("free");
  await press("JSON");
  await field("Input as JSON").fill('{ "bag": ');
  await choose("plain");
  expect([await field("text").inputValue(), await sent()]).toEqual(["kept", { text: "kept" }]);
  await press("Clear");
  expect(await sent()).toEqual({});
  await choose("free");
  expect(await field("Input as JSON").inputValue()).toBe('{ "bag": ');
});

for (const [width, height] of [
  [1366, 650],
  [900, 600],
  [390, 700],
]) {
  browserTest(`a long form's result or error comes into view at ${width} by ${height}`, async () => {
    const { page, field, send } = await open("long", { viewport: { width, height } });
    const isSeen = (element) => {
      const { left, top } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(left + 5, top + 10));
    };
    for (const [name, text, shown] of [
      ["f39", "1", '"f39": 1'],
      ["f0", "x", "Invalid arguments"],
    ]) {
      await field(name).fill(text);
      await send(() => page.keyboard.press("Control+Enter"));
      await expect.poll(() => page.locator(".result > pre", { hasText: shown }).evaluate(isSeen)).toBe(true);
    }
  });
}

for (const filter of ["create_issue", "create issue", "Create-Issue"]) {
  browserTest(`the filter "${filter}" and Enter open create_issue`, async () => {
    const { page, field } = await open("plain");
    await page.locator("h1").waitFor();
    await field("Filter").fill(filter);
    expect(await page.locator("nav a").count()).toBe(3);
    await page.keyboard.press("Enter");
    await expect.poll(() => page.locator("h1").innerText()).toBe("create_issue tool");
  });
}

browserTest("more than six tabs all call, and all follow an edit", async () => {
  const { page, server } = await open("plain");
  const tabs = [page];
  while (tabs.length < 7) {
    tabs.push(await page.context().newPage());
    await tabs.at(-1).goto(page.url());
  }
  write(server.root, { "manifest/c.yaml": { tools: { later: echo({}) } } });
  for (const tab of tabs) {
    await tab.locator("nav").getByText("later").waitFor();
    await tab.getByRole("button", { name: "Call" }).click();
    await expect.poll(() => tab.getByRole("status").innerText()).toBe("OK");
  }
});

browserTest("numbers keep their digits, and text that is no number is sent for the server to refuse", async () => {
  const { send, sent, field, press, status } = await open("plain");
  for (const digits of ["12345678901234567891", "-0.10", "1e3"]) {
    await field("count").fill("");
    await field("count").pressSequentially(digits);
    await press("JSON");
    await press("Form");
    expect(await send()).toContain(`{"count":${digits}}`);
  }
  await field("count").fill("1,5");
  expect([await sent(), await status()]).toEqual([{ count: "1,5" }, "Error"]);
});

browserTest("empty values, blank rows, moved rows and a recursive schema send what they show", async () => {
  const { sent, field, press, choose } = await open("plain");
  await press("Set empty text");
  await press("Set empty tags");
  expect(await sent()).toEqual({ text: "", tags: [] });
  for (const [index, text] of ["a", "b", "c", ""].entries()) {
    await press("Add item to tags");
    await field(`tags[${index}]`).fill(text);
  }
  await press("Raise tags[2]");
  await press("Remove tags[0]");
  expect(await sent()).toEqual({ text: "", tags: ["c", "b"] });
  await choose("tree");
  await press("Fill in node");
  await press("Fill in node.next");
  await field("node.next.name").fill("leaf");
  expect(await sent()).toEqual({ node: { next: { name: "leaf" } } });
});

browserTest("JSON that does not fit the form is shown, and sent unchanged", async () => {
  const { sent, field, press, faults } = await open("plain");
  const json = '{ "text": "a\\r\\nb", "count": [1], "flag": "yes", "tags": [null], "__proto__": 1 }';
  await press("JSON");
  await field("Input as JSON").fill(json);
  await press("Form");
  expect(await field("__proto__").inputValue()).toBe("1");
  expect(JSON.stringify(await sent())).toBe(JSON.stringify(JSON.parse(json)));
  expect(faults).toEqual([]);
});
