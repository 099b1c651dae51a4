import { isDeepStrictEqual } from "node:util";
import { isMap, isScalar, type Pair } from "yaml";
import type { Entry } from "../../manifest/types.js";
import { UserError } from "../../util/errors.js";
import { type Dict, isObject, own, valueAt } from "../../util/json.js";
import { pairIn } from "../../util/yaml.js";
import { append, applied, endOf, indentOf, linesAfter, parse, rangeOf, type Splice } from "../test/splice.js";
import { testYaml } from "../test/test-yaml.js";
import type { NamedTest } from "./as-test.js";

interface Insertion extends Splice {
  /** The test's name, made unique. */
  name: string;
  /** The whole file, with the test. It is unchanged if it had the same test already. */
  edited: string;
}

function spliceFor(source: string, entry: Pair | undefined, test: Dict): Splice | undefined {
  const map = entry?.value;
  if (!isMap(map)) return undefined;
  const column = indentOf(source, map.items[0]);
  const indent = Math.max(column - indentOf(source, entry), 1);
  const tests = pairIn(map, "tests");
  if (!tests) return append(source, map, { tests: test }, indent);
  if (isMap(tests.value)) return append(source, tests.value, test, indent);
  if (!isScalar(tests.value) || tests.value.value !== null) return undefined;
  const [start, end] = rangeOf(tests.value);
  if (start === end && !map.flow) return linesAfter(source, endOf(tests.key), test, column + indent, indent);
  return { start, end, text: testYaml(test, "flow") };
}

/** Works out how to add a test to an entry in a file's text, and checks that nothing else would change meaning. */
export function insertTest(source: string, entry: Pick<Entry, "kind" | "name">, test: NamedTest): Insertion {
  const before = parse(source);
  if (!before) throw new UserError("it is not valid YAML at the moment. Fix it, and try again");
  const section = `${entry.kind}s`;
  const index = before.data.findIndex((data) => isObject(valueAt(data, [section, entry.name])));
  const written = valueAt(before.data, [index, section, entry.name]);
  if (!isObject(written)) throw new UserError(`it no longer has the ${entry.kind} "${entry.name}"`);

  const others = isObject(written.tests) ? written.tests : {};
  let { name } = test;
  for (let count = 2; Object.hasOwn(others, name); count++) name = `${test.name} (${count})`;
  const added = { [name]: test.body };
  const splice = spliceFor(
    source,
    pairIn(pairIn(before.documents[index]?.contents, section)?.value, entry.name),
    added,
  );
  const tests = { ...others, ...added };
  const edited = splice && applied(source, splice, before.data, [index, section, entry.name], { tests });
  if (!splice || !edited) {
    throw new UserError(
      `a test cannot be added to "${entry.name}" alone, as when an anchor or an alias shares it. Add the test yourself`,
    );
  }
  const twin = Object.keys(others).find((key) => isDeepStrictEqual(own(others, key), test.body));
  return twin === undefined ? { ...splice, name, edited } : { ...splice, name: twin, edited: source };
}
