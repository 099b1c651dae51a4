// What a binding or an extension is given when it works out or checks a type.

import type { Schema, SchemaObject } from "../../schema/walk.js";
import type { Report } from "../../util/diagnostic.js";
import type { Path } from "../../util/json.js";
import type { Reference } from "../template.js";
import type { Action, Entry, Manifest } from "../types.js";
import type { TypeRecord } from "./record.js";

/** A schema, in canonical form, that every value fits. Where there is no such object, the type is unknown. */
export interface ValueType {
  schema: Schema;
  /** Holds the `$defs` that references point into. */
  root: SchemaObject;
  /** Set if any of it rests on an API's document, which may be wrong. */
  isFromDocument?: boolean;
}

export interface TypeContext {
  manifest: Manifest;
  entry: Entry;
  action: Action;
  record?: TypeRecord;
  /** The type of `${input.…}`, `${steps.…}` or `${env.…}`, when it has a value. */
  typeOfReference(reference: Reference): ValueType | undefined;
  /** The type of what the tool that this action calls gives to it. */
  typeOfTool(name: string): ValueType | undefined;
  /** Gives the type of a JMESPath expression, and reports at `path` each name in it that is not there. */
  checkExpression(text: string, over: ValueType | undefined, path: Path): ValueType | undefined;
  /** Its paths are relative to the binding's key. */
  report: Report;
  /** Makes a thing once for the whole manifest, such as a parsed document. */
  once<T>(key: string, make: () => T): T;
  /** False under `serve`, which never reads an API's document. */
  readsDocuments: boolean;
}
