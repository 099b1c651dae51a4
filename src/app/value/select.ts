// Evaluates JMESPath over a body. What only moves data about is done here, so that facts move with it. What computes is
// left to the library, which is given only what may be computed on.

import { compile } from "@jmespath-community/jmespath";
import { MASKED } from "../../manifest/types.js";
import { UpstreamError } from "../../util/errors.js";
import { type Dict, objectOf, own } from "../../util/json.js";
import { LongNumber } from "../../util/numbers.js";
import { clip, listSome } from "../../util/text.js";
import { forAuthor, say } from "../../util/words.js";
import { Fault } from "../fault.js";
import { Calculator, type Node, type Variables } from "./compute.js";
import { Flag, Hidden, isRecord, itemsIn, List } from "./facts.js";

const SELECT = forAuthor("select", "The server");

export const parseSelect: (expression: string) => Node = compile;

/** A part of what is masked is masked too. What has only lost a part has no parts that could be trusted. */
function partOf(hidden: Hidden): Hidden {
  if (hidden.by === "mask" && hidden.shown === MASKED) return hidden;
  throw hidden.refusal();
}

function isTrue(node: unknown): boolean {
  if (node instanceof Hidden) throw node.refusal();
  if (node instanceof Flag) return isTrue(node.shown);
  if (node instanceof List && node.isCut && node.items.length === 0) throw node.refusal();
  const size = (itemsIn(node) ?? (isRecord(node) ? Object.keys(node) : undefined))?.length;
  return size === undefined ? node !== null && node !== undefined && node !== false && node !== "" : size > 0;
}

/** A single value that depends on a flag still tells of that flag's lists. */
function dependingOn(operands: unknown[], result: unknown): unknown {
  const flags = [...operands, result].filter((operand) => operand instanceof Flag);
  const shown = result instanceof Flag ? result.shown : result;
  if (flags.every((flag) => flag === result) || (typeof shown === "object" && shown !== null)) return result;
  return new Flag(shown, [...new Set(flags.flatMap(({ readings }) => readings))], false);
}

/** Gives two operands that are in the same order. A client gets a long number as text, and so may send it back as that. */
function orderable(operands: unknown[]): unknown[] {
  if (!operands.some((operand) => operand instanceof LongNumber)) return operands;
  if (!operands.every((operand) => operand instanceof LongNumber || ["string", "number"].includes(typeof operand)))
    return operands.map((operand) => (operand instanceof LongNumber ? 0 : operand));
  const [left = "", right = ""] = operands.map(String);
  if (/^-?\d+$/.test(left) && /^-?\d+$/.test(right)) return [Number(BigInt(left) - BigInt(right)), 0];
  // Rounding keeps the order of two numbers, unless it makes them equal.
  const difference = Number(left) - Number(right);
  if (difference || left === right) return [difference || 0, 0];
  throw new Fault(say`${SELECT} cannot tell which is larger of ${String(left)} and ${String(right)}.`);
}

/** Makes a list from another, item by item. If that one is cut, this is too. */
function derive(base: unknown, make: (item: unknown, index: number) => unknown[]): unknown {
  if (base instanceof Hidden) return partOf(base);
  if (!(base instanceof List)) return Array.isArray(base) ? base.flatMap(make) : null;
  const made = base.items.map(make);
  const places = base.places?.flatMap((place, index) => made[index]?.map(() => place) ?? []);
  return new List(made.flat(), base.reading, places);
}

function wholeItems(node: unknown): unknown[] | undefined {
  if (node instanceof List && node.isCut) throw node.refusal();
  return itemsIn(node);
}

/** The functions that only move data about. Each gives undefined for operands that the library is to judge. */
const MOVES: Dict<(operands: unknown[]) => unknown> = {
  merge: (records) => (records.every(isRecord) ? objectOf(records.flatMap((each) => Object.entries(each))) : undefined),
  not_null: (operands) => operands.find((operand) => operand != null) ?? null,
  values: ([record, more]) => (more === undefined && isRecord(record) ? Object.values(record) : undefined),
  reverse: ([list, more]) => (more === undefined ? wholeItems(list)?.toReversed() : undefined),
  to_array: ([node, more]) =>
    more !== undefined || node instanceof Hidden ? undefined : itemsIn(node) ? node : [node],
  sort([list, more]) {
    // The library would sort numbers as text, with 10 before 9.
    const items = more === undefined ? wholeItems(list) : undefined;
    return items?.every((item) => typeof item === "number") ? items.toSorted((a, b) => a - b) : undefined;
  },
};

/** The fields that an expression walks through to reach its value, as `a` and `b` are in `a.b[0]` and `a.b[].c`. */
export function pathIn(node: Node): Node[] {
  switch (node.type) {
    case "Field":
      return [node];
    case "Subexpression":
    case "IndexExpression":
    case "Pipe":
      return [...pathIn(node.left), ...pathIn(node.right)];
    case "Projection":
    case "FilterProjection":
    case "ValueProjection":
      return pathIn(node.left);
    default:
      return node.type === "Flatten" ? pathIn(node.child) : [];
  }
}

function absent(key: string, record: Dict): UpstreamError {
  const [summary, keys] = [say`${SELECT} found no "${key}"`, Object.keys(record)];
  const found = keys.length > 0 ? `an object that has: ${listSome(keys, 20)}` : "an empty object";
  return new UpstreamError(
    say`${summary} in ${found}.${forAuthor(" If it may be absent, wrap the path in not_null(…).")}`,
    { summary },
  );
}

function notData(root: string | Uint8Array): UpstreamError {
  const summary = say`${forAuthor("select needs", "The server expected")} an object or a list, and got ${typeof root === "string" ? "text" : "bytes"}`;
  return new UpstreamError(typeof root === "string" ? say`${summary}: ${clip(root, 200)}` : say`${summary}.`, {
    summary,
  });
}

/**
 * Evaluates a parsed `select`, in which `$input` is the call's input. That stays data, and is never parsed. If `needed` is
 * given, an object that lacks one of those fields is an error, and so is looking for a member in a root that is text.
 */
export function applySelect(tree: Node, root: unknown, input?: unknown, needed?: Node[]): unknown {
  const calculator = new Calculator(root);

  function opened(value: unknown): unknown {
    if (needed && value === root && (typeof root === "string" || root instanceof Uint8Array)) throw notData(root);
    return value;
  }

  function index(value: unknown, position: number): unknown {
    if (value instanceof Hidden) return partOf(value);
    const isRead = value instanceof List && position >= 0 && position < value.indexable;
    return (isRead ? value.items : wholeItems(value))?.at(position) ?? null;
  }

  function slice(node: Extract<Node, { type: "Slice" }>, value: unknown): unknown {
    const pick = (items: unknown[]) => (calculator.run(node, [...items.keys()]) as number[]).map((at) => items[at]);
    const [start, step, stop] = [node.start ?? 0, node.step ?? 1, node.stop];
    const isForward = start >= 0 && step > 0;
    if (isForward && stop === null && itemsIn(value)) {
      // Counted from each page's start, it would leave out other items than the author meant.
      if (value instanceof List && value.lacksStart && (start > 0 || step > 1)) throw value.refusal();
      return derive(value, (item, at) => (at >= start && (at - start) % step === 0 ? [item] : []));
    }
    const isRead = isForward && value instanceof List && stop !== null && stop >= 0 && stop <= value.indexable;
    const items = isRead ? value.items : wholeItems(value);
    return items ? pick(items) : calculator.run(node, value);
  }

  function visit(node: Node, value: unknown, variables: Variables): unknown {
    const at = (child: Node, item = value) => visit(child, item, variables);
    const project = (base: unknown, each: Node, keep?: Node) =>
      derive(opened(base), (item) => {
        const result = keep && !isTrue(at(keep, item)) ? null : at(each, item);
        return result === null ? [] : [result];
      });
    const compute = (operands: unknown[], build: (...literals: Node[]) => Node) =>
      dependingOn(operands, calculator.run(build(...operands.map(calculator.literal))));

    switch (node.type) {
      case "Current":
      case "Identity":
        return value;
      case "Root":
        return root;
      case "Literal":
        return node.value;
      case "Field":
        if (value instanceof Hidden) return partOf(value);
        opened(value);
        if (!isRecord(value)) return null;
        if (own(value, node.name) === undefined && needed?.includes(node)) throw absent(node.name, value);
        return own(value, node.name) ?? null;
      case "Variable":
        if (!variables.has(node.name)) throw new Error(`Error referencing undefined variable ${node.name}`);
        return variables.get(node.name);
      case "LetExpression": {
        const bound = node.bindings.map(({ variable, reference }) => [variable, at(reference)] as const);
        return visit(node.expression, value, new Map([...variables, ...bound]));
      }
      case "Pipe":
      case "IndexExpression":
        return at(node.right, at(node.left));
      case "Subexpression": {
        const left = at(node.left);
        return left === null ? null : at(node.right, left);
      }
      case "Index":
        return index(opened(value), node.value);
      case "Slice":
        return slice(node, value);
      case "Projection": {
        const base = at(node.left);
        const isSliced = node.left.type === "IndexExpression" && node.left.right.type === "Slice";
        return isSliced && typeof base === "string" ? at(node.right, base) : project(base, node.right);
      }
      case "FilterProjection":
        return project(at(node.left), node.right, node.condition);
      case "ValueProjection": {
        const base = opened(at(node.left));
        return project(isRecord(base) ? Object.values(base) : base instanceof Hidden ? base : null, node.right);
      }
      case "Flatten":
        return derive(opened(at(node.child)), (item) => wholeItems(item) ?? [item]);
      case "MultiSelectList":
        return node.children.map((child) => at(child));
      case "MultiSelectHash":
        return objectOf(node.children.map((child) => [child.name, at(child.value)]));
      case "NotExpression": {
        const operand = at(node.child);
        return dependingOn([operand], !isTrue(operand));
      }
      case "OrExpression":
      case "AndExpression": {
        const left = at(node.left);
        return dependingOn([left], isTrue(left) === (node.type === "OrExpression") ? left : at(node.right));
      }
      case "Ternary": {
        const condition = at(node.condition);
        return dependingOn([condition], at(isTrue(condition) ? node.trueExpr : node.falseExpr));
      }
      case "Comparator": {
        const operands = [at(node.left), at(node.right)];
        const sides = node.name === "EQ" || node.name === "NE" ? operands : orderable(operands);
        return compute(sides, (left = node, right = node) => ({ ...node, left, right }));
      }
      case "Arithmetic":
        return compute([at(node.left), at(node.right)], (left = node, right = node) => ({ ...node, left, right }));
      case "Unary":
        return compute([at(node.operand)], (operand = node) => ({ ...node, operand }));
      case "Function": {
        const operands = node.children.map((child) => (child.type === "ExpressionReference" ? null : at(child)));
        const [first] = node.children;
        if (node.name === "map" && first?.type === "ExpressionReference" && itemsIn(operands[1]))
          return derive(operands[1], (item) => [at(first.child, item)]);
        const hasReference = node.children.some(({ type }) => type === "ExpressionReference");
        const moved = hasReference || !first ? undefined : own(MOVES, node.name)?.(operands);
        if (moved !== undefined) return moved;
        return compute(operands, (...literals) => ({
          ...node,
          children: node.children.map((child, position) =>
            child.type === "ExpressionReference" ? calculator.close(child, variables) : (literals[position] ?? child),
          ),
        }));
      }
      default:
        return calculator.run(node, value);
    }
  }
  return visit(tree, root, new Map([["input", input]]));
}
