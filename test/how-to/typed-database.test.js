import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { blocksOf } from "../support/docs.js";
import { corpusPath, corpusTest, needs } from "../support/needs.js";
import { toolsheet, write } from "../support/project.js";
import { findProgram, queryPostgres, sharedServer } from "../support/servers.js";
import { install, recipe, replay, run, starter } from "./recipe.js";

const test = findProgram("initdb") ? corpusTest : needs(false, "PostgreSQL");
const { page, files } = recipe("typed-database");
const [importTables, typeHandler, checkLive, renewRecord] = blocksOf(page, "console");

/** The import names the source after the database, so this one has the page's name. Gives its URL. */
async function chinook() {
  const { url: server } = await sharedServer("postgres");
  await queryPostgres(server, "create database chinook");
  onTestFinished(() => queryPostgres(server, "drop database chinook with (force)"));
  const url = Object.assign(new URL(server), { pathname: "/chinook" }).href;
  await queryPostgres(url, readFileSync(corpusPath("databases/chinook-postgres.sql"), "utf8").split("\\c chinook;")[1]);
  return url;
}

test("a database's types reach a handler, and its changes fail check and tsc", async () => {
  const url = await chinook();
  const root = write(install(await starter(), ["typescript", "@types/node"]), { ".env": `DATABASE_URL=${url}` });
  const edit = (path, from, to) => write(root, { [path]: readFileSync(join(root, path), "utf8").replaceAll(from, to) });
  const drift = () => toolsheet(root, ["codegen", "--check", "--live"]);
  expect(await replay(root, importTables)).toEqual([0, 0]);

  write(root, files);
  expect(await replay(root, typeHandler)).toEqual([0, 0, 0]);
  expect(await drift()).toMatchObject({ status: 0 });

  await queryPostgres(url, blocksOf(page, "sql")[0]);
  expect(await replay(root, checkLive)).toEqual([1]);
  for (const path of ["manifest/chinook/invoice.yaml", "manifest/last-order.yaml"]) edit(path, "billing_city", "city");
  expect(await replay(root, renewRecord)).toEqual([0, 2]);

  edit("handlers/last-order.ts", "billing_city", "city");
  expect(await run(root, "npx toolsheet call last_order id=1")).toContain("São José dos Campos");
  await queryPostgres(url, "alter table invoice alter total type text");
  expect(await drift()).toMatchObject({ status: 1, stdout: expect.stringContaining('"total"') });

  write(root, { ".env": "" });
  await run(root, "npx toolsheet check; npx toolsheet codegen --check; npx tsc");
});
