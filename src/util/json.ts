export type Dict<T = unknown> = Record<string, T>;
export type Path = readonly (string | number)[];

/** Bytes and long numbers, which are boxed strings, are single values. */
export function isObject(value: unknown): value is Dict {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  return !(value instanceof String || value instanceof Uint8Array);
}

/** Like `Object.fromEntries`, but it keeps its order even for keys such as "2026", which JavaScript would put first. */
export function objectOf<T>(entries: (readonly [string, T])[]): Dict<T> {
  const object = Object.fromEntries(entries);
  if (!entries.some(([key]) => key.charCodeAt(0) <= 57)) return object;
  const keys = unique(entries.map(([key]) => key));
  if (Object.keys(object).every((key, index) => key === keys[index])) return object;
  const ownKeys = () => unique([...keys.filter((key) => Object.hasOwn(object, key)), ...Reflect.ownKeys(object)]);
  return new Proxy(object, { ownKeys });
}

/** Reads an own property. Keys come from users, so a key such as `constructor` must not reach the prototype. */
export function own<T>(dict: Dict<T> | undefined, key: string): T | undefined {
  return dict && Object.hasOwn(dict, key) ? dict[key] : undefined;
}

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== "object" || value === null) return undefined;
    value = own(value as Dict, String(key));
  }
  return value;
}

export function membersOf(value: unknown): [string | number, unknown][] {
  if (Array.isArray(value)) return [...value.entries()];
  return isObject(value) ? Object.entries(value) : [];
}

/** Maps each value, and leaves out the keys that map to undefined. */
export function mapValues<T, U>(dict: Dict<T>, map: (value: T, key: string) => U | undefined): Dict<U> {
  let result: Dict<U> = {};
  for (const key of Object.keys(dict)) {
    const mapped = map(dict[key] as T, key);
    if (mapped === undefined) continue;
    // Assigning to this key would set the prototype.
    if (key === "__proto__") result = { ...result, [key]: mapped };
    else result[key] = mapped;
  }
  return result;
}

export function pick(dict: object, keys: readonly string[]): Dict {
  return mapValues(dict as Dict, (value, key) => (keys.includes(key) ? value : undefined));
}

export function omit(dict: object, keys: readonly string[]): Dict {
  return mapValues(dict as Dict, (value, key) => (keys.includes(key) ? undefined : value));
}

export function toList<T>(value: T | T[] | undefined): T[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}

export function unique<T>(values: Iterable<T>): T[] {
  return [...new Set(values)];
}

/** Serializes with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** Returns undefined if the text is not JSON. */
export function parseJson(text: string, parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

export function formatPath(path: Path): string {
  return path.map((key, index) => (typeof key === "number" ? `[${key}]` : index === 0 ? key : `.${key}`)).join("");
}
