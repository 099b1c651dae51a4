import type { HttpSource } from "../api/sources.js";
import type { Binding } from "../app/binding.js";
import { anything, count, flag, listOf, mapOf, matching, oneOf, record, type Shape, text } from "../manifest/shape.js";
import { own } from "../util/json.js";
import { lazy } from "../util/memoize.js";
import { checkSource, checkSpec } from "./http/check.js";
import type { HttpClient } from "./http/client.js";
import { headersShape } from "./http/headers-spec.js";
import { oauthShape } from "./http/oauth-spec.js";
import { DEFAULT_ITEMS, DEFAULT_RETRIES, type HttpSourceSpec, type HttpSpec, METHODS } from "./http/spec.js";
import { tlsShape } from "./http/tls-spec.js";
import { clientTraits, credentialsOf, JMESPATH, traits } from "./http/traits.js";

const loadHandle = lazy(() => import("./http/handle.js"));
const loadOpenApi = lazy(() => import("./http/openapi/index.js"));

const member: Shape = { anyOf: [text(), listOf(anything()), mapOf(anything())] };
const pairs = (description: string): Shape => mapOf({ anyOf: [text(), listOf(member), mapOf(member)] }, description);
const orReference = ({ description, ...shape }: Shape): Shape => ({ description, anyOf: [shape, text()] });

const failIf: Shape = {
  description:
    "A test of a 2xx body that fails the call, such as `!ok`. By default GraphQL's errors do. With false, nothing does.",
  anyOf: [{ type: "boolean" }, text()],
};

const pages = record(
  {
    items: text("The path of the list in each page's body. Default: the body itself."),
    next: {
      description: "How to ask for the next page. `link` follows the Link header.",
      anyOf: [
        oneOf(["link"]),
        record({
          url: text("The path of the next page's URL in the body."),
          cursor: text("The path of the next page's cursor in the body."),
          param: text("The parameter that takes the cursor."),
          offset: text("The parameter that takes the number of items to skip."),
          page: text("The parameter that takes the page's number."),
        }),
      ],
    },
    hasMore: text("The path of a boolean in the body that says whether a page follows."),
    max: count(`The most items to read. Default ${DEFAULT_ITEMS}.`),
  },
  "Follows the pages of a list, and gives { items, truncated }.",
  ["next"],
);

export const http: Binding<HttpSpec, HttpSourceSpec, HttpClient> = {
  key: "http",
  shape: record(
    {
      source: text("The source that gives the base URL and the credentials."),
      ...Object.fromEntries(
        METHODS.map((method) => [method, text(`The path to ${method.toUpperCase()}. With no source, the whole URL.`)]),
      ),
      query: pairs("Query parameters. An absent one is left out, and a list repeats its key."),
      join: mapOf(text(), "For a query or form key whose list goes as one value: the separator."),
      indexed: listOf(text(), "The query or form keys whose lists go by position, as items[0][price]."),
      headers: mapOf(text(), "Headers. One whose value is absent is left out."),
      contentTypes: mapOf(text(), "For a multipart part or form field that is not a file: its media type."),
      body: anything("Data to send as JSON."),
      form: orReference(pairs("Fields to send URL-encoded.")),
      multipart: orReference(mapOf(anything(), "Parts: a value, or { text or base64, filename, contentType }.")),
      raw: record(
        {
          contentType: text("The body's media type, such as text/csv."),
          text: text("The body, as text."),
          base64: text("The body's bytes, in base64."),
        },
        "A body to send as it is.",
        ["contentType"],
      ),
      ok: listOf({ type: "integer", minimum: 200, maximum: 599 }, "Statuses to accept beside 2xx."),
      errors: mapOf(
        text(),
        "The message to fail with, by status.",
        matching("^[3-5]\\d\\d$", "a status from 300 to 599"),
      ),
      failIf,
      full: flag("Gives { status, headers, body }, and not the body alone."),
      pages,
      partial: flag(
        "Lets a `select`, a step or a handler work on a list of `pages` that was cut short. Without `pages`, the first page will do.",
      ),
    },
    "Makes a request, and gives its body.",
  ),

  source: {
    shape: record(
      {
        url: text("The base URL, which each request's path is added to."),
        openapi: text("The API's OpenAPI document, from the project's root. `check` and codegen take types from it."),
        headers: headersShape,
        query: pairs("Query parameters for every request."),
        basic: record(
          {
            username: text("The user name to send."),
            password: text("The password, normally a reference such as ${env.API_PASSWORD}."),
          },
          "Sends a user name and a password, by HTTP Basic authentication.",
          ["username", "password"],
        ),
        oauth: oauthShape,
        tls: tlsShape,
        failIf,
        retries: {
          type: "integer",
          minimum: 0,
          description: `The most retries of a read or an idempotent request that the API was too busy for. Default ${DEFAULT_RETRIES}.`,
        },
      },
      "An HTTP API, with the base URL and the credentials that its requests share.",
      ["url"],
    ),
    check: checkSource,
    traits: (spec) => ({
      ...clientTraits(spec, spec.failIf ? [JMESPATH] : []),
      credentials: credentialsOf(spec.url, spec),
      replyKeys: ["status", "headers", "body", "base64"],
    }),
    handle: {
      type: "HttpSource",
      make: (use): HttpSource => ({
        fetch: async (...args) => (await loadHandle()).fetchFrom(use, ...args),
      }),
    },
    open: async (spec, context) => new (await import("./http/client.js")).HttpClient(spec, context),
  },

  check: checkSpec,
  traits,
  withSource: (spec, source) => ({ ...spec, source }),

  async typeOf(spec, context) {
    const source = own(context.manifest.sources, spec.source ?? "")?.http as HttpSourceSpec | undefined;
    if (source?.openapi === undefined || !context.readsDocuments) return undefined;
    return (await loadOpenApi()).typeFromDocument(spec, source, source.openapi, context);
  },

  bind: async (spec, bound) => (await import("./http/call.js")).httpHandler(spec, bound),
};
