// Takes out of a session what a call left in it.

import type { Step } from "./batch.js";

export interface Cleaning {
  /** Goes first in a transaction that may be committed. */
  atStart: Step[];
  beforeCommit(): Step[];
  afterEnd: Step[];
  /** The value that a setting had at the start, or null for its default. */
  original(name: string): string | null;
}

export const OWN_SESSION: Cleaning = {
  atStart: [],
  beforeCommit: () => [],
  afterEnd: [{ text: "discard all" }],
  original: () => null,
};

/** In the order to set them in: the first resets the role, and the role may lack the right to set the others. */
const SETTINGS = `select 'session_authorization', current_setting('session_authorization')
  union all select name::text, setting from pg_settings where source = 'session' and name !~ '^transaction_'
  union all select 'role', current_setting('role')`;

/** What `discard all` does, but for the settings and the role. */
const DISCARD_THE_REST = [
  "close all",
  "deallocate all",
  "unlisten *",
  "select pg_advisory_unlock_all()",
  "discard temp",
  "discard sequences",
].map((text) => ({ text }));

/**
 * A pooler's session has a role and settings that the pooler gave it, and that its other clients rely on. A rollback
 * leaves them as they were. A commit puts them back as its last act, so that it cannot take effect without that.
 */
export function sharedSession(): Cleaning {
  const found = new Map<string, string>();
  const onRow = (_: string[], [name, value]: unknown[]) => {
    if (name === "session_authorization") found.clear();
    found.set(String(name), String(value));
    return true;
  };
  return {
    atStart: [{ text: SETTINGS, onRow }],
    beforeCommit: () => [
      { text: "set session authorization default" },
      { text: "reset all" },
      {
        text: "select set_config(name, value, false) from unnest($1::text[], $2::text[]) as found(name, value)",
        values: [[...found.keys()], [...found.values()]],
      },
    ],
    afterEnd: DISCARD_THE_REST,
    original: (name) => found.get(name) ?? null,
  };
}
