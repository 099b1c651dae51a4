// Reads a statement as MySQL does. ../statement.ts found its references by the standard's rules, which have no `#`
// comments and no backslashes in strings, so this is where a disagreement becomes an error.

import { MYSQL, MYSQL_WITHOUT_ESCAPES, rewrite } from "../lexer.js";
import { type Filled, MARKER } from "../statement.js";

const MISREAD = "Write a quote in a string as '' and not \\', and start a comment with -- and not #";

export interface Text {
  sql: string;
  values: unknown[];
  /** The tokens other than comments, in lower case. */
  words: string[];
}

/** `hasEscapes` is false under the SQL mode NO_BACKSLASH_ESCAPES. */
export function textOf({ pieces, values }: Filled, hasEscapes: boolean, isAdHoc = false): Text {
  const [pending, bound, words] = [[...values], [] as unknown[], [] as string[]];
  /** Whether the standard's rules have taken a quote for the start or the end of a string, where MySQL does not. */
  let isOutOfStep = false;

  function checkAgreement(token: string, isComment: boolean): void {
    if (token === "--") throw new Error("in MySQL, -- starts a comment only before a space. Add one, or write - -");
    if (token === "?") throw new Error("nothing fills ?. Write a reference in its place");
    if (!isComment && token !== MARKER && token.includes(MARKER))
      throw new Error(`a value is inside quotes as MySQL reads them, where it cannot be bound. ${MISREAD}`);
    const isHash = token.startsWith("#");
    isOutOfStep ||= isHash ? /['"`$]|\/\*/.test(token) : !isComment && /^(['"]).*\1./s.test(token);
    // A reference after such a mark has been dropped as part of a comment.
    if (isOutOfStep && (isHash ? /\/\*/ : /^['"`].*(--|\/\*)/s).test(token))
      throw new Error(`it is not clear where this statement's comments are. ${MISREAD}`);
  }

  const sql = rewrite(pieces.join(MARKER), hasEscapes ? MYSQL : MYSQL_WITHOUT_ESCAPES, ({ text: token, isComment }) => {
    // Whether the server runs such a comment depends on its version, so nobody else can tell what the statement does.
    if (/^\/\*M?!/.test(token)) throw new Error("a /*! comment cannot be used. Write its SQL plainly");
    if (!isAdHoc) checkAgreement(token, isComment);
    const own = pending.splice(0, token.split(MARKER).length - 1);
    if (isComment) return token.replaceAll(MARKER, "");
    bound.push(...own);
    words.push(token.toLowerCase());
    return token === MARKER ? " ? " : token;
  });
  return { sql, values: bound, words };
}
