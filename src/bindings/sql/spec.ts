import type { Dict } from "../../util/json.js";

/** It has one of `query`, `file`, `adHoc` and `describe`. */
export interface SqlSpec {
  source: string;
  /** Once the manifest has loaded, this also holds the content of `file`. */
  query?: string;
  file?: string;
  adHoc?: string;
  /** Text names the one table to describe. */
  describe?: boolean | string;
  write?: boolean;
  /** Text is the message for when there is no such row. */
  one?: boolean | string;
  identifiers?: string[];
  maxRows?: number;
  partial?: boolean;
  settings?: Dict<string>;
}

export interface SqlSourceSpec {
  url: string;
  pool?: number;
  files?: string[];
  settings?: Dict<string>;
}

export const DEFAULT_ROWS = 1000;
