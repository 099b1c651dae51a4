// Works out the type of each action's value, and finds what does not fit it.

import type { Diagnostic } from "../../util/diagnostic.js";
import type { Syntax } from "../syntax.js";
import { type Action, type Entry, hasDecimals, type Manifest } from "../types.js";
import { ActionTypes, toValueType } from "./actions.js";
import type { ValueType } from "./context.js";
import { Findings } from "./findings.js";
import { checkFields } from "./items.js";
import { recordIn } from "./joined-record.js";
import { checkOutput, setOutput } from "./output.js";
import type { TypeRecord } from "./record.js";
import { ANY, causeIn } from "./type.js";

export type { TypeContext, ValueType } from "./context.js";

export interface InferOptions {
  /** By default, the one in the project. */
  record?: TypeRecord;
  /** True by default. */
  readsDocuments?: boolean;
  /** Set if the record is one that `recordForCode` gave. */
  isForCode?: boolean;
}

export interface Inferred {
  diagnostics: Diagnostic[];
  /** The type of an action's value, after masks and `select`. */
  typeOf(action: Action): ValueType | undefined;
  /** The type of what a tool gives to another: that of its `output`, or else of its action if no middleware can change it. */
  typeOfTool(entry: Entry): ValueType | undefined;
}

/** It needs a manifest that has loaded without errors, but for those of `output: infer`. */
export async function inferTypes(manifest: Manifest, syntax: Syntax, options: InferOptions = {}): Promise<Inferred> {
  const findings = new Findings();
  const { record, faults } = options.record ? { record: options.record, faults: [] } : recordIn(manifest);
  const { readsDocuments = true, isForCode } = options;
  const types = new ActionTypes({ manifest, record, readsDocuments, isForCode }, syntax, (entry) =>
    findings.reportFor(entry),
  );
  for (const entry of manifest.entries) {
    await types.add(entry);
    const report = findings.reportFor(entry);
    const declared = entry.inferredOutput ? undefined : entry.output;
    const value = declared || entry.settings || entry.asked?.fields?.place ? types.ofEntry(entry) : undefined;
    if (declared && value) checkOutput(declared, value.type, report, hasDecimals(entry));
    if (value) checkFields(entry, value.type, report);
    const undeclared = declared ? undefined : toValueType(value);
    if (undeclared) for (const { checkType } of syntax.extensions) checkType?.(entry, undeclared, report);
  }
  return {
    diagnostics: [...faults, ...(await findings.locate(manifest.root, syntax))],
    typeOf: (action) => toValueType(types.of(action)),
    typeOfTool: (entry) => toValueType(types.ofTool(entry)),
  };
}

/** The type of one entry's value, whatever its `output` says. It reports nothing, and reads no API's document. */
export async function typeOfEntry(
  manifest: Manifest,
  syntax: Syntax,
  entry: Entry,
  record: TypeRecord,
): Promise<ValueType | undefined> {
  const types = new ActionTypes({ manifest, record, readsDocuments: false }, syntax, () => () => {});
  await types.add(entry);
  return toValueType(types.ofEntry(entry));
}

/** Gives each tool with `output: infer` its schema, or else an error. Other findings are left to `inferTypes`. */
export async function inferOutputs(manifest: Manifest, syntax: Syntax): Promise<Diagnostic[]> {
  const findings = new Findings();
  const { record, faults } = recordIn(manifest);
  if (faults.length > 0) return faults;
  const types = new ActionTypes({ manifest, record, readsDocuments: false }, syntax, () => () => {});
  for (const entry of manifest.entries.filter(({ inferredOutput }) => inferredOutput)) {
    await types.add(entry);
    const { type = ANY } = types.ofEntry(entry) ?? {};
    const cause = causeIn(type);
    if (!cause) setOutput(entry, type);
    else {
      const message = `the output of "${entry.name}" cannot be inferred: ${cause.message}`;
      findings.reportFor(entry)(["output"], { code: "cannot-infer", message, hint: cause.hint });
    }
  }
  return findings.locate(manifest.root, syntax);
}
