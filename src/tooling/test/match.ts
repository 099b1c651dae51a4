import { show } from "../../schema/explain.js";
import { formatPath, isObject, membersOf, own, type Path, unique, valueAt } from "../../util/json.js";

const mismatch = (expected: unknown, actual: unknown, path: Path) =>
  `${formatPath(path) || "the value"}: expected ${show(expected)}, got ${show(actual)}`;

/** Lists the places where `actual` is not exactly equal to `expected`. */
export function inequalities(expected: unknown, actual: unknown, path: Path = []): string[] {
  const areAlike = [Array.isArray, isObject].some((is) => is(expected) && is(actual));
  if (!areAlike) return expected === actual ? [] : [mismatch(expected, actual, path)];
  const keys = unique([expected, actual].flatMap(membersOf).map(([key]) => key));
  return keys.flatMap((key) => inequalities(valueAt(expected, [key]), valueAt(actual, [key]), [...path, key]));
}

/**
 * Lists the places where `actual` does not contain `expected`. Extra keys and extra list items are allowed, but the
 * expected items must appear in order.
 */
export function differences(expected: unknown, actual: unknown, path: Path = []): string[] {
  const differs = () => [mismatch(expected, actual, path)];
  if (Array.isArray(expected) && Array.isArray(actual)) {
    // Every list contains the empty list, so an expected `[]` is taken to mean that the list is empty. So is `{}`.
    if (expected.length === 0) return actual.length === 0 ? [] : differs();
    let next = 0;
    return expected.flatMap((item, index) => {
      const found = actual.findIndex((candidate, at) => at >= next && differences(item, candidate).length === 0);
      if (found < 0) return differences(item, actual[next], [...path, index]);
      next = found + 1;
      return [];
    });
  }
  if (isObject(expected) && isObject(actual)) {
    if (Object.keys(expected).length === 0) return Object.keys(actual).length === 0 ? [] : differs();
    return Object.entries(expected).flatMap(([key, item]) => differences(item, own(actual, key), [...path, key]));
  }
  return expected === actual ? [] : differs();
}
