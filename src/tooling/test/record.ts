// `test --record`: what the sources answered becomes a test's canned replies.

import { isDeepStrictEqual } from "node:util";
import { isMap } from "yaml";
import type { Env } from "../../api/context.js";
import type { Redactor } from "../../app/redact.js";
import { plainOf } from "../../app/results/encode.js";
import { masker } from "../../app/value/mask.js";
import { MAX_FILE_BYTES } from "../../manifest/parse.js";
import type { ManifestTest, Reply } from "../../manifest/tests.js";
import { type Entry, MASKED } from "../../manifest/types.js";
import { UserError } from "../../util/errors.js";
import { type Dict, isObject, mapValues, pick, valueAt } from "../../util/json.js";
import { formatBytes } from "../../util/units.js";
import { pairIn } from "../../util/yaml.js";
import type { Exchange } from "./replies.js";
import { append, applied, indentOf, parse } from "./splice.js";

export type Recording = Pick<ManifestTest, "reply" | "replies" | "sent">;

/** A mask can find no field in a failure's own words, which may quote the data. */
function withoutQuotes(reply: Reply): Reply {
  const hasFailed = (reply.status ?? 200) >= 300 || Boolean(reply.exitCode);
  const isFreeText = (key: string) => ["error", "stderr", ...(hasFailed ? ["body", "stdout"] : [])].includes(key);
  return mapValues(reply as Dict, (value, key) => (isFreeText(key) ? MASKED : key === "base64" ? undefined : value));
}

/** A reply as plain data, without secrets or these masked fields. */
export function cleaned(answer: Reply, masked: Set<string>, redactor: Redactor): Reply {
  const hide = masker(masked);
  const reply = masked.size > 0 ? mapValues(withoutQuotes(answer) as Dict, (part) => hide(part)) : answer;
  return plainOf(reply, redactor) as Reply;
}

/** The replies that a test lacks, or nothing if it sent nothing for real. */
export function recordingOf(exchanges: Exchange[], redactor: Redactor): Recording | undefined {
  const queues = new Map<string, Reply[]>();
  for (const { sent, real } of exchanges) {
    if (!real) continue;
    if (!real.answer) throw new UserError(`The answer to ${real.what} has no canned form.`);
    const queue = queues.get(sent.source ?? "") ?? [];
    queues.set(sent.source ?? "", queue);
    // The masks count even if the test's user may see through them, since everyone can read the manifest.
    queue.push(cleaned(real.answer, real.masked, redactor));
  }
  const { "": reply, ...replies } = mapValues(Object.fromEntries(queues), (queue) =>
    queue.length > 1 ? queue : queue[0],
  );
  if (queues.size === 0) return undefined;
  return { ...(reply && { reply }), ...(Object.keys(replies).length > 0 && { replies }) };
}

/** The method and path of a call's requests, if they all have the same. The rest may differ from run to run. */
export function requestOf(exchanges: Exchange[], env: Env, redactor: Redactor): Dict | undefined {
  const [first, ...others] = exchanges.flatMap(({ sent }) =>
    "method" in sent ? [pick(sent, ["method", "path"])] : [],
  );
  if (!first || !others.every((other) => isDeepStrictEqual(other, first))) return undefined;
  // Another machine has other variables, or placeholders.
  const values = Object.values(env).flatMap((value) => (value ? [value, encodeURIComponent(value)] : []));
  return values.some((value) => String(first.path).includes(value)) ? undefined : (redactor.data(first) as Dict);
}

/** Adds members to the mapping at a path in a file's text, and checks that nothing else changes meaning. */
function addAt(source: string, path: string[], members: Dict): string {
  const before = parse(source);
  const index = before?.data.findIndex((data) => isObject(valueAt(data, path))) ?? -1;
  if (!before || index < 0) throw new UserError("The test is no longer in its file.");
  let [node, outer]: [unknown, ReturnType<typeof pairIn>] = [before.documents[index]?.contents, undefined];
  for (const key of path) {
    outer = pairIn(node, key);
    node = outer?.value;
  }
  const splice =
    isMap(node) &&
    append(source, node, members, Math.max(indentOf(source, node.items[0]) - indentOf(source, outer), 1));
  const edited = splice && applied(source, splice, before.data, [index, ...path], members);
  if (!edited) throw new UserError("An anchor or an alias shares this test, so it cannot be changed alone.");
  return edited;
}

/** A manifest file's text, with a recording in one of its tests. */
export function withRecording(source: string, entry: Entry, name: string, test: ManifestTest, recording: Recording) {
  const path = [`${entry.kind}s`, entry.name, "tests", name];
  const { reply, replies, sent } = recording;
  let edited = sent ? addAt(source, path, { sent }) : source;
  if (reply) edited = addAt(edited, path, { reply });
  if (replies) edited = test.replies ? addAt(edited, [...path, "replies"], replies) : addAt(edited, path, { replies });
  if (Buffer.byteLength(edited) <= MAX_FILE_BYTES) return edited;
  throw new UserError(`The file would be over ${formatBytes(MAX_FILE_BYTES)}. Have the test ask for less.`);
}
