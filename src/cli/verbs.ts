import { InvalidArgumentError, Option } from "commander";
import { parseClaims } from "../node/auth/parse-claims.js";
import { isObject, parseJson } from "../util/json.js";

export interface Verb {
  /** The verb's name, followed by its arguments. */
  usage: string;
  description: string;
  example: string;
  options: Option[];
  /** Imports the verb's code, which is loaded only when the verb runs. Its function returns the exit status. */
  load(): Promise<{ default: (...args: never[]) => Promise<number> }>;
}

const option = (flags: string, description: string) => new Option(flags, description);

/** A flag that takes a comma-separated list, and may be repeated. */
const list = (flags: string, description: string) =>
  option(flags, description).argParser((text: string, earlier: string[] = []) => [
    ...earlier,
    ...text.split(",").map((item) => item.trim()),
  ]);

const port = (fallback: string) =>
  option("--port <number>", `the port; 0 picks a free one (default: ${fallback})`).argParser((text) => {
    if (!/^\d+$/.test(text) || Number(text) > 65_535)
      throw new InvalidArgumentError("A port is a number from 0 to 65535.");
    return Number(text);
  });

const root = option("--root <dir>", "the folder that holds manifest/ (default: the nearest at or above here)");
// Node takes --env-file for itself, even after the script's name.
const dotenv = option("--dotenv <file>", "the env file to read (default: .env in the root)");
const json = option("--json", "print JSON");
const input = option("--input <json>", "all arguments, as a JSON object");

const user = option("--user <claims>", "call as this user: a JSON object of claims, or a name for sub").argParser(
  (text) => {
    const claims = /^\s*([[{]|$)/.test(text) ? parseJson(text, parseClaims) : { sub: text };
    if (!isObject(claims))
      throw new InvalidArgumentError(`Give a name, or claims such as '{"sub":"ada","scope":"a b"}'.`);
    return claims;
  },
);

const narrowing = [
  list("--tools <names>", "offer only these tools"),
  list("--tags <names>", "offer only the entries with one of these tags"),
  option("--read-only", "offer only the tools with readOnlyHint"),
  option("--search", "list two tools, which find and call the rest"),
];

const headerOption = (purpose: string) =>
  option("--header <line>", `a header ${purpose}, such as 'X-Api-Token: \${env.TOKEN}'; may be repeated`).argParser(
    (line: string, earlier: string[] = []) => [...earlier, line],
  );

// A server that is running has been narrowed already, and knows its caller by their token.
const remote = [
  option("--url <url>", "use the running server at this address").conflicts([
    "tools",
    "tags",
    "readOnly",
    "search",
    "user",
  ]),
  headerOption("to call with"),
];

const httpOptions = [
  port("3000"),
  option("--host <address>", "the address to listen on (default: 127.0.0.1)"),
  list("--allow-host <names>", "host names to answer to, beside loopback"),
  list("--allow-origin <origins>", "origins of web pages that may call"),
  option("--allow-unauthenticated", "listen beyond loopback with no auth"),
  option("--stateless", "keep no sessions, so that any replica can answer any client"),
].map((item) => item.implies({ http: true }));

export const VERBS: Verb[] = [
  {
    usage: "init <dir>",
    description: "start a project, with a typed handler, a test, a README and an AGENTS.md",
    example: "init my-server",
    options: [json],
    load: () => import("./init.js"),
  },
  {
    usage: "dev",
    description: "watch, regenerate types and open the playground",
    example: "dev --port 4000 --no-open",
    options: [
      root,
      dotenv,
      port("0"),
      option("--no-open", "do not open the browser"),
      headerOption("for the playground's calls"),
    ],
    load: () => import("./dev.js"),
  },
  {
    usage: "serve",
    description: "serve the project, over stdio unless --http is given",
    example: "serve --http --port 8080",
    options: [
      root,
      dotenv,
      option("--watch", "reload when manifests or handlers change"),
      option("--http", "serve Streamable HTTP at /mcp"),
      ...httpOptions,
      ...narrowing,
      headerOption("for the calls over stdio").conflicts("http"),
      option("--audit", "log a JSON line for each call"),
      option("--audit-input", "the same, with the arguments"),
      option("--redis <url>", "share rate limits, events and tasks with other replicas").env("TOOLSHEET_REDIS"),
      // These two are for the verbs that start the server as its client, which cannot follow a task.
      option("--for-author", "").hideHelp(),
      option("--for-user <claims>", "")
        .argParser((text) => JSON.parse(text))
        .conflicts("http")
        .hideHelp(),
    ],
    load: () => import("./serve.js"),
  },
  {
    usage: "codegen",
    description: "write the handlers' types, and a stub for each missing handler",
    example: "codegen --check",
    options: [
      root,
      dotenv,
      json,
      option("--check", "write nothing, and fail if anything is stale"),
      option("--live", "first have each database describe its statements and tables"),
    ],
    load: () => import("./codegen.js"),
  },
  {
    usage: "check",
    description: "report every fault in the manifest",
    example: "check --live",
    options: [
      root,
      dotenv,
      json,
      option("--live", "also reach each source, prepare each statement and look each program up"),
      option("--clients", "also warn of what some clients refuse"),
      option("--strict", "fail on warnings too"),
      option("--github", "print GitHub Actions annotations").conflicts("json"),
    ],
    load: () => import("./check.js"),
  },
  {
    usage: "test [filter]",
    description: "run the manifest's tests, or those whose entry and name contain the filter",
    example: "test search --junit report.xml",
    options: [
      root,
      dotenv,
      json,
      option("--junit <file>", "also write a JUnit report"),
      option("--live", "really send the writes that have no canned reply; SQL is still undone"),
      option("--record", "write what the sources answer into the tests that lack replies"),
      option("--included", "also run the tests of included entries"),
      headerOption("for the tests that have no `headers`"),
    ],
    load: () => import("./test.js"),
  },
  {
    usage: "list",
    description: "list the tools, resources and prompts that a client sees",
    example: "list --json",
    options: [root, dotenv, json, ...narrowing, ...remote],
    load: () => import("./list.js"),
  },
  {
    usage: "call <tool> [key=value...]",
    description: "call a tool",
    example: "call add a=2 b=3",
    options: [root, dotenv, json, input, user, ...narrowing, ...remote],
    load: () => import("./call.js"),
  },
  {
    usage: "read <uri>",
    description: "read a resource",
    example: "read products://all",
    options: [root, dotenv, json, user, ...remote],
    load: () => import("./read.js"),
  },
  {
    usage: "prompt <name> [key=value...]",
    description: "get a prompt",
    example: "prompt product-description id=kettle",
    options: [root, dotenv, json, input, user, ...remote],
    load: () => import("./prompt.js"),
  },
  {
    usage: "complete <name> <key=value...>",
    description: "complete the last argument given, of a prompt or a URI template",
    example: "complete product-description id=k",
    options: [root, dotenv, json, ...remote],
    load: () => import("./complete.js"),
  },
  {
    usage: "login [source]",
    description: "log in to a source that acts as you, or to each that has no login yet",
    example: "login github",
    options: [root, dotenv, json, option("--no-open", "do not open the browser")],
    load: () => import("./login.js"),
  },
  {
    usage: "logout [source]",
    description: "remove and revoke the login of a source, or of each",
    example: "logout github",
    options: [root, dotenv, json],
    load: () => import("./logout.js"),
  },
  {
    usage: "diff <base>",
    description: "compare with a git ref or another root, and fail on a breaking change",
    example: "diff origin/main",
    options: [root, json, option("--strict", "fail on a weaker confirm, scope or mask too")],
    load: () => import("./diff.js"),
  },
  {
    usage: "docs",
    description: "print a Markdown reference of the project's tools, resources, prompts and variables",
    example: "docs > TOOLS.md",
    options: [root],
    load: () => import("./docs.js"),
  },
  {
    usage: "install <client>",
    description: "register the project with claude-desktop, claude-code, cursor, vscode, codex, gemini or opencode",
    example: "install claude-desktop",
    options: [
      root,
      dotenv,
      json,
      option("--print", "print the entry, and write nothing").conflicts("json"),
      option("--name <name>", "what the client calls the server (default: the server's name)"),
      option("--config <file>", "the config to change (default: the client's own, for this user)"),
    ],
    load: () => import("./install.js"),
  },
  {
    usage: "bundle",
    description: "pack the project as a folder that needs only Node, and as an .mcpb",
    example: "bundle --include templates",
    options: [
      root,
      dotenv,
      json,
      option("--out <dir>", "where the folder and the .mcpb go (default: bundle/ in the root)"),
      list("--include <paths>", "more files and folders to carry, relative to the root"),
      option("--server-json", "also write the server.json that the MCP registry takes"),
      ...[
        option("--mcp-name <name>", "its name there, such as io.github.you/desk (default: mcpName in package.json)"),
        option("--download-url <url>", "where you will publish the .mcpb, for server.json"),
      ].map((item) => item.implies({ serverJson: true })),
    ],
    load: () => import("./bundle.js"),
  },
  {
    usage: "import tools <file>",
    description: "from a tools/list result, with a stub for each handler",
    example: "import tools tools.json --root my-server",
    options: [root, json],
    load: () => import("./import-tools.js"),
  },
  {
    usage: "import openapi <file>",
    description: "from an OpenAPI 2.0, 3.0 or 3.1 document, with http bindings",
    example: "import openapi petstore.yaml --tags pet --root pets",
    options: [
      root,
      json,
      option("--url <base>", "the API's base URL (default: the document's first server)"),
      list("--tags <names>", "only operations with one of these tags"),
      list("--operations <ids>", "only these operations"),
      option("--update", "merge a changed document into an earlier import, and keep your edits"),
      option("--into <folder>", "with --update: the import's folder, if the document does not tell"),
    ],
    load: () => import("./import-openapi.js"),
  },
  {
    usage: "import sql <url>",
    description: "from a database's tables, with sql bindings; the URL may be '${env.NAME}'",
    example: "import sql sqlite:shop.db --tables orders,customers --root shop",
    options: [
      root,
      dotenv,
      json,
      list("--tables <names>", "only these tables and views"),
      option("--write", "also write tools that create, update and delete a row, each with a confirm"),
    ],
    load: () => import("./import-sql.js"),
  },
  {
    usage: "import mcp [command...]",
    description: "from a live MCP server, with mcp bindings",
    example: "import mcp --name files -- npx mcp-server-filesystem docs",
    options: [
      root,
      dotenv,
      json,
      option("--url <url>", "the server's address, in place of a command"),
      option("--name <name>", "what to call the source"),
      list("--env <names>", "secret variables to pass to the command"),
      headerOption("for --url"),
    ],
    load: () => import("./import-mcp.js"),
  },
];
