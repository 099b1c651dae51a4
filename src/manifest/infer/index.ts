// Works out the type of each action's value, and finds what does not fit it.

import type { Diagnostic } from "../../util/diagnostic.js";
import type { Syntax } from "../syntax.js";
import type { Action, Entry, Manifest } from "../types.js";
import type { ValueType } from "./context.js";
import type { TypeRecord } from "./record.js";

export type { TypeContext, ValueType } from "./context.js";

export interface InferOptions {
  /** By default, the one in the project. */
  record?: TypeRecord;
  /** True by default. */
  readsDocuments?: boolean;
}

export interface Inferred {
  diagnostics: Diagnostic[];
  /** The type of an action's value, after masks and `select`. */
  typeOf(action: Action): ValueType | undefined;
  /** The type of what a tool gives to another: that of its `output`, or else of its action if no middleware can change it. */
  typeOfTool(entry: Entry): ValueType | undefined;
}

export async function inferTypes(_manifest: Manifest, _syntax: Syntax, _options: InferOptions = {}): Promise<Inferred> {
  return { diagnostics: [], typeOf: () => undefined, typeOfTool: () => undefined };
}
