/**
 * The member of an object that holds its rows, given those that are lists and whether it has `truncated`, under
 * any name. If there is none, the object is itself one row.
 */
export function rowsKey(lists: string[], isFlagged: boolean): string | undefined {
  return isFlagged && lists.length === 1 ? lists[0] : ["rows", "items"].find((key) => lists.includes(key));
}
