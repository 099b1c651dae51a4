import { isMaskedKey, type Mask, maskedFields } from "../types.js";
import { ANY, type Case, deferred, PLACEHOLDER, type Type, union } from "./type.js";

/** The type of a value after its masks, whether or not they apply to the caller. */
export function maskedType(whole: Type, masks: Mask[]): Type {
  const fields = maskedFields(masks);
  const made = new Map<Type, Type>([[ANY, ANY]]);

  function described(type: Type, make: () => Case[]): Type {
    return Object.assign(deferred(make), { description: type.description });
  }
  const hidden = (type: Type) => (type === ANY ? ANY : described(type, () => union(visit(type), PLACEHOLDER).cases));

  function visitCase(each: Case): Case {
    if (each.kind === "array") return { ...each, items: visit(each.items) };
    // A mask also rewrites JSON that lies in text.
    if (each.kind === "string" && each.values?.some((value) => String(value).includes('"'))) return { kind: "string" };
    if (each.kind !== "object") return each;
    const members = [...each.members].map(
      ([name, member]) => [name, isMaskedKey(name, fields) ? hidden(member) : visit(member)] as const,
    );
    return { ...each, members: new Map(members), others: each.others && hidden(each.others) };
  }

  function visit(type: Type): Type {
    const masked = made.get(type) ?? described(type, () => type.cases.map(visitCase));
    made.set(type, masked);
    return masked;
  }
  return visit(whole);
}
