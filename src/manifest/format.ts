// Defines the manifest format. The same definition checks manifests and ships to editors as `manifest.schema.json`.

import { type Dict, mapValues } from "../util/json.js";
import { addedArgumentKeys } from "./added-arguments.js";
import { SCHEMA, SCHEMA_OBJECT } from "./schema-shape.js";
import {
  anything,
  count,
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
  record({ src: text(), mimeType: text(), sizes: listOf(text()), theme: oneOf(["light", "dark"]) }, undefined, ["src"]),
);
const timeout = duration("How long a call may take. Default 60s.");
const portable = flag("false advertises schemas as written, not in the form that every client takes.");
const entryLimits = {
  result: count("Characters of text in a tool's result. Default 50000."),
  concurrent: count("Calls running at once. Default 1024."),
  response: size("Bytes of one result. Default 8MiB."),
};

const silence = listOf(text(), "The rules of `check --clients` not to report here.");
const cacheHints = {
  ttlMs: { type: "integer", minimum: 0, description: "How long a client may keep the result. Default 0." },
  cacheScope: oneOf(["public", "private"], "Whether a shared cache may keep it. Default private."),
} satisfies Dict<Shape>;

const scope = matching("^[!#-\\[\\]-~]+$", "one scope, with no spaces or quotes");

const question: Shape = {
  ...text("A yes-or-no question that the person must accept."),
  fixFor: (written) =>
    /^(true|false|yes|no)$/i.test(written) ? "Write the question itself, or leave the key out." : undefined,
};
const confirm = (description: string): Shape => ({
  description,
  anyOf: [
    question,
    record(
      {
        ask: question,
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
    "Runs around each binding, outermost first.",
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
  tags: listOf(text()),
  ...sharedPolicy,
  rateLimit: rate("How often each caller may use an entry."),
  timeout,
  limits: record(entryLimits),
};

const server = (syntax: Syntax) =>
  record({
    name: text("Defaults to the name of the project's folder."),
    version: text(),
    title: text(),
    description: text(),
    websiteUrl: text(),
    icons,
    instructions: text("What the model should know about the server as a whole."),
    maskErrors: flag("Hides the message of every error but a ToolError."),
    portable,
    timeout,
    ...sharedPolicy,
    ...addedArgumentKeys(),
    rateLimit: rate("How many calls each caller may make, over all entries."),
    testRollback: flag("`false` keeps the SQL writes of tests, which are otherwise undone."),
    grace: duration("How long calls under way get when the server stops. Default 5s."),
    answerTimeout: duration("How long a question to the client may wait for its answer. Default 15m."),
    sessionTimeout: duration("How long an old-era HTTP session may be idle. Default 30m."),
    ...extensionKeys(syntax, "server"),
    ...cacheHints,
    silence,
    limits: record({
      ...entryLimits,
      ...extensionKeys(syntax, "limits"),
      sessions: count("Old-era HTTP sessions at once. Default 1000."),
      message: size("Bytes of one incoming message. Default 32MiB."),
      depth: count("Nesting of one incoming message. Default 128."),
      values: count("Items and members in one incoming message. Default 1000000."),
    }),
  });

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
        clientSecret: text("A reference to a secret variable."),
        url: text("Default the introspection_endpoint in the issuer's metadata."),
        cache: duration("How long an answer is kept, and so how long a revoked token still works. Default 30s."),
        always: flag("Asks about JWTs too."),
      },
      "Accepts opaque tokens, by asking the issuer about them.",
      ["clientId", "clientSecret"],
    ),
    keys: mapOf(
      record(
        {
          key: text("A reference to a secret variable."),
          scopes: listOf(scope),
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
  default: text(),
  optional: flag(),
  description: text(),
});

const toolAnnotations = record({
  title: text(),
  readOnlyHint: flag("It changes nothing."),
  destructiveHint: flag("It may delete or overwrite."),
  idempotentHint: flag("Calling it twice does no more than once."),
  openWorldHint: flag("It reaches systems outside the server."),
});

const resourceAnnotations = record({
  audience: listOf(oneOf(["user", "assistant"])),
  priority: { type: "number", minimum: 0, maximum: 1 },
  lastModified: text(),
});

const reply = record({
  status: { type: "integer", minimum: 200, maximum: 599 },
  headers: mapOf(text()),
  body: anything("Text, or data to send as JSON."),
  base64: text("The bytes of the body, or of the program's output."),
  stdout: text(),
  stderr: text(),
  exitCode: { type: "integer" },
  rows: listOf(mapOf(anything()), "What a query gives."),
  truncated: flag("Says that the query had more rows than these."),
  changes: { type: "integer", minimum: 0 },
  error: text("Makes a query or another server's tool fail with this message."),
});
const replies: Shape = { anyOf: [reply, listOf(reply)] };

const sent = record(
  {
    source: text("Look at the last request to this source."),
    method: text(),
    path: text(),
    query: mapOf({ anyOf: [text(), listOf(text())] }),
    headers: mapOf(text()),
    body: anything(),
    args: listOf(text()),
    stdin: text(),
    sql: text("A statement, with $1, $2 and so on for its parameters."),
    params: listOf(anything()),
    tool: text(),
    arguments: mapOf(anything()),
  },
  "A subset of the last request, or of what the program got.",
);

const test = record({
  input: mapOf(anything(), "The arguments, or a resource's URI variables."),
  env: mapOf(text(), "Variables for this test, as if the process had them."),
  expect: anything("A subset of the value. A string is looked for in the text."),
  equals: anything("The whole value. A string is the whole text. Or one of $text, $result and $error."),
  error: text("The call must fail, with this in its error."),
  user: mapOf(anything(), "The caller's claims."),
  headers: mapOf(text(), "The request's headers, for a source that really runs. They can refer to ${env.NAME}."),
  confirm: flag("The answer to each `confirm` that the call meets."),
  answers: mapOf(anything(), "By key: a form's values, accept, decline, cancel, sampled text, or root URIs."),
  reply: { description: "What stands in for the API or the program.", ...replies },
  replies: mapOf(replies, "What stands in for each source, by its name."),
  sent,
  live: flag("Really sends a write that has no canned reply. SQL is still undone."),
});

const schemaObject = (description: string): Shape => ({ $ref: "#/$defs/schemaObject", description });
const orEmpty = (shape: Shape): Shape => ({ description: shape.description, anyOf: [shape, { type: "null" }] });

/** The manifest format, version 1. */
export function manifestFormat(syntax: Syntax): Format {
  const { bindings } = syntax;
  const actionFor = (kind?: Kind): Dict<Shape> => ({
    ...Object.fromEntries(
      bindingsFor(syntax, kind).flatMap(({ key, beside }) => [
        [key, { $ref: `#/$defs/${key}` }],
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
        title: text("A name for people."),
        description: text("What the model reads to decide whether to use it."),
        input: schemaObject("The JSON Schema of the arguments. Its root is a closed object unless it says otherwise."),
        ...own,
        ...extensionKeys(syntax, kind),
        ...actionFor(kind),
        as: oneOf(["csv"], "Gives the rows as CSV text, which costs a model fewer tokens than JSON."),
        icons,
        _meta: mapOf(anything()),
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
      description: "The JSON Schema of the result, which is then checked and sent as structured content.",
      anyOf: [{ $ref: "#/$defs/schemaObject" }, oneOf(["infer"], "Derives the schema from the binding and `select`.")],
    },
    annotations: toolAnnotations,
    ...addedArgumentKeys(),
    internal: flag("Hides it from clients. Other tools and tests can still call it."),
    portable,
  });
  const resource = entry(
    "resource",
    {
      uri: matching("^[A-Za-z][A-Za-z0-9+.-]*:\\S+$", "a URI with its scheme and no spaces, such as notes://{id}"),
      mimeType: text(),
      size: { type: "integer", minimum: 0 },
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
      format: { type: "integer", enum: [1], description: "The version of the manifest format." },
      server: orEmpty(server(syntax)),
      setup: modulePath("A module whose function runs once. What it returns is every handler's ctx.state."),
      auth,
      include: orEmpty(include),
      env: orEmpty(mapOf(orEmpty(variable), "The environment variables that the server uses.", variableName)),
      schemas: orEmpty(mapOf(SCHEMA, "Shared schemas, used as `$ref: Name`.", schemaName)),
      sources: orEmpty(mapOf(source, "Connections, opened on first use.", schemaName)),
      defaults: orEmpty(record({ ...policy, ...addedArgumentKeys() }, "Policy for every entry in this file.")),
      tools: orEmpty(mapOf(tool, "Functions that a model can call, by name.", toolName)),
      resources: orEmpty(mapOf(resource, "Data that a client can read, by name.")),
      prompts: orEmpty(mapOf(prompt, "Messages that a person can pick, by name.")),
      ...mapValues(folderKeys(syntax), ({ shape }) => shape),
    }),
    $defs: {
      schema: { anyOf: [{ $ref: "#/$defs/schemaObject" }, { type: "boolean" }] },
      schemaObject: SCHEMA_OBJECT,
      action: record({
        ...actionFor(),
        confirm: confirm(
          "A yes-or-no question that the person must accept before this step. It can quote earlier steps.",
        ),
      }),
      ...Object.fromEntries(bindings.map(({ key, shape }) => [key, shape])),
    },
  };
}
