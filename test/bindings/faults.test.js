import { expect, test } from "vitest";
import { checkProject } from "../../dist/index.js";
import { project } from "../support/project.js";

const A = "${input.a}";
const sql = (query, identifiers) => ({ sql: { source: "db", query, identifiers } });
const run = (...args) => ({ command: { run: args } });

async function codesOf(tool, sources) {
  const manifest = {
    env: { URL: {} },
    sources: { db: { sql: { url: "sqlite:a.db" } }, api: { http: { url: "${env.URL}" } }, ...sources },
    tools: {
      t: {
        input: {
          required: ["a"],
          properties: { a: {}, maybe: {}, ids: { type: "array" }, mode: { enum: ["x"], default: "x" } },
        },
        ...tool,
      },
    },
  };
  return (await checkProject({ root: project({ "manifest/a.yaml": manifest }) })).map(({ code }) => code);
}

test.each([
  [{ http: { get: `https://${A}/x` } }, "bad-http"],
  [{ http: { get: `https://api.example${A}` } }, "bad-http"],
  [{ http: { get: `\${env.URL}${A}` } }, "bad-http"],
  [{ http: { get: A } }, "bad-http"],
  [{ http: { get: "/x" } }, "bad-http"],
  [{ http: { source: "api", get: "https://other.example/" } }, "bad-http"],
  [{ http: { source: "api", get: "/", post: "/" } }, "bad-http"],
  [{ http: { source: "api", get: "/", body: 1 } }, "bad-http"],
  [{ http: { source: "api", get: "/${input.maybe}" } }, "optional-reference"],
  [{ http: { source: "db", get: "/" } }, "bad-source"],
  [{ mcp: { source: "nope" } }, "bad-source"],
  [sql(`select '${A}'`), "bad-sql"],
  [sql(`select 'it''s %${A}%'`), "bad-sql"],
  [sql(`select "${A}"`), "bad-sql"],
  [sql(`select $x$ ${A} $x$`), "bad-sql"],
  [sql("select 1; drop table t"), "bad-sql"],
  [sql("select $1"), "bad-sql"],
  ...["?", ":id", "@id", "$id"].map((placeholder) => [sql(`select 1 where a = ${placeholder} or b = ${A}`), "bad-sql"]),
  [sql("select 1 limit ?"), "bad-sql"],
  [sql("select 1 where 1 in (${input.ids})"), "bad-sql"],
  [sql(A), "bad-sql"],
  [sql(A, ["a"]), "bad-sql"],
  [sql(`select * from ${A}`), "bad-sql"],
  [sql(`select t.${A} from t`), "bad-sql"],
  [sql(`select * from t order by ${A} desc`), "bad-sql"],
  [sql(`select * from t_${A}`, ["a"]), "bad-sql"],
  [sql("select * from t", ["a"]), "bad-sql"],
  [sql("select * from ${input.maybe}", ["maybe"]), "bad-sql"],
  [run("ls", { when: "${input.mode}", use: "-a" }), "bad-command"],
  [run("ls", { when: "${input.mode}", is: "y", use: "-a" }), "bad-command"],
  [{ text: "a", select: "rows[?lenght(a) > `1`]" }, "bad-select"],
  [run(A), "bad-command"],
  [run("git log"), "bad-command"],
  [run("sh", "-c", `echo ${A}`), "bad-command"],
  [run("env", "/bin/bash", "-lc", "--", A), "bad-command"],
  [run("python3", "-c", A), "bad-command"],
  [run("node", "-e", A), "bad-command"],
  [run("node", `--eval=${A}`), "bad-command"],
  [run("python3", `-c${A}`), "bad-command"],
  [run("perl", "-e", "1;", "-e", A), "bad-command"],
  [run("node", "-r", "setup.js", "-p", A), "bad-command"],
  [run("node", "${input.maybe}", "-p", A), "bad-command"],
  [run("node", { when: "${input.maybe}", use: "tool.js" }, "-p", A), "bad-command"],
  [run("bash", "+o", "posix", "-c", A), "bad-command"],
  [run("su", "ada", "-c", A), "bad-command"],
  [run("node", "wrap.js", "sh", "-c", A), "bad-command"],
  [{ command: { run: ["ls"], cwd: A } }, "bad-command"],
  [{ text: "a", select: "rows[" }, "bad-select"],
])("%j is %s", async (tool, code) => {
  expect(await codesOf(tool)).toEqual([code]);
});

test.each([
  [{ http: { get: `\${env.URL}/${A}` } }],
  [sql(`select ';', '%' || ${A} /* it's; */ from t; -- done`)],
  [run("sh", "-c", 'echo "$1"', "sh", A)],
  [sql(`select a ? 'k', a ?| b, a[1:n], a[:n], a::int, a <@b, a @@to_tsquery(${A}), a$b from t`)],
  [sql(`select extract(year from ${A}), a is distinct from ${A} from t order by ${A} <-> b`)],
  [sql(`select t.${A} from ${A} t order by ${A}`, ["a"])],
  [{ text: "a", select: 'length(`{"type": "Function", "name": "x"}`)' }],
  [run("grep", "-c", A)],
  [run("python3", "tool.py", A)],
  [run("node", "tool.js", "-p", A)],
  [run("node", "--no-warnings", "tool.js", "-e", A)],
  [run("node", "-r", "setup.js", "tool.js", "-p", A)],
  [run("node", "--inspect", "--", "tool.js", "-p", A)],
  [run("python3", "-u", "tool.py", "-c", A)],
  [run("python3", "-m", "pytest", "-c", A)],
  [run("bash", "tool.sh", "-c", A)],
])("%j is sound", async (tool) => {
  expect(await codesOf(tool)).toEqual([]);
});

test("a source cannot refer to input", async () => {
  expect(await codesOf({ text: "a" }, { other: { http: { url: "https://a.example", headers: { A } } } })).toEqual([
    "bad-template",
  ]);
});

test("an unknown key hides no other fault, and a misspelt one is checked as what it means", async () => {
  expect(await codesOf({ command: { run: ["git log"], shell: true } })).toEqual(["bad-command", "unknown-key"]);
  expect(await codesOf({ comand: {} })).toEqual(["unknown-key", "missing-key"]);
});
