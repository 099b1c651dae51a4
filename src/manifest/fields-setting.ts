// The value of the key `fields`.

import { isObject } from "../util/json.js";

/** Asks for every key of a tool that has a default. */
export const ALL_FIELDS = "*";

interface Written {
  default?: string[];
  choices?: string[];
  list?: string;
}

/** The setting as it is served. Without a `path`, each value shows where its items are. */
export interface Fields extends Pick<Written, "default" | "choices"> {
  path?: string[];
}

export function writtenFields(setting: unknown): Omit<Written, "list"> & Pick<Fields, "path"> {
  const { list, ...rest }: Written = Array.isArray(setting) ? { default: setting } : isObject(setting) ? setting : {};
  return { ...rest, path: list?.split(".") };
}
