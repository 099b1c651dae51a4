// Middleware may give what it kept from another caller's call, in which nothing was masked, and which `select` has renamed.

import { type Action, actionsOf, type Entry, maskedFields } from "../../manifest/types.js";
import type { MakeStage } from "../stage.js";
import { Hidden, isRecord, itemsIn, mapChildren } from "../value/facts.js";
import { data } from "../value/value.js";
import { activeMasks } from "../value/withhold.js";
import { hidden, maskersOf, runMasked } from "./mask.js";

const holdsHidden = (node: unknown): boolean =>
  node instanceof Hidden || (itemsIn(node) ?? (isRecord(node) ? Object.values(node) : [])).some(holdsHidden);

const allHidden = (node: unknown): unknown =>
  itemsIn(node) || isRecord(node) ? mapChildren(node, allHidden) : new Hidden("mask", "The value");

export const maskAgain: MakeStage = ({ entry, action }, { allTools, log }) => {
  if (!entry.middleware) return undefined;

  /** The actions that make the value, each after those whose values it gets. */
  function makers(): Action[] {
    const found = new Set<Action>();
    const seen = new Set([entry]);
    function visitEntry(callee?: Entry): void {
      if (!callee || seen.has(callee)) return;
      seen.add(callee);
      for (const each of actionsOf(callee)) visit(each);
    }
    function visit(each: Action): void {
      for (const step of Object.values(each.steps ?? {})) visit(step);
      if (each.callee) visitEntry(allTools().get(each.callee.tool));
      found.add(each);
    }
    for (const callee of maskersOf.get(entry) ?? []) visitEntry(callee);
    visit(action);
    return [...found];
  }

  return async (call, next) => {
    const own = activeMasks(action.masks, call);
    const outcome = await (own.length > 0 ? runMasked(entry, call, next, log) : next(call));
    if (!("value" in outcome)) return outcome;
    if (outcome.isPassedOn) return own.length > 0 ? { value: hidden(outcome.value, maskedFields(own)) } : outcome;
    const actions = makers();
    const fields = maskedFields(actions.flatMap(({ masks }) => activeMasks(masks, call)));
    if (fields.size === 0) return outcome;
    const selects = actions.flatMap(({ select }) => select ?? []);
    const carried =
      selects.length > 0 ? (await import("../value/carried.js")).carriedFields(selects, fields) : undefined;
    const { value } = outcome;
    // No key shows where such a field is, so only a value that has been through a mask can be trusted.
    if (carried?.isBare && !holdsHidden(value.body)) return { value: data(allHidden(value.body)) };
    return { value: hidden(value, carried?.keys ?? fields) };
  };
};
