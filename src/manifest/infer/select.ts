// Works out the type of a JMESPath expression. Each case follows the same one in app/value/select.ts.

import type { compile } from "@jmespath-community/jmespath";
import type { Finding } from "../../util/diagnostic.js";
import { MASKED } from "../types.js";
import { LATE_NULL, typeOfCall, withoutNull } from "./functions.js";
import { missingName } from "./names.js";
import {
  ANY,
  BOOLEAN,
  type Case,
  filterCases,
  itemsOf,
  listOf,
  mapCases,
  mayBe,
  NEVER,
  NULL,
  NUMBER,
  only,
  PLACEHOLDER,
  recordOf,
  STRING,
  type Type,
  typeOfValue,
  union,
  unknown,
  valuesOf,
} from "./type.js";

type Node = ReturnType<typeof compile>;
export type OnMissing = (field: Extract<Node, { type: "Field" }>, finding: Finding) => void;

/** What comes of looking into a value that has no such part. A part of what is masked is masked too. */
function noPart(each: Case): Type {
  const mayBeMasked = each.kind === "string" && (each.values?.includes(MASKED) ?? true);
  if (!mayBeMasked) return NULL;
  return each.values?.length === 1 ? PLACEHOLDER : union(NULL, PLACEHOLDER);
}

function memberOf(type: Type, name: string): Type {
  return mapCases(type, (each) => {
    if (each.kind !== "object") return noPart(each);
    const member = each.members.get(name) ?? each.others ?? NEVER;
    return each.required.has(name) ? member : union(member, NULL);
  });
}

/** The type of a list that is made from another, whose items `make` is given. */
function derive(base: Type, make: (items: Type) => Type): Type {
  const made = listOf(make(itemsOf(base)));
  return mapCases(base, (each) => (each.kind === "array" ? made : noPart(each)));
}

/** What is chosen by a `truncated` flag stays tied to it, even if it is null. */
const chosenBy = (condition: Type, result: Type) =>
  mayBe(condition, "boolean") && mayBe(result, "null") ? union(result, LATE_NULL) : result;

export function typeOfSelect(tree: Node, root: Type, input: Type, onMissing: OnMissing): Type {
  function visit(node: Node, value: Type, variables: ReadonlyMap<string, Type>): Type {
    const at = (child: Node, item = value) => visit(child, item, variables);
    const project = (base: Type, each: Node, keep?: Node) =>
      derive(base, (items) => {
        if (keep) at(keep, items);
        return withoutNull(at(each, items));
      });

    switch (node.type) {
      case "Current":
      case "Identity":
        return value;
      case "Root":
        return root;
      case "Literal":
        return typeOfValue(node.value);
      case "Field": {
        const finding = missingName(
          value,
          node.name,
          `Write [].${node.name} for each item, or [0].${node.name} for the first.`,
        );
        if (!finding) return memberOf(value, node.name);
        onMissing(node, finding);
        return unknown(finding);
      }
      case "Variable":
        return variables.get(node.name) ?? ANY;
      case "LetExpression": {
        const bound = node.bindings.map(({ variable, reference }) => [variable, at(reference)] as const);
        return visit(node.expression, value, new Map([...variables, ...bound]));
      }
      case "Pipe":
      case "IndexExpression":
        return at(node.right, at(node.left));
      case "Subexpression": {
        const left = at(node.left);
        return union(at(node.right, withoutNull(left)), mayBe(left, "null") ? NULL : NEVER);
      }
      case "Index":
        return mapCases(value, (each) => (each.kind === "array" ? union(each.items, NULL) : noPart(each)));
      case "Slice":
        return mapCases(value, (each) => (each.kind === "array" ? only(each) : each.kind === "string" ? STRING : NULL));
      case "Projection": {
        const base = at(node.left);
        const isSliced = node.left.type === "IndexExpression" && node.left.right.type === "Slice";
        if (!isSliced || !base.cases.some(({ kind }) => kind === "string")) return project(base, node.right);
        // The slice of a text is not projected. One visit serves both, so that a name is judged once.
        const each = at(node.right, union(itemsOf(base), STRING));
        const lists = filterCases(base, ({ kind }) => kind !== "string");
        return union(
          each,
          derive(lists, () => withoutNull(each)),
        );
      }
      case "FilterProjection":
        return project(at(node.left), node.right, node.condition);
      case "ValueProjection": {
        const values = mapCases(at(node.left), (each) =>
          each.kind === "object" ? listOf(valuesOf(each)) : noPart(each),
        );
        return project(values, node.right);
      }
      case "Flatten":
        return derive(at(node.child), (items) =>
          mayBe(items, "array") ? mapCases(items, (each) => (each.kind === "array" ? each.items : only(each))) : items,
        );
      case "MultiSelectList":
        return listOf(union(...node.children.map((child) => at(child))));
      case "MultiSelectHash":
        return recordOf(node.children.map((child) => [child.name, at(child.value)]));
      case "NotExpression":
        at(node.child);
        return BOOLEAN;
      case "OrExpression": {
        const left = at(node.left);
        return chosenBy(left, union(withoutNull(left), at(node.right)));
      }
      case "AndExpression": {
        const left = at(node.left);
        const mayBeFalse = (each: Case) =>
          each.kind === "object" ? each.required.size === 0 : !/integer|number/.test(each.kind);
        return chosenBy(left, union(filterCases(left, mayBeFalse), at(node.right)));
      }
      case "Ternary":
        return chosenBy(at(node.condition), union(at(node.trueExpr), at(node.falseExpr)));
      case "Comparator": {
        const sides = union(at(node.left), at(node.right)).cases;
        const isDecided = ["EQ", "NE"].includes(node.name) || sides.every(({ kind }) => /integer|number/.test(kind));
        return isDecided ? BOOLEAN : union(BOOLEAN, LATE_NULL);
      }
      case "Arithmetic":
        at(node.left);
        at(node.right);
        return ["Plus", "Minus", "Star", "Multiply"].includes(node.operator) ? NUMBER : union(NUMBER, LATE_NULL);
      case "Unary":
        at(node.operand);
        return NUMBER;
      case "Function": {
        const given = node.children.map((child) => (child.type === "ExpressionReference" ? undefined : at(child)));
        // Each function that takes an `&expression` applies it to the items of its list.
        const items = itemsOf(given.find((operand) => operand) ?? ANY);
        const operands = node.children.map((child, index) =>
          child.type === "ExpressionReference" ? at(child.child, items) : (given[index] ?? ANY),
        );
        return typeOfCall(node.name, operands);
      }
      default:
        return ANY;
    }
  }
  return visit(tree, root, new Map([["input", input]]));
}
