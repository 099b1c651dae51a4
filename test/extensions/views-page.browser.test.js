// The built-in page, under the extension's own host. views.browser.test.js puts a server behind it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT } from "../support/project.js";
import { browserTest, showView } from "../support/view-host.js";

const built = (name) => readFileSync(join(CHECKOUT, "dist", name), "utf8");
const MARKER = '<script type="application/json" id="view">{}</script>';
const TABLE = { table: { actions: [] } };
const CLOSE = { label: "Close", tool: "close", arguments: { id: { row: ["id"] } } };
const resultOf = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const failure = (text) => ({ isError: true, content: [{ type: "text", text }] });

async function open(config, rows, { isReadOnly = true, ...options } = {}) {
  const settings = JSON.stringify({ tool: { name: "open_tickets", isReadOnly }, ...config });
  const html = built("view.html").replace(MARKER, () => MARKER.replace("{}", () => settings));
  const view = await showView(html, { ...options, hostContext: { locale: "en-US", ...options.hostContext } });
  await view.send("sendToolInput", { arguments: { state: "open" } });
  const show = (value) => view.send("sendToolResult", resultOf(value));
  if (rows) await show(rows);
  return {
    ...view,
    show,
    says: (text) => expect.poll(view.text).toContain(text),
    column: (index) => expect.poll(async () => (await view.cells()).map((row) => row[index])),
  };
}

/** Keeps the texts that the chart draws from now on, and gives a function that reads them. */
async function watchCanvas({ frame }) {
  await frame.evaluate(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    window.drawn = new Set();
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
      window.drawn.add(text.replace(/\s/g, " "));
      fillText.call(this, text, ...rest);
    };
  });
  return () => frame.evaluate(() => [...window.drawn]);
}

/** Whether the canvas has at least so many pixels in the colour of each swatch in the legend. */
const paintedSeries = ({ frame }, pixels = 1) =>
  frame.evaluate((least) => {
    const canvas = document.querySelector("canvas");
    const data = canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    return [...document.querySelectorAll(".swatch")].map((swatch) => {
      const color = getComputedStyle(swatch).color.match(/\d+/g);
      let count = 0;
      for (let at = 0; at < data.length && count < least; at += 4)
        if (data[at + 3] > 100 && color.every((part, index) => Math.abs(data[at + index] - part) < 4)) count++;
      return count === least;
    });
  }, pixels);

test("the page is one file under 1 MB, with one marker, and its libraries' licences are shipped", () => {
  const html = built("view.html");
  expect(Buffer.byteLength(html)).toBeLessThan(1_000_000);
  expect(html.split(MARKER)).toHaveLength(2);
  // In a script, this would change where the browser takes it to end.
  expect(html).not.toContain("<!--");
  for (const name of ["chart.js", "preact", "@modelcontextprotocol/ext-apps"])
    expect(built("THIRD-PARTY-LICENSES.txt")).toContain(`# ${name}\n`);
});

browserTest("a table pages, sorts and filters from the keyboard, and reports its height", async () => {
  const rows = Array.from({ length: 23 }, (_, id) => ({
    id,
    city: id === 12 ? "Zürich" : `Town ${id}`,
    n: id || null,
  }));
  const view = await open(TABLE, { count: 23, hits: rows });
  await view.says("1–10 of 23 rows");
  const overflow = () => view.frame.evaluate(() => Math.abs(document.body.offsetHeight - innerHeight));
  await expect.poll(overflow).toBeLessThanOrEqual(1);
  await view.button("Next").press("Enter");
  await view.page.keyboard.press("Enter");
  await view.column(0).toEqual(["20", "21", "22"]);
  await expect.poll(overflow).toBeLessThanOrEqual(1);

  await view.button("N").press("Space");
  await view.column(0).toEqual(["1", "2", "3", "4", "5", "6", "7", "8", "9", "10"]);
  await view.page.keyboard.press("Space");
  await view.column(0).toEqual(["22", "21", "20", "19", "18", "17", "16", "15", "14", "13"]);
  expect(await view.frame.locator("th[aria-sort=descending]").innerText()).toBe("N");

  const filter = view.frame.getByRole("searchbox", { name: "Filter the rows" });
  await filter.fill("ZURI 12");
  await view.column(1).toEqual(["Zürich"]);
  await view.says("1 row, filtered from 23");
  await filter.fill("nowhere");
  await view.says("No row matches the filter.");
  expect(view.faults).toEqual([]);
});

browserTest("numbers and dates follow the host's locale, keep their digits, and ignore time zones", async () => {
  const columns = {
    customerId: [1234567, 20000, 3],
    year: [2026, 1999, 2001],
    total: [1234.5, 0.1 + 0.2, 99.25],
    exact: ["9007199254740993", "9007199254740992.50", "-10.10"],
    postal: ["94107", "10001", "60601"],
    day: ["2026-03-01", "2025-12-31", "2026-01-01"],
    start: ["2026-03-01T00:00:00.000Z", "2026-04-01T00:00:00Z", null],
    at: ["2026-03-01T00:30:00+02:00", "2026-02-28 23:00:00Z", "2026-03-08 02:30"],
    odd: ["2026-02-30", "2026-02-01", "2026-02-02"],
  };
  const rows = [0, 1, 2].map((at) => Object.fromEntries(Object.entries(columns).map(([key, all]) => [key, all[at]])));
  const timeZone = "America/Los_Angeles";
  const view = await open(TABLE, rows, { timezoneId: timeZone, hostContext: { timeZone } });
  await view.column(0).toEqual(["1234567", "20000", "3"]);
  await view.column(1).toEqual(["2026", "1999", "2001"]);
  await view.column(2).toEqual(["1,234.50", "0.30", "99.25"]);
  await view.column(3).toEqual(["9,007,199,254,740,993", "9,007,199,254,740,992.50", "-10.10"]);
  await view.column(4).toEqual(columns.postal);
  await view.column(5).toEqual(["Mar 1, 2026", "Dec 31, 2025", "Jan 1, 2026"]);
  await view.column(6).toEqual(["Mar 1, 2026", "Apr 1, 2026", ""]);
  await view
    .column(7)
    .toEqual(["Mar 1, 2026, 12:30 AM UTC+02:00", "Feb 28, 2026, 11:00 PM UTC", "Mar 8, 2026, 2:30 AM"]);
  await view.column(8).toEqual(columns.odd);
  await view.button("Exact").click();
  await view.column(0).toEqual(["3", "20000", "1234567"]);
  await view.button("At").click();
  await view.column(0).toEqual(["1234567", "20000", "3"]);
  await view.send("sendHostContextChange", { locale: "de-DE" });
  await view.column(2).toEqual(["1.234,50", "0,30", "99,25"]);
  await view.column(5).toEqual(["1. März 2026", "31. Dez. 2025", "1. Jan. 2026"]);
  expect(view.faults).toEqual([]);
});

browserTest("each state says what it is, and data is only ever text", async () => {
  const markup = '<img src="x"><b>bold</b>';
  const view = await open(TABLE);
  await view.says("Waiting for the result");
  await view.send("sendToolCancelled", { reason: markup });
  await view.says(`The call was cancelled\n\n${markup}`);
  await view.send("sendToolResult", failure(markup));
  await expect.poll(() => view.frame.getByRole("alert").innerText()).toBe(`The tool failed\n\n${markup}`);
  await view.show({ rows: [], truncated: false });
  await view.says("No rows");
  await view.send("sendToolResult", { content: [{ type: "text", text: "Just words." }] });
  await view.says("The result has no rows\n\nJust words.");
  await view.show({ rows: [{ [markup]: markup, nested: { a: [1] } }, { constructor: true }], truncated: true });
  await view.says("the result was cut after 2 rows");
  expect(await view.cells()).toEqual([
    [markup, '{"a":[1]}', ""],
    ["", "", "Yes"],
  ]);
  expect(await view.frame.locator("img, b").count()).toBe(0);
  expect(view.faults).toEqual([]);
});

browserTest(
  "a table names the columns that the data lacks, and hides actions that the host would not make",
  async () => {
    const table = { path: ["page", "hits"], columns: ["title", "owner"], actions: [CLOSE] };
    const view = await open(
      { table },
      { page: { hits: [{ key: 1, title: "A" }], truncated: true } },
      { capabilities: {} },
    );
    await view.says('The data has no columns "owner", "id". It has "key", "title".');
    await view.says("cut after 1 row.");
    await view.says("the actions are hidden");
    expect(await view.cells()).toEqual([["A", ""]]);
    await view.show({ hits: [] });
    await view.says('The result has no rows at "page.hits"');
  },
);

browserTest("an action is sent once, with the row's own values, and the view is read again", async () => {
  let rows = [10001, 10002, 10003].map((id) => ({ id, owner: { name: "A&B" }, cost: "1234.50" }));
  let [release, gate] = [];
  const extras = {
    note: { text: ["by ", { row: ["owner", "name"] }] },
    more: { list: [{ value: 1 }, { row: ["cost"] }] },
  };
  const actions = [{ ...CLOSE, arguments: { ...CLOSE.arguments, ...extras } }];
  const view = await open({ table: { actions } }, rows, {
    async callTool({ name, arguments: { id } }) {
      await gate;
      if (name === "close") rows = rows.filter((row) => row.id !== id);
      return resultOf(rows);
    },
  });
  // The second click of this double click comes when the next row has moved under the pointer.
  await view.button("Close, ID 10001").click();
  await view.column(0).toEqual(["10002", "10003"]);
  await view.page.mouse.down({ clickCount: 2 });
  await view.page.mouse.up({ clickCount: 2 });
  await view.says("Close: done.");

  gate = new Promise((resolve) => {
    release = resolve;
  });
  await view.button("Close, ID 10003").press("Enter");
  await view.page.keyboard.press("Enter");
  release();
  await view.column(0).toEqual(["10002"]);
  const close = (id) => ({ name: "close", arguments: { id, note: "by A&B", more: [1, "1234.50"] } });
  const refresh = { name: "open_tickets", arguments: { state: "open" } };
  expect(view.calls).toEqual([close(10001), refresh, close(10003), refresh]);
  await expect.poll(() => view.frame.evaluate(() => document.activeElement.ariaLabel)).toBe("Open tickets");
  expect(view.faults).toEqual([]);
});

browserTest("a failed action and a failed refresh are shown, and the rows stay", async () => {
  const callTool = ({ name }) => (name === "close" ? failure("It is locked.") : Promise.reject(new Error("Refused.")));
  const view = await open({ table: { actions: [CLOSE] } }, [{ id: 1 }], { callTool });
  await view.button("Close, ID 1").click();
  await view.says("Close failed. It is locked.");
  await expect.poll(view.text).toMatch(/could not be read again\. .*Refused\./);
  await view.column(0).toEqual(["1"]);
});

browserTest("a tool that writes is not called again, and a hole or a masked value is not sent", async () => {
  const actions = [{ label: "Drop", tool: "drop", arguments: { path: { text: ["drafts/", { row: ["file"] }] } } }];
  const rows = [
    { id: 1, file: null },
    { id: 2, file: "b" },
    { id: 3, file: "[MASKED]" },
  ];
  const view = await open({ table: { actions } }, rows, { isReadOnly: false, callTool: () => resultOf({}) });
  await view.button("Drop, ID 1").click();
  await view.says('Drop failed. This row has no "file".');
  await view.button("Drop, ID 3").click();
  await view.says(`Drop failed. This row's "file" is masked.`);
  await view.button("Drop, ID 2").click();
  await view.says("Drop: done.\n\nThe rows are from before this action.");
  expect(view.calls).toEqual([{ name: "drop", arguments: { path: "drafts/b" } }]);
});

const SALES = ["2026-03-01", "2026-01-01", "2026-02-01"].flatMap((month, index) => [
  { month, region: "North", total: 30000 + index * 5000 },
  { month, region: "South", total: `${10000 + index * 1000}.50` },
]);

for (const type of ["bar", "line", "area", "scatter"]) {
  browserTest(`chart: ${type} draws each series, in the order of its dates`, async () => {
    const chart = { type, x: "month", y: ["total"], series: "region" };
    const view = await open({ chart }, undefined, { timezoneId: "America/Los_Angeles" });
    const drawn = await watchCanvas(view);
    await view.show(SALES);
    await expect.poll(() => paintedSeries(view)).toEqual([true, true]);
    expect((await drawn()).filter((text) => /202/.test(text))).toEqual(["Jan 2026", "Feb 2026", "Mar 2026"]);
    expect(await drawn()).toContain("40K");
    await view.frame.getByRole("img", { name: /of Total by Month/ }).hover();
    await expect.poll(drawn).toContain(type === "scatter" ? "Feb 1, 2026" : "South: 12,000.50");
    await view.button("North").press("Enter");
    await expect.poll(() => paintedSeries(view)).toEqual([false, true]);
    expect(view.faults).toEqual([]);
  });
}

browserTest("lines measured at different times are joined up, and only the largest series are drawn", async () => {
  const rows = [3, 2, 1, 0].map((at) => ({ at, probe: at % 2 ? "odd" : "even", level: 1 + (at % 2) }));
  const view = await open({ chart: { type: "line", x: "at", y: ["level"], series: "probe" } }, rows);
  await expect.poll(() => view.frame.getByRole("listitem").allInnerTexts()).toEqual(["odd", "even"]);
  // Two dots alone are fewer than 100 pixels.
  await expect.poll(() => paintedSeries(view, 200)).toEqual([true, true]);
  await view.show(Array.from({ length: 12 }, (_, level) => ({ at: 1, probe: `p${level}`, level })));
  await view.says("Only the largest 10 of 12 series are drawn.");
  expect(await view.frame.getByRole("listitem").first().innerText()).toBe("p2");
});

browserTest("a pie adds rows up, joins its smallest slices, and says why it cannot be drawn", async () => {
  const view = await open({ chart: { type: "pie", x: "region", y: ["total"] } }, SALES);
  const legend = () => view.frame.getByRole("listitem").allInnerTexts();
  await expect.poll(legend).toEqual(["North\n105,000\n76.1%", "South\n33,001.50\n23.9%"]);
  await view.says('Rows with the same "region" are added up.');
  await view.show(Array.from({ length: 13 }, (_, index) => ({ region: `r${index}`, total: index + 1 })));
  await view.says("4 others\n10\n11.0%");
  expect(await paintedSeries(view)).toEqual(Array(10).fill(true));
  await view.show([{ region: `${"renewals/".repeat(30)}EMEA`, total: 1 }]);
  await view.says("EMEA");
  const isWhole = (name) => name.scrollWidth <= name.clientWidth && name.clientWidth < innerWidth;
  expect(await view.frame.locator(".name").evaluate(isWhole)).toBe(true);
  await view.show([{ region: "North", total: -1 }]);
  await view.says('A pie cannot show the negative numbers in "total".');
  await view.show([{ region: "North", total: "much" }]);
  await view.says('The column "total" must hold numbers, but has "much".');
  await view.show([{ region: "North", sum: 1 }]);
  await view.says('The data has no column "total". It has "region", "sum".');
  await view.button("Show table").press("Enter");
  await expect.poll(view.cells).toEqual([["North", "1"]]);
  expect(view.faults).toEqual([]);
});

browserTest("the page and its canvas follow the host's theme, font and room as they change", async () => {
  const variables = { "--color-background-primary": "light-dark(#fffff0, #000010)", "--font-sans": "monospace" };
  const chart = { type: "bar", x: "month", y: ["total"], series: "region" };
  const view = await open({ chart }, SALES, { hostContext: { theme: "light", styles: { variables } } });
  const background = () => view.frame.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  await expect.poll(background).toBe("rgb(255, 255, 240)");
  await expect.poll(() => paintedSeries(view)).toEqual([true, true]);
  expect(await view.frame.evaluate(() => getComputedStyle(document.body).fontFamily)).toBe("monospace");
  await view.send("sendHostContextChange", { theme: "dark", containerDimensions: { maxHeight: 300, width: 320 } });
  await view.page.setViewportSize({ width: 320, height: 800 });
  await expect.poll(background).toBe("rgb(0, 0, 16)");
  await expect.poll(() => paintedSeries(view)).toEqual([true, true]);
  await expect.poll(() => view.frame.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  await expect.poll(() => view.frame.evaluate(() => innerHeight)).toBeLessThanOrEqual(300);
  expect(view.faults).toEqual([]);
});
