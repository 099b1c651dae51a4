// A failure has two readers. The caller, often a model, needs what happened, whether anything changed, and what to try.
// The project's author also needs the names that only the project knows, such as a manifest key, a step or a source.

/** A message as each reader gets it. Plain text is the same for both. */
export type Words = string | { readonly caller: string; readonly author: string };

export type Reader = "caller" | "author";

export const read = (words: Words, reader: Reader): string => (typeof words === "string" ? words : words[reader]);

/** Words that are made in the same way for each reader. */
export function perReader(make: (reader: Reader) => string): Words {
  const [caller, author] = [make("caller"), make("author")];
  return caller === author ? caller : { caller, author };
}

/** A part of a message that only the author gets. The caller gets `instead`. */
export const forAuthor = (author: Words, instead: Words = ""): Words =>
  perReader((reader) => read(reader === "author" ? author : instead, reader));

/** The manifest key or flag that set a limit, to follow the limit in a message. */
export const setBy = (key: string): Words => forAuthor(` (${key})`);

/** A template whose parts may differ by reader, as in say`Only 2 calls can run${setBy("limits.concurrent")}.` */
export function say(texts: TemplateStringsArray, ...parts: (Words | number)[]): Words {
  const textOf = (part: Words | number, reader: Reader) => (typeof part === "number" ? part : read(part, reader));
  return perReader((reader) => String.raw({ raw: texts }, ...parts.map((part) => textOf(part, reader))));
}

/** Joins the parts that say anything to a reader. */
export const joined = (parts: (Words | undefined)[], separator: string): Words =>
  perReader((reader) =>
    parts
      .map((part) => read(part ?? "", reader))
      .filter(Boolean)
      .join(separator),
  );

export const mapWords = (words: Words, map: (text: string) => string): Words =>
  typeof words === "string" ? map(words) : perReader((reader) => map(words[reader]));

/** A failure that no other arguments would avoid. The caller gets `cause` and what to do, and the author `detail`. */
export const serverFault = (cause: Words, detail: Words = cause): Words =>
  forAuthor(detail, say`${cause} This is a fault in the server, so tell the person who runs it.`);
