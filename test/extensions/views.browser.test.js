// The views of docs/views.md from end to end: a spawned server, the official client, `AppBridge` and Chromium.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import Database from "libsql";
import { describe, expect } from "vitest";
import { parse } from "yaml";
import { connectForTest, ERAS, MODERN, officialClient } from "../support/clients.js";
import { blocksOf, filesOf, readDoc } from "../support/docs.js";
import { CHECKOUT, project } from "../support/project.js";
import { browserTest, showView } from "../support/view-host.js";

const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };
const MANUAL = readDoc("docs/views.md");
const toolsIn = (text) => Object.assign({}, ...blocksOf(text, "yaml").map((block) => parse(block).tools));

/** Too long for a model, with columns that an object would put in another order. */
const PIVOT = `with recursive n(i) as (select 1 union all select i + 1 from n where i < 500)
  select 'Customer number ' || i as name, i as "2026", i * 2 as "2025", 9007199254740992 + i as ref,
    '2026-03-01T10:00:00Z' as created_at, 'A remark of some length' as remark from n`;

function shop() {
  const { sales_by_month, orders, open_tickets, close_ticket, map } = toolsIn(MANUAL);
  const output = { properties: { place: { type: "string" } } };
  const root = project({
    "manifest/a.yaml": {
      sources: { db: { sql: { url: "sqlite:shop.db" } } },
      tools: {
        sales_by_month,
        orders,
        open_tickets,
        close_ticket: { ...close_ticket, confirm: "Close ${input.id}?" },
        pivot: { sql: { source: "db", query: PIVOT }, view: "table" },
        map: { ...map, output },
        as_csv: { sql: open_tickets.sql, as: "csv", view: "table" },
      },
    },
    "handlers/map.ts": 'export default () => ({ place: "Lisbon" });',
    "views/map.html": blocksOf(MANUAL, "html")[0],
    "views/map.ts": filesOf(MANUAL)["views/map.ts"],
  });
  symlinkSync(join(CHECKOUT, "node_modules"), join(root, "node_modules"), "junction");
  const database = new Database(join(root, "shop.db"));
  database.exec(`
    create table orders (month text, region text, total real, order_id text default '1001-01');
    insert into orders (month, region, total) values ('2026-01', 'North', 1000), ('2026-01', 'North', 250.5), ('2026-02', 'South', 900);
    create table tickets (id integer primary key, title text, state text);
    insert into tickets values (1001, 'Cannot sign in', 'open'), (1002, '<b>Slow</b>', 'open'), (1003, 'Old', 'closed');
  `);
  database.close();
  return root;
}

/** Does what a host does when the model calls a tool. */
async function callAndShow(client, name) {
  const tool = (await client.listTools()).tools.find((listed) => listed.name === name);
  const { contents } = await client.readResource({ uri: tool._meta.ui.resourceUri });
  const callTool = (params) => client.callTool(params);
  const view = await showView(contents[0].text, { callTool, hostContext: { locale: "en-US", toolInfo: { tool } } });
  await view.send("sendToolInput", { arguments: {} });
  await view.send("sendToolResult", await callTool({ name, arguments: {} }));
  return view;
}

describe.each(ERAS)("in %s", (era) => {
  browserTest(
    "a chart, a table whose action asks, a long one, CSV and an author's own page work in a host",
    async () => {
      const [asked, replies] = [[], ["decline", "accept"]];
      const asking = officialClient(era, { capabilities: { ...capabilities, elicitation: { form: {} } } });
      asking.setRequestHandler(era === MODERN ? "elicitation/create" : ElicitRequestSchema, ({ params }) => {
        asked.push(params.message);
        return { action: replies.shift(), content: {} };
      });
      const client = await connectForTest(era, shop(), { client: asking });

      const chart = await callAndShow(client, "sales_by_month");
      await chart.frame.getByRole("img", { name: "Bar chart of total by month" }).waitFor();
      expect(await chart.frame.getByRole("listitem").allInnerTexts()).toEqual(["North", "South"]);
      await chart.button("Show table").click();
      await expect.poll(chart.cells).toEqual([
        ["2026-01", "North", "1250.5"],
        ["2026-02", "South", "900"],
      ]);

      const orders = await callAndShow(client, "orders");
      await expect.poll(async () => (await orders.cells())[1]).toEqual(["1001-01", "South", "€900.00"]);
      expect(await orders.frame.locator("tfoot").innerText()).toBe("Total\t€2,150.50");

      const table = await callAndShow(client, "open_tickets");
      await table.button("Close, id 1001").click();
      await expect.poll(table.text).toMatch(/Close, id 1001, failed: The person declined "Close 1001\?"/);
      await expect.poll(() => table.frame.locator("table").getAttribute("aria-busy")).toBe("false");
      expect(await table.cells()).toHaveLength(2);
      await table.button("Close, id 1001").dblclick();
      await expect.poll(table.cells).toEqual([["1002", "<b>Slow</b>", "Close"]]);
      const round = [
        { name: "close_ticket", arguments: { id: 1001 } },
        { name: "open_tickets", arguments: {} },
      ];
      expect([table.calls, asked]).toEqual([
        [...round, ...round],
        ["Close 1001?", "Close 1001?"],
      ]);

      const pivot = await callAndShow(client, "pivot");
      await expect.poll(pivot.text).toContain("1–10 of 500 rows");
      expect(await pivot.text()).not.toContain("not all of the data");
      expect((await pivot.frame.getByRole("columnheader").allInnerTexts()).slice(0, 4)).toEqual([
        "name",
        "2026",
        "2025",
        "ref",
      ]);
      expect((await pivot.cells())[0].slice(0, 4)).toEqual(["Customer number 1", "1", "2", "9007199254740993"]);

      const csv = await callAndShow(client, "as_csv");
      await expect.poll(csv.cells).toEqual([["1002", "<b>Slow</b>"]]);

      const map = await callAndShow(client, "map");
      await expect.poll(map.text).toBe("Lisbon");
      expect([chart, orders, table, pivot, csv, map].flatMap(({ faults }) => faults)).toEqual([]);
    },
  );
});
