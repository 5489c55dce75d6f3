// What the recorder must know of a class or an enum, since the running program does not show it.
import type * as t from "@babel/types";
import { isHidden } from "./naming";
import type { ClassPlan, Plan } from "./plan";
import { keyOf, namesBound } from "./syntax";

export function classPlan(node: t.Class, name: string): ClassPlan {
  const members = node.body.body;
  const privates = members.flatMap((each) =>
    each.type === "ClassPrivateProperty" && !each.static ? keyOf(each)! : [],
  );
  const hidden = members.flatMap((each) => ("key" in each && isHidden(each) && keyOf(each)) || []);
  const parameters = members.flatMap((each) => (each.type === "ClassMethod" ? each.params : []));
  return { name, privates, hidden: [...hidden, ...parameters.filter(isHidden).flatMap(namesBound)] };
}

/** Up to the first member that is computed. */
export function enumMembers(node: t.TSEnumDeclaration): Plan["enums"][string] {
  const members: Plan["enums"][string] = [];
  for (const { id, initializer } of node.members) {
    const isLiteral = initializer?.type === "StringLiteral" || initializer?.type === "NumericLiteral";
    if (initializer && !isLiteral) break;
    members.push([keyOf({ key: id })!, isLiteral ? initializer.value : Number(members.at(-1)?.[1] ?? -1) + 1]);
  }
  return members;
}
