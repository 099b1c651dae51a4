// Follows a value from its binding through masks and `select`, and on into the steps and tools that use it.

import { compile } from "@jmespath-community/jmespath";
import { type Report, under } from "../../util/diagnostic.js";
import { formatPath, own, type Path } from "../../util/json.js";
import { lazy } from "../../util/memoize.js";
import type { Syntax } from "../syntax.js";
import { parseTemplate, type Reference, referencesOf, stringsIn, wholeReference } from "../template.js";
import { type Action, type Entry, type Manifest, toolsByName } from "../types.js";
import type { TypeContext, ValueType } from "./context.js";
import { withBytesAsText } from "./for-code.js";
import { fromSchema } from "./from-schema.js";
import { maskedType } from "./masked.js";
import { mismatches } from "./mismatch.js";
import { followReference } from "./names.js";
import { typeOfSelect } from "./select.js";
import { toSchema } from "./to-schema.js";
import {
  ANY,
  type Cause,
  FROM_DOCUMENT,
  mapCases,
  only,
  recordOf,
  STRING,
  type Type,
  typeOfValue,
  unknown,
} from "./type.js";

export interface Typed {
  type: Type;
  isFromDocument?: boolean;
}

const sources = new WeakMap<ValueType, Type>();

/** The schema is written only if it is read. */
export function toValueType(typed: Typed | undefined): ValueType | undefined {
  if (!typed || typed.type.cases.some(({ kind }) => kind === "any")) return undefined;
  const written = lazy(() => toSchema(typed.type));
  const valueType = {
    get schema() {
      return written().schema;
    },
    get root() {
      return written().root;
    },
    isFromDocument: typed.isFromDocument,
  };
  sources.set(valueType, typed.type);
  return valueType;
}

const typedAs = (given: ValueType): Typed => ({
  type: sources.get(given) ?? fromSchema(given),
  isFromDocument: given.isFromDocument,
});

export const typeOfRoot = (root: ValueType["root"]) => fromSchema({ schema: root, root });

/** `check` has its own findings for the names of an input, so this type gives none. */
const typeOfInput = ({ input }: Entry) =>
  mapCases(typeOfRoot(input), (each) =>
    only(each.kind === "object" ? { ...each, others: ANY, isListed: false } : each),
  );

function causeFor({ traits, callee }: Action, { sourceTraits }: Manifest): Cause {
  const hint = "Write the schema, or leave `output` out.";
  if (callee) return { message: `"${callee.tool}" has no known type`, hint: `Give "${callee.tool}" an \`output\`.` };
  if (traits.runsCode) return { message: "a handler can give anything", hint };
  if (traits.adHoc) return { message: "the caller writes the statement", hint };
  if (traits.source === undefined) return { message: "nothing says what its binding gives", hint };
  if (sourceTraits[traits.source]?.database === undefined) return FROM_DOCUMENT;
  return {
    message: "the columns of its statement are not recorded, or the statement has changed since",
    hint: "Run `toolsheet codegen --live`. If the database cannot describe the statement, write the schema.",
  };
}

type Shared = Pick<TypeContext, "manifest" | "record" | "readsDocuments"> & { isForCode?: boolean };

export class ActionTypes {
  /** Most types are never asked for, so each is worked out on demand. */
  readonly #types = new Map<Action, () => Typed>();
  readonly #started = new Set<Entry>();
  readonly #made = new Map<string, unknown>();
  readonly #tools: Map<string, Entry>;

  constructor(
    private readonly shared: Shared,
    private readonly syntax: Syntax,
    private readonly reportFor: (entry: Entry) => Report,
  ) {
    this.#tools = toolsByName(shared.manifest.entries);
  }

  of(action: Action): Typed | undefined {
    return this.#types.get(action)?.();
  }

  /** What an entry gives, whatever its `output` says. */
  ofEntry({ middleware, action }: Entry): Typed | undefined {
    if (!middleware) return this.of(action);
    return {
      type: unknown({ message: "middleware can change the value", hint: "Write the schema, or leave `output` out." }),
    };
  }

  ofTool(entry: Entry | undefined): Typed | undefined {
    if (entry?.output && !entry.inferredOutput) return { type: typeOfRoot(entry.output) };
    const typed = entry && this.ofEntry(entry);
    return typed && entry.output && this.shared.isForCode ? { ...typed, type: withBytesAsText(typed.type) } : typed;
  }

  /** Asks the bindings of an entry, and of the tools that it calls. A tool in a loop has no type yet when it is called. */
  async add(entry: Entry): Promise<void> {
    if (this.#started.has(entry)) return;
    this.#started.add(entry);
    const { action, complete = {}, list, middleware } = entry;
    // Middleware may change the input.
    await this.#add(entry, action, [], middleware ? () => ANY : lazy(() => typeOfInput(entry)));
    for (const [name, each] of Object.entries(complete)) await this.#add(entry, each, ["complete", name], () => ANY);
    if (list && list.spec !== action.spec) await this.#add(entry, list, ["list"], () => ANY);
  }

  async #add(entry: Entry, action: Action, path: Path, input: () => Type, earlier?: [string, Action][]): Promise<void> {
    const at = [...path, action.binding];
    const report = under(this.reportFor(entry), ...at);
    const steps = Object.entries(action.steps ?? {});
    for (const [index, [name, step]] of steps.entries())
      await this.#add(entry, step, [...at, name], input, steps.slice(0, index));
    const callee = action.callee && this.#tools.get(action.callee.tool);
    if (callee) await this.add(callee);

    const visible = new Map(earlier ?? steps);
    const follow = (reference: Reference) => this.#follow(reference, input, visible);
    const templates = { [action.binding]: action.spec, confirm: action.confirm?.ask };
    for (const [text, inner] of earlier ? stringsIn(templates, path) : []) {
      for (const reference of referencesOf(parseTemplate(text)).filter(({ path: [scope] }) => scope === "steps")) {
        const { finding } = follow(reference);
        if (finding) this.reportFor(entry)(inner, { ...finding, atText: reference.text });
      }
    }
    const binding = this.syntax.bindings.find(({ key }) => key === action.binding);
    const sent = callee && binding?.calleeOf?.(action.spec).arguments;
    if (sent) checkArguments(typeOfData(sent, follow), callee, report);

    const given = await binding?.typeOf?.(action.spec, {
      ...this.shared,
      entry,
      action,
      report,
      typeOfReference: (reference) => toValueType(follow(reference)),
      typeOfTool: (name) => toValueType(this.ofTool(this.#tools.get(own(entry.project?.tools, name) ?? name))),
      checkExpression: (text, over, inner) =>
        over && toValueType(selected(text, typedAs(over), ANY, under(report, ...inner))),
      once: <T>(key: string, make: () => T) => {
        if (!this.#made.has(key)) this.#made.set(key, make());
        return this.#made.get(key) as T;
      },
    });
    const typed = lazy(() => {
      const step = earlier && String(path.at(-1));
      const value = given ? typedAs(given) : { type: this.#unknown(action, callee, step) };
      if (action.masks) value.type = maskedType(value.type, action.masks);
      if (action.select === undefined) return value;
      return selected(action.select, value, input(), under(this.reportFor(entry), ...path, "select"));
    });
    if (given && action.select !== undefined) typed();
    this.#types.set(action, typed);
  }

  #unknown(action: Action, callee: Entry | undefined, step: string | undefined): Type {
    // Such a tool says itself what its type waits for.
    const inferred = callee?.inferredOutput && this.ofTool(callee);
    if (inferred) return inferred.type;
    const { message, hint } = causeFor(action, this.shared.manifest);
    return unknown({ message: step ? `in the step "${step}", ${message}` : message, hint });
  }

  #follow(reference: Reference, input: () => Type, steps: Map<string, Action>): Followed {
    const [scope, name] = reference.path;
    if (scope === "input") return { type: followReference(input(), reference).type };
    if (scope !== "steps") return { type: scope === "env" ? STRING : ANY };
    const named = (name === undefined ? [...steps.keys()] : [name]).map((key) => {
      const step = steps.get(key);
      return { key, ...((step && this.of(step)) ?? { type: ANY }) };
    });
    return {
      ...followReference(recordOf(named.map(({ key, type }) => [key, type])), reference),
      isFromDocument: named.some(({ isFromDocument }) => isFromDocument) || undefined,
    };
  }
}

type Followed = Typed & ReturnType<typeof followReference>;

function selected(text: string, over: Typed, input: Type, report: Report): Typed {
  const type = typeOfSelect(compile(text), over.type, input, ({ name }, finding) =>
    report([], { ...finding, atText: name }),
  );
  return { ...over, type };
}

/** The type of data whose strings are templates. */
function typeOfData(data: unknown, follow: (reference: Reference) => Typed): Type {
  if (typeof data !== "string") return typeOfValue(data, (part) => typeOfData(part, follow));
  const template = parseTemplate(data);
  const whole = wholeReference(template);
  if (whole) return follow(whole).type;
  return referencesOf(template).length > 0 ? STRING : typeOfValue(template.join(""));
}

function checkArguments(sent: Type, callee: Entry, report: Report): void {
  for (const { path, message, ...rest } of mismatches(sent, typeOfRoot(callee.input), { isInput: true })) {
    const subject = `the argument "${formatPath(path)}" of "${callee.name}"`;
    report(["arguments", ...path], { ...rest, code: "wrong-type", message: `${subject} ${message}` });
  }
}
