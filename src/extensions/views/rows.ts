// A tool with `as: csv` gives text. Its view needs the rows with their types, so they go along in `_meta`.

import type { Call } from "../../app/call.js";
import { fittedJson } from "../../app/results/fit.js";
import type { MakeStage } from "../../app/stage.js";
import { lazy } from "../../util/memoize.js";
import { ROWS_KEY } from "./config.js";
import { takesViews, viewOf } from "./settings.js";

const loadTable = lazy(() => import("../../app/results/table.js"));

/** A stateless server does not know an old-era client's capabilities, so that client may show views. */
const mayShow = ({ requester }: Call) => (requester.capabilities ? takesViews(requester) : !requester.via);

export const attachRows: MakeStage = ({ entry, action, limits, isNested }, { redactor }) => {
  if (entry.as !== "csv" || action !== entry.action || isNested || !viewOf(entry)) return undefined;
  return async (call, next) => {
    const outcome = await next(call);
    if (!("value" in outcome) || !mayShow(call)) return outcome;
    const { rows, isCut } = (await loadTable()).tableOf(outcome.value, entry.name, redactor);
    const table = { rows, truncated: isCut || outcome.withCursor !== undefined };
    // A character takes up to three bytes, and the text needs room too.
    const room = limits.response / 4;
    const fits = JSON.stringify(table).length <= room;
    const kept: unknown = fits ? table : JSON.parse(fittedJson(table, room) ?? '{"rows":[],"truncated":true}');
    return { ...outcome, meta: { [ROWS_KEY]: kept } };
  };
};
