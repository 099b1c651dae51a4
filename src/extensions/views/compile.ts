// Checks the `view` and `viewOnly` of a tool at load time, and turns them into what is served.

import { argumentFault } from "../../manifest/check-arguments.js";
import type { EntryChecker } from "../../manifest/syntax.js";
import { compileData, parseTemplate, type Reference, referencesIn, wholeReference } from "../../manifest/template.js";
import { type Entry, toolsByName } from "../../manifest/types.js";
import { type Diagnostic, diagnostic } from "../../util/diagnostic.js";
import { type Dict, isObject, mapValues, own, type Path, valueAt } from "../../util/json.js";
import { suggest } from "../../util/text.js";
import { keysToRows, misfitsOf } from "./columns.js";
import { type Argument, ROW_KEYS } from "./config.js";
import { compileChart, compileLayout, type Refuse } from "./layout.js";
import { uriOf, type View, viewOf, type WrittenView, writtenView } from "./settings.js";

/** Each form of view, with the other keys that it takes. */
const FORMS = {
  table: ["columns", "sort", "pageSize", "totals", "actions"],
  chart: ["rows", "x", "y", "series", "stack", "titles"],
  html: ["origins"],
};

export function compileTool(entry: Entry, checker: EntryChecker): void {
  const { view: written, viewOnly } = entry.settings ?? {};
  if (written === undefined && !viewOnly) return;
  if (entry.internal) {
    const [message, hint] = ["no host can see an internal tool", "Remove `internal`."];
    checker.report([viewOnly ? "viewOnly" : "view"], { code: "bad-view", message, hint, atKey: true });
  }
  const view = written === undefined || checker.isMalformed(["view"]) ? undefined : compileView(entry, checker);
  if (view) entry.derived = { ...entry.derived, view };
  // A view needs its columns, so only the tool's own key lets a caller leave them out.
  if (view && !entry.asked?.fields?.place) entry.asked = { ...entry.asked, fields: { setting: false } };
  if (view && !view.page) entry.isShownWhole = true;
  const ui = { ...(view && { resourceUri: uriOf(entry) }), ...(viewOnly === true && { visibility: ["app"] }) };
  const meta = entry.listing._meta as Dict | undefined;
  entry.listing._meta = { ...meta, ui: { ...(valueAt(meta, ["ui"]) as Dict | undefined), ...ui } };
}

function compileView(entry: Entry, checker: EntryChecker): View | undefined {
  const refuse: Refuse = (at, message, hint) =>
    void checker.report(["view", ...at], { code: "bad-view", message, hint });
  const written = writtenView(entry);
  const [form, other] = Object.keys(FORMS).filter((key) => key in written);
  if (!form || other) return refuse([], "a view must be of one form", "Give it exactly one of: table, chart, html.");
  for (const [owner, keys] of Object.entries(FORMS).filter(([name]) => name !== form)) {
    for (const key of keys.filter((name) => name in written))
      refuse([key], `"${key}" goes with \`${owner}\`, and not with \`${form}\``, "Remove it.");
  }
  if (written.html === undefined) return compileBuiltIn(entry, written, checker, refuse);
  const path = written.html.replaceAll("\\", "/").replace(/^\.\//, "");
  checker.dependOn(["view", "html"], path);
  return { page: { path, origins: written.origins ?? {}, place: checker.locate(["view", "html"]) } };
}

function compileBuiltIn(entry: Entry, written: WrittenView, checker: EntryChecker, refuse: Refuse): View | undefined {
  const { table, actions = {}, chart, rows } = written;
  const named = typeof table === "string" ? table : rows;
  if (entry.as && named !== undefined && !ROW_KEYS.includes(named))
    refuse([chart ? "rows" : "table"], "with `as: csv`, a view shows the CSV's rows", "Pick them with `select`.");
  // The rows of a CSV result come apart from its text, always under the same key.
  const path = entry.as ? undefined : keysToRows(entry, written);

  for (const { at, fault, hint } of entry.output ? misfitsOf(entry, entry.output, entry.output) : [])
    refuse(at, `\`output\` ${fault}`, hint);

  if (chart) {
    const config = compileChart(chart, written, checker, refuse);
    return config && { chart: { ...config, path } };
  }

  function argumentOf(value: unknown, at: Path): Argument {
    if (Array.isArray(value)) return { list: value.map((item, index) => argumentOf(item, [...at, index])) };
    if (isObject(value)) return { members: mapValues(value, (item, key) => argumentOf(item, [...at, key])) };
    if (typeof value !== "string") return { value };
    const cellOf = ({ path: [scope, ...names], text }: Reference) => {
      if (scope !== "row" || names.length === 0)
        refuse(at, `${text} cannot be used in an action`, "Write ${row.name}, or $${ for a literal ${.");
      return { row: names };
    };
    const template = parseTemplate(value);
    const whole = wholeReference(template);
    if (whole) return cellOf(whole);
    const text = template.map((part) => (typeof part === "string" ? part : cellOf(part)));
    return text.every((part) => typeof part === "string") ? { value: text.join("") } : { text };
  }

  const buttons = Object.entries(actions).map(([label, { tool, arguments: given = {} }]) => ({
    label,
    tool,
    arguments: mapValues(given, (value, key) => argumentOf(value, ["actions", label, "arguments", key])),
  }));
  const callees = buttons.map(({ label, tool, arguments: given }) => ({
    tool,
    arguments: Object.keys(given),
    place: checker.locate(["view", "actions", label, "tool"]),
  }));
  const fixed = Object.entries(actions).flatMap(([label, { tool, arguments: given = {} }]) =>
    Object.entries(given).flatMap(([name, data]) => {
      if (referencesIn(data).length > 0) return [];
      const value = compileData(data)({ input: {}, env: {} });
      return { tool, name, value, place: checker.locate(["view", "actions", label, "arguments", name]) };
    }),
  );
  return { table: { path, ...compileLayout(written, checker, refuse), actions: buttons }, callees, fixed };
}

/** Reports the actions that cannot work, and marks the tools that the others call. */
export function linkActions(entries: Entry[]): Diagnostic[] {
  const callees = entries.flatMap((entry) => (viewOf(entry)?.callees ?? []).map((callee) => ({ callee, entry })));
  if (callees.length === 0) return [];
  const tools = toolsByName(entries);
  return callees.flatMap(({ callee, entry: { alias, project } }) => {
    if (alias) return [];
    const refuse = (message: string, hint: string) => diagnostic(callee.place, { code: "bad-view", message, hint });
    if (project && own(project.tools, callee.tool) !== callee.tool)
      return refuse(`this view calls "${callee.tool}", which is not included`, "Add it to `only`.");
    const target = tools.get(callee.tool);
    if (!target) return refuse(`there is no tool "${callee.tool}"`, suggest(callee.tool, [...tools.keys()]));
    if (target.internal)
      return refuse(`"${target.name}" is internal, so no host can call it`, "Mark it `viewOnly: true` instead.");
    target.derived = { ...target.derived, isAction: true };
    const fault = argumentFault(callee, target);
    return fault ? refuse(...fault) : [];
  });
}
