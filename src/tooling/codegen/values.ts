// The types of values as code gets them. They differ from what a client gets: see `app/value/lend.ts`.

import { recordForCode } from "../../manifest/infer/for-code.js";
import { inferTypes, type ValueType } from "../../manifest/infer/index.js";
import { recordIn } from "../../manifest/infer/joined-record.js";
import type { TypeRecord } from "../../manifest/infer/record.js";
import { type Action, type Entry, isModule, type Manifest } from "../../manifest/types.js";
import { features } from "../../node/features.js";
import type { Aliases } from "./aliases.js";

/** Each gives undefined for a value of which nothing more is known than the manifest says. */
export interface Values {
  ofStep(step: Action, owner: string): Promise<string | undefined>;
  ofTool(tool: Entry): Promise<string | undefined>;
  /** The members of the generated `Rows`, if there is a record. */
  rows?: string;
}

async function rowMembers({ sources }: TypeRecord, print: (type: ValueType, owner: string) => Promise<string>) {
  let members = "";
  for (const [source, { tables }] of Object.entries(sources)) {
    members += `${JSON.stringify(source)}: {\n`;
    for (const [table, columns] of Object.entries(tables)) {
      const properties = Object.fromEntries(columns.map(({ name, schema }) => [name, schema]));
      const root = { type: "object", properties, required: Object.keys(properties) };
      members += `${JSON.stringify(table)}: ${await print({ schema: root, root }, table)}\n`;
    }
    members += "}\n";
  }
  return members;
}

/** `saved` is the project's own record, without those of the projects that it includes. */
export async function valueTypes(manifest: Manifest, saved: TypeRecord | undefined, aliases: Aliases): Promise<Values> {
  const all = manifest.included ? recordIn(manifest).record : saved;
  const record = all && recordForCode(all);
  // The replies of a large API take long to type, and only code has a use for that.
  // Only a record or a source's document can tell more than the manifest does.
  const mayBeKnown = record !== undefined || Object.keys(manifest.sources).length > 0;
  const inferred =
    mayBeKnown && manifest.dependencies.some(isModule)
      ? await inferTypes(manifest, features, { record, isForCode: true })
      : undefined;
  const print = ({ schema, root }: ValueType, owner: string) =>
    aliases.print(schema, { root, owner, filled: false, isValue: true });
  // Code that casts an `unknown` may not compile with a narrower type, so a project gets one only by asking a source.
  const printKnown = async (type: ValueType | undefined, owner: string) =>
    type && (record || type.isFromDocument) ? print(type, owner) : undefined;
  return {
    ofStep: (step, owner) => printKnown(inferred?.typeOf(step), owner),
    ofTool: async (tool) =>
      tool.output && !tool.inferredOutput
        ? undefined
        : printKnown(inferred?.typeOfTool(tool), `tool ${tool.name} value`),
    rows: saved && (await rowMembers(recordForCode(saved), print)),
  };
}
