import type { SchemaObject } from "../schema/walk.js";
import { under } from "../util/diagnostic.js";
import { canonicalJson, type Dict, mapValues, type Path, pick } from "../util/json.js";
import { annotationsOf, claimsIn, compileAction, compileCompletions } from "./action.js";
import { assumeObject, checkSchema } from "./check-schema.js";
import { checkTest, type WrittenTest } from "./check-test.js";
import type { CompileContext } from "./compiled-file.js";
import { compileConfirm } from "./confirm.js";
import { mirroredHeaders } from "./headers.js";
import { addUriVariables, closeRoot } from "./input.js";
import { advertise, advertiseInput, promptArguments } from "./listing.js";
import { checkMaskedOutput } from "./masks.js";
import { askedArguments, checkPolicy, policyOf, type WrittenPolicy } from "./policy.js";
import { type EntryChecker, extensionKeys } from "./syntax.js";
import { type Entry, type Kind, readCacheHints } from "./types.js";

/** An entry as its author wrote it, after it has been checked against the format. */
interface Written extends Dict, WrittenPolicy {
  input?: SchemaObject;
  output?: SchemaObject | "infer";
  uri?: string;
  portable?: boolean;
  complete?: Dict<Dict>;
  annotations?: Dict;
  list?: Dict;
  tests?: Dict<WrittenTest>;
  silence?: string[];
  internal?: boolean;
  as?: "csv";
}

const LISTED_KEYS = ["title", "description", "mimeType", "size", "annotations", "icons", "_meta"];

export function compileEntry(ctx: CompileContext, kind: Kind, name: string, written: Written): Entry {
  const path = [`${kind}s`, name];
  const tree = ctx.bindings.find(({ key, templateUnder }) => templateUnder && key in written);
  const uri = written.uri && (tree?.templateUnder?.(written.uri, under(ctx.report, ...path, "uri")) ?? written.uri);
  const { schema, isTemplate } = addUriVariables(ctx, path, closeRoot(written.input ?? {}), uri);
  const input = checkSchema(schema, ctx.schemas, under(ctx.report, ...path, "input"), true);
  if (!assumeObject(input.schema)) {
    const hint = "Arguments have names: put the schema under `properties:`.";
    ctx.report([...path, "input"], { code: "bad-value", message: "the root of `input` must be an object", hint });
  }
  const settings = pick(written, Object.keys(extensionKeys(ctx, kind)));
  const { policy, masks } = policyOf(ctx, written);
  const within = { kind, input: input.schema, masks };
  checkPolicy(ctx, path, written);
  const entry: Entry = {
    kind,
    name,
    place: ctx.locate(path, true),
    listing: { name, ...pick(written, LISTED_KEYS) },
    input: input.schema,
    action: compileAction(ctx, path, written, within),
    uri,
    list: written.list && compileAction(ctx, [...path, "list"], written.list, { input: {}, masks }),
    complete: written.complete && compileCompletions(ctx, path, written.complete, within),
    confirm: compileConfirm(ctx, path, written.confirm, input.schema),
    cache: readCacheHints(written),
    ...policy,
    internal: written.internal,
    as: written.as,
    settings: Object.keys(settings).length > 0 ? settings : undefined,
    silence: written.silence,
  };

  if (tree) entry.list ??= { binding: tree.key, spec: entry.action.spec, traits: entry.action.traits };
  entry.tests =
    written.tests &&
    mapValues(written.tests, (test, title) => checkTest(ctx, [...path, "tests", title], test, entry.action));

  if (kind === "tool") describeTool(ctx, path, entry, written, advertiseInput(schema, input, isPortable(ctx, written)));
  else if (kind === "resource") entry.listing[isTemplate ? "uriTemplate" : "uri"] = uri;
  else entry.listing.arguments = promptArguments(input.schema);
  entry.claims = claimsIn(entry);
  if (entry.settings) for (const { compile } of ctx.extensions) compile?.(entry, entryChecker(ctx, path));
  return entry;
}

const entryChecker = (ctx: CompileContext, path: Path): EntryChecker => ({
  report: under(ctx.report, ...path),
  locate: (at) => ctx.locate([...path, ...at]),
  isMalformed: (at) => ctx.isMalformed([...path, ...at]),
  dependOn: (at, file) => ctx.dependOn([...path, ...at], file),
});

const isPortable = (ctx: CompileContext, written: Written) =>
  (written.portable ?? ctx.lookUp("server", "portable")) !== false;

function describeTool(
  ctx: CompileContext,
  path: Path,
  entry: Entry,
  written: Written,
  inputSchema: SchemaObject,
): void {
  entry.listing.inputSchema = inputSchema;
  entry.asked = askedArguments(ctx, path, written);
  // If the two schemas are equal they share one object, so that the cache stores it once.
  if (canonicalJson(inputSchema) === canonicalJson(entry.input)) entry.input = inputSchema;
  entry.headers = mirroredHeaders(inputSchema, under(ctx.report, ...path, "input"));
  entry.listing.annotations = annotationsOf(entry.action.traits, written.annotations);
  if (!written.output) return;
  entry.isVerbatim = !isPortable(ctx, written) || undefined;
  if (written.as) {
    const message = "a tool with an `output` gives JSON, so it cannot give CSV";
    ctx.report([...path, "as"], { code: "bad-value", message, hint: "Keep one of the two.", atKey: true });
  }
  if (written.output === "infer") {
    entry.inferredOutput = true;
    return;
  }
  const output = checkSchema(written.output, ctx.schemas, under(ctx.report, ...path, "output"), true);
  entry.output = output.schema;
  if (entry.action.masks) checkMaskedOutput(output.schema, entry.action.masks, under(ctx.report, ...path, "output"));
  entry.wrapsOutput = !assumeObject(output.schema) || undefined;
  entry.listing.outputSchema = advertise(written.output, output, isPortable(ctx, written), entry.wrapsOutput);
}
