import type { Rule } from "../gate/types.ts";

/** Parameters with no default and no rest, which `length` therefore counts in full. */
const PLAIN_PARAMETERS = /^[\w$\s]*(\([\w$\s,:{}[\]]*\)|=>)/;

function maySeeThird({ fires }: Rule): boolean {
  const source = Function.prototype.toString.call(fires);
  return fires.length > 2 || !PLAIN_PARAMETERS.test(source) || /\barguments\b|\[native code\]/.test(source);
}

const known = new WeakMap<readonly Rule[], boolean>();

/** False only if no rule can reach its third argument. Most cannot, and they are spared the cost of watching. */
export function maySeeMetadata(rules: readonly Rule[]): boolean {
  if (!known.has(rules)) known.set(rules, rules.some(maySeeThird));
  return known.get(rules) as boolean;
}
