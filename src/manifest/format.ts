// Defines the manifest format. The same definition checks manifests and ships to editors as `manifest.schema.json`.

import { type Dict, mapValues } from "../util/json.js";
import { addedArgumentKeys } from "./added-arguments.js";
import { SCHEMA, SCHEMA_OBJECT } from "./schema-shape.js";
import {
  anything,
  count,
  described,
  duration,
  flag,
  listOf,
  mapOf,
  matching,
  modulePath,
  oneOf,
  rate,
  record,
  type Shape,
  size,
  text,
} from "./shape.js";
import { bindingsFor, extensionKeys, folderKeys, type Syntax } from "./syntax.js";
import type { Kind } from "./types.js";

export type Format = Shape & { $defs: Dict<Shape> };

const icons = listOf(
  record(
    {
      src: text("The image's URL: https: or data:."),
      mimeType: text("The image's media type, such as image/png."),
      sizes: listOf(text(), "The sizes in pixels at which it can be used, such as 48x48, or `any` if it scales."),
      theme: oneOf(["light", "dark"], "The background that it is drawn for. Default either."),
    },
    undefined,
    ["src"],
  ),
  "Images that a client may show beside the name.",
);
const timeout = duration("How long a call may take. Default 60s.");
const portable = flag("`false` advertises schemas as written, not in the form that every client takes. Default true.");
const entryLimits = {
  result: count("The most characters of text in a tool's result. Default 50000."),
  concurrent: count("The most calls that run at once. Default 1024."),
  response: size("The most bytes in one result, and in what a binding reads. Default 8MiB."),
};

const silence = listOf(text(), "The rules of `check --clients` not to report here.");
const cacheHints = {
  ttlMs: {
    type: "integer",
    minimum: 0,
    description: "How long a client may keep a resource, or the server's lists, in milliseconds. Default 0.",
  },
  cacheScope: oneOf(
    ["public", "private"],
    "`public` lets a cache that several callers share keep the result. Default private.",
  ),
} satisfies Dict<Shape>;

const scope = matching("^[!#-\\[\\]-~]+$", "one scope, with no spaces or quotes");

const question: Shape = {
  ...text(),
  fixFor: (written) =>
    /^(true|false|yes|no)$/i.test(written) ? "Write the question itself, or leave the key out." : undefined,
};
const confirm = (description: string): Shape => ({
  description,
  anyOf: [
    question,
    record(
      {
        ask: described(question, "The yes-or-no question that the person must accept."),
        unless: { ...listOf(scope, "A caller who has all of these scopes is not asked."), minItems: 1 },
      },
      undefined,
      ["ask"],
    ),
  ],
});

/** These add up: an entry gets those of `server`, those of its file's `defaults`, and its own. */
const sharedPolicy = {
  scopes: listOf(scope, "Under auth, a caller needs all of these to see or use an entry."),
  middleware: listOf(
    modulePath("A module that exports (call, next) => value."),
    "Modules whose functions run around each binding, outermost first.",
  ),
  mask: record(
    {
      fields: {
        ...listOf(text(), "The keys whose values are hidden, in any letter case and at any depth."),
        minItems: 1,
      },
      unless: { ...listOf(scope, "A caller who has all of these scopes sees the values."), minItems: 1 },
    },
    'Turns the values of some keys into "[masked]".',
    ["fields"],
  ),
};
const policy = {
  tags: listOf(text(), "Labels by which `serve --tags` picks entries. Search and middleware see them too."),
  ...sharedPolicy,
  rateLimit: rate("How often each caller may use an entry, such as 10/min. Default no limit."),
  timeout,
  limits: record(entryLimits, "Limits on an entry's results and calls. Default those of `server`."),
};

const server = (syntax: Syntax) =>
  record(
    {
      name: text("The name that the server gives to clients. Default the name of the project's folder."),
      version: text("The version that the server gives to clients. Default 0.0.0."),
      title: text("The server's name as people see it."),
      description: text("What the server is for, in a sentence for people."),
      websiteUrl: text("The URL of the server's home page."),
      icons,
      instructions: text("What the model should know about the server as a whole."),
      maskErrors: flag("Hides the message of every error but a ToolError. Default false."),
      portable,
      timeout,
      ...sharedPolicy,
      ...addedArgumentKeys(),
      rateLimit: rate("How many calls each caller may make over all entries, such as 600/min. Default no limit."),
      testRollback: flag("`false` keeps the SQL writes of tests, which are otherwise undone. Default true."),
      grace: duration("How long calls under way get when the server stops. Default 5s."),
      answerTimeout: duration("How long a question to the client may wait for its answer. Default 15m."),
      sessionTimeout: duration("How long an HTTP session may be idle. Default 30m."),
      ...extensionKeys(syntax, "server"),
      ...cacheHints,
      silence,
      limits: record(
        {
          ...entryLimits,
          ...extensionKeys(syntax, "limits"),
          sessions: count("The most HTTP sessions at once, of clients before revision 2026-07-28. Default 1000."),
          message: size("The most bytes in one incoming message. Default 32MiB."),
          depth: count("The most levels of nesting in one incoming message. Default 128."),
          values: count("The most items and members in one incoming message. Default 1000000."),
        },
        "Limits on messages, results and calls. An entry can set its own `result`, `response` and `concurrent`.",
      ),
    },
    "The server's name, its settings, and policy for every entry. These may be spread over files.",
  );

const auth = record(
  {
    issuer: text("The URL of the authorization server whose tokens are accepted."),
    tokenIssuer: text("The iss of its tokens, if that is another URL, as in Entra's v1.0 tokens."),
    audience: {
      description: "What a token's aud must be: normally this server's public URL. In a list, any one will do.",
      anyOf: [text(), { ...listOf(text()), minItems: 1 }],
    },
    clientIds: {
      ...listOf(text(), "The only client IDs whose tokens are accepted. Their tokens may lack an aud."),
      minItems: 1,
    },
    scopePrefix: text("What clients put before each scope when they ask the issuer for it, such as api://desk/."),
    scopesFrom: {
      description: "The claims that hold scopes or roles, such as realm_access.roles. Default scope or scp.",
      anyOf: [text(), { ...listOf(text()), minItems: 1 }],
    },
    roles: mapOf(listOf(scope), "The scopes that each role or group gives."),
    scopesSupported: listOf(
      scope,
      "The scopes that clients are told to ask the issuer for. Default those of the entries.",
    ),
    introspection: record(
      {
        clientId: text("This server's own client ID at the issuer."),
        clientSecret: text("That client's secret, as a reference to a secret variable."),
        url: text("Where tokens are asked about. Default the introspection_endpoint in the issuer's metadata."),
        cache: duration("How long an answer is kept, and so how long a revoked token still works. Default 30s."),
        always: flag("Asks the issuer about JWTs too, and not only about opaque tokens. Default false."),
      },
      "Accepts opaque tokens, by asking the issuer about them.",
      ["clientId", "clientSecret"],
    ),
    keys: mapOf(
      record(
        {
          key: text("The API key, as a reference to a secret variable."),
          scopes: listOf(scope, "The scopes that the key's holder has."),
          claims: mapOf(anything(), "What a token would say of its holder, such as an organisation or roles."),
        },
        undefined,
        ["key"],
      ),
      "API keys, by their holder's name.",
    ),
  },
  "Makes callers over HTTP sign in.",
);

const from = (description?: string) =>
  matching("^\\S", "the name of an npm package, or a folder such as ../shared", description);
const include = listOf(
  {
    anyOf: [
      from(),
      record(
        {
          from: from("An npm package, or a folder that opens with ./ or ../."),
          only: listOf(text(), "The names of the entries to take. Default all."),
        },
        undefined,
        ["from"],
      ),
    ],
  },
  "Other projects whose entries this one serves too: npm packages, or folders.",
);

const variable = record({
  secret: flag("Keeps the value out of results, errors and logs."),
  default: text("The value if neither the process nor .env has one. A secret cannot have a default."),
  optional: flag("Lets the server start when the variable has no value. Default false."),
  description: text("What the variable is for, for the person who must set it."),
});

const toolAnnotations = record(
  {
    title: text("The tool's name as people see it. The tool's own `title` comes first."),
    readOnlyHint: flag("Says that the tool changes nothing. `--read-only` serves only such tools."),
    destructiveHint: flag("Says that the tool may delete or overwrite. Clients assume so unless it is read-only."),
    idempotentHint: flag("Says that a second call with the same arguments changes nothing more."),
    openWorldHint: flag("Says that the tool reaches an open set of outside things, as a web search does."),
  },
  "Hints to clients about what the tool does. Default those that its binding implies.",
);

const resourceAnnotations = record(
  {
    audience: listOf(oneOf(["user", "assistant"]), "Whom the resource is meant for: the person, the model or both."),
    priority: {
      type: "number",
      minimum: 0,
      maximum: 1,
      description: "How much it matters, from 0 for least to 1 for most.",
    },
    lastModified: text("When it last changed, in ISO 8601, such as 2026-01-12T15:00:00Z."),
  },
  "Hints to clients about how to use the resource.",
);

const reply = record({
  status: { type: "integer", minimum: 200, maximum: 599, description: "The API's HTTP status. Default 200." },
  headers: mapOf(text(), "The headers of the API's reply."),
  body: anything("The API's body, as text or as data to send as JSON. For an `mcp` source, the tool's value."),
  base64: text("The bytes of the body, or of the program's output, in base64."),
  stdout: text("What the program writes to its standard output."),
  stderr: text("What the program writes to its standard error."),
  exitCode: { type: "integer", description: "The program's exit code. Default 0." },
  rows: listOf(mapOf(anything()), "The rows that a query gives. For `describe`, the tables."),
  truncated: flag("Says that the query had more rows than these."),
  changes: { type: "integer", minimum: 0, description: "How many rows a write changed. Default the number of `rows`." },
  error: text("Makes a query or another server's tool fail with this message."),
});
const replies: Shape = { anyOf: [reply, listOf(reply)] };

const sent = record(
  {
    source: text("Compares the last request to this source. Default the last request of its kind."),
    method: text("The request's HTTP method, such as GET."),
    path: text("The request's path, without its query."),
    query: mapOf({ anyOf: [text(), listOf(text())] }, "Query parameters that the request must have."),
    headers: mapOf(text(), "Headers that the request must have. Those that its source adds are not seen."),
    body: anything("A subset of the request's body."),
    args: listOf(text(), "Arguments that the program must get, in this order."),
    stdin: text("What the program must get on its standard input."),
    sql: text("A statement, with $1, $2 and so on for its parameters."),
    params: listOf(anything(), "The values of the statement's parameters, in order."),
    tool: text("The tool that the other MCP server must be asked for."),
    arguments: mapOf(anything(), "A subset of the arguments that the other server's tool must get."),
  },
  "A subset of the last request, or of what the program got.",
);

const test = record({
  input: mapOf(anything(), "The arguments, or a resource's URI variables."),
  env: mapOf(text(), "Variables for this test, as if the process had them."),
  expect: anything("A subset of the value. A string is looked for in the text."),
  equals: anything(
    "The whole value, or as a string the whole text. The single key $result, $text or $error compares what the client gets.",
  ),
  error: text("The call must fail, with this in its error."),
  user: mapOf(
    anything(),
    "The caller's claims, such as `sub` and `scope`. Without them, no scope is checked and every mask applies.",
  ),
  headers: mapOf(text(), "The request's headers, for a source that really runs. They can refer to ${env.NAME}."),
  confirm: flag("The answer to each `confirm` that the call meets."),
  answers: mapOf(
    anything(),
    "The answer to each of a handler's questions, by its key: a form's values, accept, decline, cancel, the model's text, or root URIs.",
  ),
  reply: { description: "What stands in for the API or the program. A list answers requests in turn.", ...replies },
  replies: mapOf(replies, "What stands in for each source, by its name."),
  sent,
  live: flag("Really sends a write that has no canned reply. SQL is still undone."),
});

const schemaObject: Shape = { $ref: "#/$defs/schemaObject" };
const orEmpty = ({ description, ...shape }: Shape): Shape => ({ description, anyOf: [shape, { type: "null" }] });

/** The manifest format, version 1. */
export function manifestFormat(syntax: Syntax): Format {
  const { bindings } = syntax;
  const actionFor = (kind?: Kind): Dict<Shape> => ({
    ...Object.fromEntries(
      bindingsFor(syntax, kind).flatMap(({ key, shape, beside }) => [
        [key, described({ $ref: `#/$defs/${key}` }, shape.description)],
        ...Object.entries(beside?.keys ?? {}),
      ]),
    ),
    select: text("A JMESPath expression that reshapes the binding's value."),
  });
  const source = record(
    Object.fromEntries(bindings.flatMap((binding) => (binding.source ? [[binding.key, binding.source.shape]] : []))),
  );
  const entry = (kind: Kind, own: Dict<Shape>, required?: string[]) =>
    record(
      {
        title: text("The entry's name as people see it."),
        description: text("What the model reads to decide whether to use it."),
        input: described(
          schemaObject,
          "The JSON Schema of the arguments. Its root is a closed object unless it says otherwise.",
        ),
        ...own,
        ...extensionKeys(syntax, kind),
        ...actionFor(kind),
        as: oneOf(["csv"], "Gives the rows as CSV text, which costs a model fewer tokens than JSON."),
        icons,
        _meta: mapOf(anything(), "Data of your own, which clients get in the entry's listing."),
        ...policy,
        silence,
        tests: mapOf(test, "Cases for `toolsheet test`, by name."),
        confirm: confirm("A yes-or-no question that the person must accept before anything runs."),
      },
      undefined,
      required,
    );
  const complete = mapOf(record(actionFor()), "For each argument, a binding that gives its completions.");

  const tool = entry("tool", {
    output: {
      description:
        "The JSON Schema of the result, which is then checked and sent as structured content. `infer` derives it from the binding and `select`.",
      anyOf: [schemaObject, oneOf(["infer"])],
    },
    annotations: toolAnnotations,
    ...addedArgumentKeys(),
    internal: flag("Hides it from clients. Other tools and tests can still call it."),
    portable,
  });
  const resource = entry(
    "resource",
    {
      uri: matching(
        "^[A-Za-z][A-Za-z0-9+.-]*:\\S+$",
        "a URI with its scheme and no spaces, such as notes://{id}",
        "The resource's URI, or a template such as notes://{id}, whose variables are its input.",
      ),
      mimeType: text("The media type of the content, such as text/markdown."),
      size: { type: "integer", minimum: 0, description: "The size of the content in bytes, for clients to show." },
      annotations: resourceAnnotations,
      list: record(actionFor(), "A binding that gives the resources of this template, for resources/list."),
      ...cacheHints,
      complete,
    },
    ["uri"],
  );
  const prompt = entry("prompt", { complete });

  const toolName = matching("^[A-Za-z0-9_.-]{1,128}$", "1 to 128 letters, digits, _, - or .");
  const schemaName = matching("^[A-Za-z_][\\w.-]*$", "letters, digits, _, - or ., not opening with a digit");
  const variableName = matching("^[A-Za-z_]\\w*$", "letters, digits and _, not opening with a digit");
  return {
    ...record({
      format: { type: "integer", enum: [1], description: "The version of the manifest format. Default 1." },
      server: orEmpty(server(syntax)),
      setup: modulePath("A module whose function runs once. What it returns is every handler's ctx.state."),
      auth,
      include: orEmpty(include),
      env: orEmpty(mapOf(orEmpty(variable), "The environment variables that the server uses.", variableName)),
      schemas: orEmpty(mapOf(SCHEMA, "Shared schemas, used as `$ref: Name`.", schemaName)),
      sources: orEmpty(
        mapOf(
          source,
          "Connections to APIs, databases and other MCP servers, by name. Each is opened on first use.",
          schemaName,
        ),
      ),
      defaults: orEmpty(record({ ...policy, ...addedArgumentKeys() }, "Policy for every entry in this file.")),
      tools: orEmpty(mapOf(tool, "Functions that a model can call, by name.", toolName)),
      resources: orEmpty(mapOf(resource, "Data that a client can read, by name.")),
      prompts: orEmpty(mapOf(prompt, "Messages that a person can pick, by name.")),
      ...mapValues(folderKeys(syntax), ({ shape }) => shape),
    }),
    $defs: {
      schema: { anyOf: [schemaObject, { type: "boolean" }] },
      schemaObject: SCHEMA_OBJECT,
      action: record({
        ...actionFor(),
        confirm: confirm(
          "A yes-or-no question that the person must accept before this step. It can quote earlier steps.",
        ),
      }),
      ...Object.fromEntries(bindings.map(({ key, shape }) => [key, { ...shape, description: undefined }])),
    },
  };
}
