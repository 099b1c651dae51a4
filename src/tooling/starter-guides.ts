import type { Dict } from "../util/json.js";

const readme = (name: string) => `# ${name}

An MCP server made with toolsheet. Its tools are declared in \`manifest/\`, and the code of
those that need any is in \`handlers/\`.

\`\`\`sh
npm install
npm test                             # checks the types, and runs the manifest's tests
npm run dev                          # opens a playground that reloads as you edit
npx toolsheet call greet name=Ada    # calls a tool
npx toolsheet install claude-desktop # registers the server; --help lists the other clients
\`\`\`

To add a tool, declare it in a YAML file in \`manifest/\`, then run \`npm run codegen\` and \`npm test\`.
\`npx toolsheet import sql URL\` writes the tools for a database, and \`import openapi FILE\` those for
an API. The values of secrets go in \`.env\`, which git ignores.

[AGENTS.md](AGENTS.md) shows the main keys, for a coding agent or for you. The whole manual is in
\`node_modules/toolsheet/docs/\`. Commit \`vendor/\`, since toolsheet is installed from there.
`;

const AGENTS = `# Working on this MCP server

This is a toolsheet project. The YAML files in \`manifest/\` declare tools, resources and prompts, and
toolsheet serves them. Write no server code, and do not install an MCP SDK.

## The loop

1. Edit or add a file in \`manifest/\`, and give each entry \`tests\`.
2. Run \`npx toolsheet codegen\`. It writes the types in \`handlers/manifest.gen.ts\`, which you never
   edit, and a stub for each handler that is missing. After a change to SQL, add \`--live\` if you
   can reach the database. That has it describe each statement, and runs none.
3. Run \`npx toolsheet check --json\`. It prints \`{ ok, diagnostics }\`, and each diagnostic has a
   \`file\`, a \`line\`, a \`message\` and a \`hint\` that says how to fix it.
4. Run \`npx toolsheet test --json\`. It prints \`{ passed, failed, results }\`, and each result lists
   its \`problems\`. Both commands exit with 1 on a failure.
5. Try a call with \`npx toolsheet call greet name=Ada\`, and finish with \`npm test\`.

Run \`npm install\` first. Do not run \`serve\` or \`dev\` to check your work: they wait until stopped.

For a database or an API that exists, start from \`npx toolsheet import sql URL\` or
\`npx toolsheet import openapi FILE\`, and keep only the tools that are needed.

## The keys

An entry has a \`description\`, an \`input\` (a JSON Schema) and exactly one binding, which gives its
value: \`http\`, \`sql\`, \`command\`, \`file\`, \`folder\`, \`text\`, \`mcp\`, \`call\`, \`steps\` or \`handler\`.
\`folder\` is only for resources. Use \`handler\` only for logic that the others cannot express. An
unknown key is an error.

\`\${input.x}\` and \`\${env.X}\` are references, not expressions. Inside \`{ }\` or \`[ ]\` they need quotes.
toolsheet escapes or binds their values, so never quote one in SQL.

\`\`\`yaml
# manifest/crm.yaml
env:
  CRM_TOKEN: { secret: true, description: The CRM's API token } # Its value goes in .env.
sources:
  crm:
    http:
      url: https://crm.example.com
      headers: { Authorization: "Bearer \${env.CRM_TOKEN}" }
tools:
  get_customer:
    description: Get a customer's name and plan.
    input:
      required: [id]
      properties:
        id: { type: string, description: The customer's id. }
    http: { source: crm, get: "/customers/\${input.id}" }
    select: "{ name: name, plan: billing.plan }" # JMESPath reshapes the value.
    tests:
      gives the plan:
        input: { id: c-7 }
        reply: { body: { name: Ada, billing: { plan: pro } } } # Stands in for the API.
        sent: { path: /customers/c-7 }
        expect: { plan: pro } # A subset of the value.
\`\`\`

In a test, a read with no \`reply\` or \`replies\` really runs, and SQL writes are undone. Any other
write fails the test before it is sent, so give it a reply. \`npx toolsheet test --record\` writes the
replies of reads for you. Never use \`test --live\` or \`live: true\` unless the person asks, since they
really send writes.

A statement that writes needs \`write: true\`. Once a statement is described, \`output: infer\` gives
its tool a schema, and \`check\` finds a misspelt column. A long result is cut, and with
\`cursor: true\`, which this project has under \`server\`, a caller can read on. So give a list an
\`order by\`, and give an API's list \`pages\`.

\`\`\`yaml
# manifest/tickets.yaml
env:
  DATABASE_URL: { secret: true } # postgres://…, mysql://… or sqlite:data.db
sources:
  db:
    sql: { url: "\${env.DATABASE_URL}" }
tools:
  close_ticket:
    description: Close a ticket.
    input: { required: [id], properties: { id: { type: string } } }
    confirm: Close ticket \${input.id}? # The person must agree first.
    sql:
      source: db
      write: true
      query: update tickets set state = 'closed' where id = \${input.id}
    tests:
      closes it:
        input: { id: t-7 }
        confirm: true
        replies: { db: { changes: 1 } }
        sent: { params: [t-7] }
\`\`\`

A handler gets input that is already validated. Throw a \`ToolError\` for what the model should read.
Its second argument has the typed \`sources\`, and \`call\` for other tools. Use those and not a client
of your own, so that credentials, limits and a test's replies apply.

\`\`\`yaml
# manifest/misc.yaml
tools:
  divide:
    description: Divide a by b.
    input: { required: [a, b], properties: { a: { type: number }, b: { type: number } } }
    output: { required: [quotient], properties: { quotient: { type: number } } }
    annotations: { readOnlyHint: true }
    handler: handlers/divide.ts
    tests:
      divides: { input: { a: 6, b: 3 }, equals: { quotient: 2 } }
      refuses zero: { input: { a: 6, b: 0 }, error: zero }
resources:
  readme: { uri: "docs://readme", description: What this server is for., file: README.md }
prompts:
  summarize:
    description: Summarize a text.
    input: { required: [text], properties: { text: { type: string } } }
    text: "Summarize this: \${input.text}"
\`\`\`

\`\`\`ts
// handlers/divide.ts
import { ToolError } from "toolsheet";
import type { Tool } from "./manifest.gen.js";

const divide: Tool<"divide"> = ({ a, b }) => {
  if (b === 0) throw new ToolError("b must not be zero.");
  return { quotient: a / b };
};
export default divide;
\`\`\`

## The manual

The manual for the installed version is in \`node_modules/toolsheet/docs/\`. Read the page before you
use a key that is not shown here. \`node_modules/toolsheet/dist/manifest.schema.json\` lists them all.

- \`manifest.md\` and \`schemas.md\`: entries, variables, references, \`include\` and shared schemas.
- \`bindings.md\`, \`http.md\`, \`sql.md\` and \`steps.md\`: each binding's keys.
- \`sqlite.md\`, \`postgresql.md\`, \`mysql.md\` and \`duckdb.md\`: each database, and CSV files.
- \`import.md\` and \`types.md\`: tools and types from a database or an API's document.
- \`values.md\`: cut lists, cursors, masked values, bytes and long numbers.
- \`handlers.md\` and \`errors.md\`: a handler's context and setup, and what a caller is told.
- \`testing.md\` and \`diagnostics.md\`: what a test can assert, and what \`check\` reports.
- \`policy.md\`, \`sign-in.md\` and \`security.md\`: \`scopes\`, \`mask\`, \`rateLimit\`, \`auth\` and limits.
- \`login.md\`: calling an API as the person who runs the server.
- \`views.md\` and \`folders.md\`: tables, charts, served folders and skills.
- \`cli.md\`: every command and flag.
`;

/** What a new project says of itself, to a person and to a coding agent. */
export const starterGuides = (name: string): Dict<string> => ({ "README.md": readme(name), "AGENTS.md": AGENTS });
