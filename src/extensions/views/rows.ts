// A result's text is cut to what a model can take. A person can take more, so a view's rows go along in `_meta`.

import type { Call } from "../../app/call.js";
import type { MakeStage } from "../../app/stage.js";
import { lazy } from "../../util/memoize.js";
import { ROWS_KEY } from "./config.js";
import { takesViews, viewOf } from "./settings.js";

const loadData = lazy(() => import("./data.js"));

/** A stateless server does not know an old-era client's capabilities, so that client may show views. */
const mayShow = ({ requester }: Call) => (requester.capabilities ? takesViews(requester) : !requester.via);

export const attachRows: MakeStage = ({ entry, action, limits, isNested }, { redactor }) => {
  const view = viewOf(entry);
  // An author's own page reads the result itself, unless that is CSV.
  if (!view || (view.page && !entry.as) || action !== entry.action || isNested) return undefined;
  return async (call, next) => {
    const outcome = await next(call);
    if (!("value" in outcome) || !mayShow(call)) return outcome;
    const data = (await loadData()).viewData(outcome.value, call, { entry, limits, redactor });
    return data ? { ...outcome, meta: { [ROWS_KEY]: data } } : outcome;
  };
};
