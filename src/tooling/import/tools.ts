import { fromSchema } from "../../manifest/infer/from-schema.js";
import type { Manifest } from "../../manifest/types.js";
import { canonicalize } from "../../schema/canonical.js";
import { IN_PLACE, type SchemaObject } from "../../schema/walk.js";
import { UserError } from "../../util/errors.js";
import { type Dict, isObject, omit, valueAt } from "../../util/json.js";
import { fileStem, type Imported, Names, toYaml } from "./imported.js";
import { listIn } from "./lists.js";
import { NO_SHARED_SCHEMAS, normalizeDocument, normalizeSchema, rewriteDialects } from "./normalize.js";

/** The fields of an MCP tool that a manifest entry takes unchanged. */
const KEPT = ["title", "description", "annotations", "icons", "_meta"];

const isReadOnly = (tool: Dict) => valueAt(tool, ["annotations", "readOnlyHint"]) === true;

/** Without an output, nothing says that a tool gives a list. With one, the keys are known. */
function fieldsFor(output: unknown): unknown {
  if (!isObject(output)) return undefined;
  const { schema } = canonicalize(output, NO_SHARED_SCHEMAS, () => {});
  const found = listIn(fromSchema({ schema, root: schema }));
  return found && (found.list ? { list: found.list } : true);
}

export function toolNames(existing?: Manifest): Names {
  return new Names(existing?.entries.filter(({ kind }) => kind === "tool").map(({ name }) => name));
}

/** Converts one tool of a `tools/list` result to an entry that passes `check` once a binding is added. */
export function toEntry(tool: Dict, names: Names, changed: string[]): { name: string; entry: Dict } {
  const name = names.claim(
    String(tool.name)
      .replace(/[^\w.-]+/g, "_")
      .slice(0, 120) || "tool",
  );
  if (name !== tool.name) changed.push(`${tool.name}: renamed to ${name}`);
  const { inputSchema, outputSchema, ...fields } = structuredClone(omit(tool, ["name"]));
  const entry: Dict = {};
  for (const [key, value] of Object.entries(fields)) {
    if (value === null) continue;
    const isKept = KEPT.includes(key) || key.startsWith("x-");
    entry[isKept ? key : `x-${key}`] = value;
    if (!isKept) changed.push(`${name}: "${key}" is not a key of the manifest; kept as x-${key}`);
  }
  const schemas = Object.entries({ input: inputSchema, output: outputSchema }).filter(([, schema]) => isObject(schema));
  for (const [key, schema] of schemas) {
    rewriteDialects(schema as SchemaObject);
    entry[key] = schema;
  }
  normalizeDocument({ tools: { [name]: entry } }, (text) => changed.push(text));
  for (const [key, schema] of schemas) {
    normalizeSchema(schema as SchemaObject, NO_SHARED_SCHEMAS, true, (text) => changed.push(`${name}.${key}.${text}`));
  }
  if (
    isObject(inputSchema) &&
    ![...IN_PLACE, "$ref", "additionalProperties"].some((keyword) => keyword in inputSchema)
  ) {
    changed.push(
      `${name}: its input is now closed; add \`additionalProperties: true\` to let unknown arguments through`,
    );
  }
  if (isReadOnly(tool) && !valueAt(entry, ["input", "properties", "fields"])) entry.fields = fieldsFor(entry.output);
  return { name, entry };
}

/** A file's `defaults`, if it has a tool that only reads. Inherited, `cursor` skips a tool that has its own. */
export const defaultsFor = (tools: Dict[]) => (tools.some(isReadOnly) ? { cursor: true } : undefined);

/** Imports a `tools/list` result, a JSON-RPC response that holds one, or a bare list of tools. */
export function importTools(listed: unknown, existing?: Manifest): Imported {
  const page = valueAt(listed, ["result", "tools"]) ? valueAt(listed, ["result"]) : listed;
  const tools = [page, valueAt(page, ["tools"])].find(Array.isArray);
  if (!tools?.length)
    throw new UserError('There are no tools in this file. It should hold a tools/list result: { "tools": [...] }.');
  const names = toolNames(existing);
  const stems = new Names(["manifest-gen"], "-");
  const imported: Imported = { files: {}, tools: 0, changed: [], skipped: [] };
  for (const [index, tool] of tools.entries()) {
    if (!isObject(tool) || typeof tool.name !== "string") {
      imported.skipped.push(`item ${index}: it has no name`);
      continue;
    }
    const { name, entry } = toEntry(tool, names, imported.changed);
    const stem = stems.claim(fileStem(tool.name));
    imported.files[`manifest/${stem}.yaml`] = toYaml({
      defaults: defaultsFor([tool]),
      tools: { [name]: { ...entry, handler: `handlers/${stem}.ts` } },
    });
    imported.tools++;
  }
  if (valueAt(page, ["nextCursor"]))
    imported.skipped.push("the later pages of this list: the file holds only the first");
  return imported;
}
