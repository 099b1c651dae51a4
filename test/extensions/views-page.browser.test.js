// The built-in page, under the extension's own host. views.browser.test.js puts a server behind it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CHECKOUT } from "../support/project.js";
import { anyRows, asItCame } from "../support/view-cells.js";
import { browserTest, showView } from "../support/view-host.js";

const built = (name) => readFileSync(join(CHECKOUT, "dist", name), "utf8");
const MARKER = '<script type="application/json" id="view">{}</script>';
const TABLE = { table: { actions: [] } };
const CLOSE = { label: "Close", tool: "close", arguments: { id: { row: ["id"] } } };
const chartOf = (type, x, y, more) => ({
  chart: { type, x: x.name ? x : { name: x }, y: [y.name ? y : { name: y }], ...more },
});
const MONTH = { name: "month", format: "date" };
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
    answer: () => expect.poll(() => view.frame.locator(".answer > div").innerText()),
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

  await view.button("n").press("Space");
  await view.column(0).toEqual(["1", "2", "3", "4", "5", "6", "7", "8", "9", "10"]);
  await view.page.keyboard.press("Space");
  await view.column(0).toEqual(["22", "21", "20", "19", "18", "17", "16", "15", "14", "13"]);
  expect(await view.frame.locator("th[aria-sort=descending]").innerText()).toBe("n");

  const filter = view.frame.getByRole("searchbox", { name: "Filter the rows" });
  await filter.fill("ZURI");
  await view.column(1).toEqual(["Zürich"]);
  await view.says("1 row, filtered from 23");
  await filter.fill("nowhere");
  await view.says("No row matches the filter.");
  expect(view.faults).toEqual([]);
});

browserTest("a value is shown as it came, and a format follows the host's locale and no time zone", async () => {
  const given = {
    order_id: ["1001-01", "2025-10", "4111111111111111"],
    customerid: [100234, 20000, 3],
    balance: [100.1 + 200.2 - 300.3, 1250.5, 19.99],
    exact: ["9007199254740993", "9007199254740992.50", "-10.10"],
    day: ["2026-03-01", "2025-12-31T23:30:00-08:00", "2026-02-30"],
    at: ["2026-03-01T00:30:00+02:00", "2026-02-28 23:00:00Z", "2026-03-08 02:30"],
  };
  const rows = [0, 1, 2].map((at) => Object.fromEntries(Object.entries(given).map(([key, all]) => [key, all[at]])));
  const plain = await open(TABLE, rows);
  await expect.poll(plain.cells).toEqual(rows.map((row) => Object.values(row).map(String)));
  expect(await plain.frame.getByRole("columnheader").allInnerTexts()).toEqual(Object.keys(given));

  const columns = [
    { name: "customerid" },
    { name: "balance", format: "money", currency: "EUR" },
    { name: "exact", format: "number" },
    { name: "day" },
    { name: "at", format: "datetime" },
  ];
  const typed = [{ name: "day", label: "Day", format: "date" }];
  const hostContext = { timeZone: "America/Los_Angeles" };
  const view = await open({ typed, table: { columns, actions: [] } }, rows, { hostContext });
  await expect.poll(view.cells).toEqual([
    ["100234", "€0.00", "9,007,199,254,740,993", "Mar 1, 2026", "Mar 1, 2026, 12:30 AM UTC+02:00"],
    ["20000", "€1,250.50", "9,007,199,254,740,992.50", "Dec 31, 2025", "Feb 28, 2026, 11:00 PM UTC"],
    ["3", "€19.99", "-10.10", "2026-02-30", "Mar 8, 2026, 2:30 AM"],
  ]);
  await view.button("Day").click();
  await view.column(0).toEqual(["20000", "100234", "3"]);
  await view.button("exact").click();
  await view.column(0).toEqual(["3", "20000", "100234"]);
  await view.button("at").click();
  await view.column(0).toEqual(["100234", "20000", "3"]);
  await view.send("sendHostContextChange", { locale: "de-DE" });
  await view.column(1).toEqual(["0,00 €", "1.250,50 €", "19,99 €"]);
  await view.column(3).toEqual(["1. März 2026", "31. Dez. 2025", "2026-02-30"]);
  expect([plain.faults, view.faults]).toEqual([[], []]);
});

browserTest("property: a table with no formats gives back every cell as it came", async () => {
  const view = await open({ table: { pageSize: 100, actions: [] } });
  const read = (cells) => cells.map((cell) => (cell.querySelector("details")?.lastChild ?? cell).textContent);
  for (const rows of fc.sample(anyRows, { seed: 26, numRuns: 40 })) {
    await view.show(rows);
    await expect
      .poll(() => view.frame.locator("th, td").evaluateAll(read), { interval: 5 })
      .toEqual([
        ...Object.keys(rows[0]),
        ...rows.flatMap((row) => Object.values(row).map((value) => (value === null ? "" : asItCame(value)))),
      ]);
  }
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
    ["", "", "true"],
  ]);
  expect(await view.frame.locator("img, b").count()).toBe(0);
  expect(view.faults).toEqual([]);
});

browserTest(
  "a table names the columns that the data lacks, and hides actions that the host would not make",
  async () => {
    const table = { path: ["page", "hits"], columns: [{ name: "title" }, { name: "owner" }], actions: [CLOSE] };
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
      if (name !== "close") return resultOf(rows);
      rows = rows.filter((row) => row.id !== id);
      return { content: [{ type: "text", text: `Closed ${id}.` }] };
    },
  });
  // The second click of this double click comes when the next row has moved under the pointer.
  await view.button("Close, id 10001").click();
  await view.column(0).toEqual(["10002", "10003"]);
  await view.page.mouse.down({ clickCount: 2 });
  await view.page.mouse.up({ clickCount: 2 });
  await view.answer().toBe("Close, id 10001: Closed 10001.");

  gate = new Promise((resolve) => {
    release = resolve;
  });
  await view.button("Close, id 10003").press("Enter");
  await view.page.keyboard.press("Enter");
  release();
  await view.column(0).toEqual(["10002"]);
  const close = (id) => ({ name: "close", arguments: { id, note: "by A&B", more: [1, "1234.50"] } });
  const refresh = { name: "open_tickets", arguments: { state: "open" } };
  expect(view.calls).toEqual([close(10001), refresh, close(10003), refresh]);
  await expect.poll(() => view.frame.evaluate(() => document.activeElement.ariaLabel)).toBe("open_tickets");
  expect(view.faults).toEqual([]);
});

browserTest("a failed action and a failed refresh are shown, and the rows stay", async () => {
  const callTool = ({ name }) => (name === "close" ? failure("It is locked.") : Promise.reject(new Error("Refused.")));
  const view = await open({ table: { actions: [CLOSE] } }, [{ id: 1 }], { callTool });
  await view.button("Close, id 1").click();
  await view.answer().toBe("Close, id 1, failed: It is locked.");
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
  const view = await open({ table: { actions } }, rows, { isReadOnly: false, callTool: () => ({ content: [] }) });
  await view.button("Drop, id 1").click();
  await view.answer().toBe('Drop, id 1, failed: This row has no "file".');
  await view.button("Drop, id 3").click();
  await view.answer().toBe(`Drop, id 3, failed: This row's "file" is masked.`);
  await view.button("Drop, id 2").click();
  await view.answer().toBe("Drop, id 2: Done.");
  await view.says("The rows are from before this action.");
  expect(await view.button("Refresh").count()).toBe(0);
  expect(view.calls).toEqual([{ name: "drop", arguments: { path: "drafts/b" } }]);
});

browserTest("an action's answer is beside its row, in sight, and is read out", async () => {
  let rows = Array.from({ length: 60 }, (_, id) => ({ id, state: "open" }));
  const replies = [failure("It is locked."), { content: [{ type: "text", text: "Not assigned." }] }];
  replies.push(resultOf({ owner: "A", tags: ["x"] }));
  function callTool({ name }) {
    // The row changes, and another comes before it.
    if (name === "close" && replies.length === 1) rows = [{ id: 99 }, ...rows.with(3, { id: 3, state: "taken" })];
    return name === "close" ? replies.shift() : resultOf(rows);
  }
  const view = await open({ table: { pageSize: 50, actions: [CLOSE] } }, rows, { callTool, width: 1280, height: 800 });
  const rowAbove = () => expect.poll(() => view.frame.locator("tr:has(+ .answer-row)").innerText());
  await view.button("Close, id 0").click();
  await view.answer().toBe("Close, id 0, failed: It is locked.");
  await rowAbove().toMatch(/^0\s/);
  const { y, height } = await view.frame.locator(".answer").boundingBox();
  expect([y > 0, y + height < 800]).toEqual([true, true]);
  expect(await view.frame.locator("[aria-live].unseen").textContent()).toBe("Close, id 0, failed: It is locked.");
  await view.button("Close, id 2").click();
  await view.answer().toBe("Close, id 2: Not assigned.");
  await view.button("Close, id 3").click();
  await view.answer().toMatch(/^Close, id 3:\s+owner\s+A\s+tags\s+\["x"\]$/);
  await rowAbove().toMatch(/^3\s+taken/);
  await view.button("Dismiss the answer").press("Enter");
  await expect.poll(() => view.frame.locator(".answer").count()).toBe(0);
  expect(await view.frame.evaluate(() => document.activeElement.ariaLabel)).toBe("open_tickets");
});

const ORDERS = Array.from({ length: 62 }, (_, index) => ({
  note: index === 61 ? "=1+1" : "é",
  day: `2025-07-${String((index % 31) + 1).padStart(2, "0")}`,
  total: index / 10,
}));
const LEDGER = {
  table: {
    columns: [{ name: "note" }, { name: "day", format: "date" }, { name: "total", label: "Total", format: "money" }],
    sort: { name: "total", direction: -1 },
    totals: ["total"],
    actions: [],
  },
};

browserTest("a table starts sorted, filters by column, adds up what is left, and is read again", async () => {
  const callTool = () => resultOf({ rows: ORDERS.slice(0, 40), truncated: true });
  const view = await open({ table: { ...LEDGER.table, pageSize: 3 } }, ORDERS, { callTool });
  const foot = () => expect.poll(() => view.frame.locator("tfoot").innerText());
  await view.column(2).toEqual(["6.10", "6.00", "5.90"]);
  await foot().toBe("Total\t189.10");
  await view.frame.getByRole("searchbox", { name: "Filter the rows" }).fill("Jul 5, 2025");
  await view.says("2 rows, filtered from 62");
  await foot().toBe("Total of 2 filtered rows\t3.90");
  await view.frame.getByRole("searchbox", { name: "Filter the rows" }).fill("");
  await view.button("Column filters").press("Enter");
  await view.frame.getByRole("searchbox", { name: "Filter by Total" }).fill(">=3.8");
  await view.frame.getByRole("searchbox", { name: "Filter by day" }).fill("<2025-07-11");
  await view.column(2).toEqual(["4.00", "3.90", "3.80"]);
  await view.button("Refresh").press("Enter");
  await foot().toBe("Total of 2 filtered rows, from part of the data\t7.70");
  expect(view.calls).toEqual([{ name: "open_tickets", arguments: { state: "open" } }]);
  await view.button("Column filters").press("Enter");
  await foot().toBe("Total of 40 rows, from part of the data\t78.00");
  expect([await view.button("Full screen").count(), view.faults]).toEqual([0, []]);
});

browserTest("the host saves the CSV and gives the full screen, and without it the CSV can be copied", async () => {
  const saved = [];
  const view = await open(LEDGER, ORDERS, {
    capabilities: { downloadFile: {} },
    hostContext: { availableDisplayModes: ["inline", "fullscreen"] },
    download: ({ contents }) => ({ isError: saved.push(...contents) > 1 }),
  });
  await view.button("Full screen").press("Enter");
  await view.says("1–50 of 62 rows");
  await view.button("Exit full screen").press("Enter");
  await view.says("1–10 of 62 rows");

  const csv = "note,day,Total\r\n'=1+1,2025-07-31,6.1\r\né,2025-07-31,3\r\n";
  await view.frame.getByRole("searchbox").fill("Jul 31");
  await view.button("Save as CSV").press("Enter");
  const resource = { uri: "file:///open_tickets.csv", mimeType: "text/csv", text: `\ufeff${csv}` };
  await expect.poll(() => saved).toEqual([{ type: "resource", resource }]);
  expect(await view.frame.getByRole("textbox").count()).toBe(0);
  await view.button("Save as CSV").press("Enter");
  await view.says("No file was saved");

  const bare = await open(LEDGER, [ORDERS[30], ORDERS[61]], { capabilities: {} });
  await bare.button("Save as CSV").press("Enter");
  await bare.button("Copy").click();
  await bare.says("Copied.");
  await bare.page.keyboard.press("Escape");
  await expect.poll(() => bare.frame.evaluate(() => document.activeElement.ariaLabel)).toBe("Save as CSV");
  await bare.page.evaluate(() => document.body.appendChild(document.createElement("textarea")).focus());
  await bare.page.keyboard.press("ControlOrMeta+V");
  expect(await bare.page.locator("textarea").inputValue()).toBe(csv.replaceAll("\r", ""));
  expect([view.faults, bare.faults]).toEqual([[], []]);
});

const SALES = ["2026-03-01", "2026-01-01", "2026-02-01"].flatMap((month, index) => [
  { month, region: "North", total: 30000 + index * 5000 },
  { month, region: "South", total: `${10000 + index * 1000}.50` },
]);

for (const type of ["bar", "line", "area", "scatter"]) {
  browserTest(`chart: ${type} draws each series, in the order of its dates`, async () => {
    const view = await open(chartOf(type, MONTH, "total", { series: "region", isStacked: type === "area" }));
    const drawn = await watchCanvas(view);
    await view.show(SALES);
    await expect.poll(() => paintedSeries(view)).toEqual([true, true]);
    expect((await drawn()).filter((text) => /202/.test(text))).toEqual(["Jan 2026", "Feb 2026", "Mar 2026"]);
    expect(await drawn()).toContain("40K");
    await view.frame.getByRole("img", { name: /of total by month/ }).hover();
    await expect.poll(drawn).toContain(type === "scatter" ? "Feb 1, 2026" : "South: 12,000.50");
    await view.button("North").press("Enter");
    await expect.poll(() => paintedSeries(view)).toEqual([false, true]);
    expect(view.faults).toEqual([]);
  });
}

browserTest("lines measured at different times are joined up, and only the largest series are drawn", async () => {
  const rows = [3, 2, 1, 0].map((at) => ({ at, probe: at % 2 ? "odd" : "even", level: 1 + (at % 2) }));
  const view = await open(chartOf("line", "at", "level", { series: "probe" }), rows);
  await expect.poll(() => view.frame.getByRole("listitem").allInnerTexts()).toEqual(["odd", "even"]);
  // Two dots alone are fewer than 100 pixels.
  await expect.poll(() => paintedSeries(view, 200)).toEqual([true, true]);
  await view.show(Array.from({ length: 12 }, (_, level) => ({ at: 1, probe: `p${level}`, level })));
  await view.says("Only the largest 10 of 12 series are drawn.");
  expect(await view.frame.getByRole("listitem").first().innerText()).toBe("p2");
});

browserTest("a stack of 14 series reaches its total, on axes with titles and a currency", async () => {
  const y = { name: "total", format: "money", currency: "EUR" };
  const rows = Array.from({ length: 14 }, (_, index) => ({
    month: "May",
    shop: `s${index}`,
    total: index < 9 ? 100 : 30,
  }));
  for (const type of ["bar", "area"]) {
    const titles = { x: "When", y: "Revenue" };
    const view = await open(chartOf(type, "month", y, { series: "shop", isStacked: true, titles }));
    const drawn = await watchCanvas(view);
    await view.show([...rows, { month: "June", shop: "s0", total: "N/A" }]);
    await view.says("5 others");
    await view.says('This leaves out 1 value of "total" with no number, such as "N/A".');
    await expect.poll(drawn).toEqual(expect.arrayContaining(["When", "Revenue", "€1,200"]));
    expect(await paintedSeries(view)).toEqual(Array(10).fill(true));
  }
});

browserTest("a pie adds rows up, joins its smallest slices, and says why it cannot be drawn", async () => {
  const view = await open(chartOf("pie", "region", "total"), SALES);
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
  await view.says('No row has a number for "total". One has "much".');
  await view.show([{ region: "North", sum: 1 }]);
  await view.says('The data has no column "total". It has "region", "sum".');
  await view.button("Show table").press("Enter");
  await expect.poll(view.cells).toEqual([["North", "1"]]);
  expect(view.faults).toEqual([]);
});

browserTest("the page and its canvas follow the host's theme, font and room as they change", async () => {
  const variables = { "--color-background-primary": "light-dark(#fffff0, #000010)", "--font-sans": "monospace" };
  const { chart } = chartOf("bar", MONTH, "total", { series: "region" });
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
