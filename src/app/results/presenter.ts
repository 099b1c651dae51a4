import type { Entry, Limits } from "../../manifest/types.js";
import type { Dict } from "../../util/json.js";
import type { Redactor } from "../redact.js";
import type { Value } from "../value/value.js";

/** Turns a binding's value into an MCP result, or throws a ToolError that says why it cannot. It calls `noteCut` if it leaves some out. */
export type Presenter = (value: Value, uri?: string, noteCut?: () => void) => Dict;
export type MakePresenter = (entry: Entry, limits: Limits, redactor: Redactor) => Presenter;
