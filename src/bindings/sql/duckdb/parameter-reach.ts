// DuckDB plans a statement again for the values that are bound to it, so `price * $1` has the type that this call's
// value gives it. This works out, from DuckDB's tokens, how much of the result no value can change.

export interface Reach {
  /** For each parameter, whether it has a cast that fixes its type. */
  isCast: boolean[];
  /** For each parameter, whether it only chooses, orders or writes rows. */
  isAside: boolean[];
  /** Whether it has a list of columns of its own, after `select`, or after `returning` for a write. */
  hasList: boolean;
  /** Whether the values can change which columns there are. */
  changesNames: boolean;
  /** How many of the result's first columns keep their types, whatever the values. */
  fixedColumns(count: number): number;
}

/** What is between a pair of brackets, or between `case` and `end`. */
interface Level {
  /** The word before the bracket. */
  owner: string;
  clause?: string;
}

const CLAUSE =
  /^(select|from|join|where|group|having|window|qualify|order|limit|offset|values|returning|when|then|else|union|intersect|except|(un)?pivot|pivot_(wider|longer))$/;
const CHOOSES_ROWS = /^(where|on|having|qualify|order|limit|offset|when)$/;
const NAMES_COLUMNS = /^(columns|query_table|(read|parquet|pragma)_\w+|(un)?pivot(_wider|_longer)?)$/;
const LIST = /^(select|returning)$/;
/** Text can choose a function's type, as in `date_part('epoch', …)`, so a cast to one of these fixes nothing. */
const TEXT_TYPE = /^"?(n?(var)?char|character|national|bpchar|text|string|json)"?$/;

function clauseAfter({ clause }: Level, word: string, before: string): string | undefined {
  if (word === "from" && before === "distinct") return clause;
  if (word === "on" && clause === "join") return "on";
  if (word === "," && clause === "on") return "from";
  return CLAUSE.test(word) ? word : clause;
}

/** An aggregate `within group` takes its type from what it is ordered by. */
const choosesRows = ({ owner, clause = "" }: Level) => owner !== "group" && CHOOSES_ROWS.test(clause);
const namesColumns = ({ owner, clause = "" }: Level) => NAMES_COLUMNS.test(owner) || NAMES_COLUMNS.test(clause);

/** `isWrite` says that the result is only what the statement's `returning` gives. */
export function reachOf(words: string[], isWrite: boolean): Reach {
  const top: Level = { owner: "" };
  const levels = [top];
  const [isCast, isAside]: [boolean[], boolean[]] = [[], []];
  /** The items of the outermost list of columns. One that `spreads` may give several. */
  const items: { spreads?: boolean; varies?: boolean }[] = [];
  let [changesNames, allVary, spreadsByValue, isCombined] = [false, false, false, false];

  for (const [index, token] of words.entries()) {
    const [before = "", next = ""] = [words[index - 1], words[index + 1]];
    const word = before === "." || before === "as" ? token.replace(/^\w/, '"$&') : token;
    const level = levels.at(-1) ?? top;
    if (/^([([{]|case)$/.test(word)) levels.push({ owner: before.replaceAll('"', "") });
    else if (/^([)\]}]|end)$/.test(word) && level !== top) levels.pop();
    else level.clause = clauseAfter(level, word, before);

    const isInList = isWrite ? top.clause === "returning" : top.clause === "select";
    if (level === top && isInList && (LIST.test(word) || word === ",")) items.push({});
    const item = (isInList && items.at(-1)) || {};
    const isStar = word === "*" && /^(select|returning|distinct|all|[,.])$/.test(before);
    const isUnnest = /^"?(unnest|unlist)"?$/.test(token) && level.clause !== "from" && level.clause !== "join";
    item.spreads ||= (isStar && level === top) || isUnnest || word === "columns";
    // How many columns these give can turn on a value or its type, as in `* like $1`.
    spreadsByValue ||= isUnnest || (isStar && /^(not|i?like|glob|similar)$/.test(next));
    isCombined ||= level === top && !isWrite && /^(union|intersect|except)$/.test(word);
    if (word !== "$" || !/^\d+$/.test(next)) continue;

    const position = Number(next) - 1;
    const [after, type = ""] = words.slice(index + 2, index + 4);
    isCast[position] = after === "::" || (after === "as" && level.owner === "cast");
    const deciding = levels.find((one) => namesColumns(one) || choosesRows(one));
    isAside[position] = (isWrite && !isInList) || (deciding !== undefined && !namesColumns(deciding));
    if (isAside[position]) continue;
    changesNames ||= deciding !== undefined;
    if (isCast[position] && !TEXT_TYPE.test(type)) continue;
    item.varies = true;
    allVary ||= !isInList;
  }

  // An item can use the alias of an earlier one, so all that follow one that varies may vary too.
  const first = items.findIndex(({ varies }) => varies);
  const spreads = (some: typeof items) => some.some((one) => one.spreads);
  return {
    isCast,
    isAside,
    hasList: items.length > 0,
    changesNames: changesNames || (spreadsByValue && (allVary || first >= 0)),
    fixedColumns(count) {
      if (allVary || (isCombined && first >= 0)) return 0;
      if (first < 0) return count;
      if (!spreads(items.slice(0, first))) return first;
      return spreads(items.slice(first)) ? 0 : count - (items.length - first);
    },
  };
}
