import type { Rule } from "../gate/types.ts";
import { cached } from "./cached.ts";

/** Parameters with no default and no rest, which `length` therefore counts in full. */
const PLAIN_PARAMETERS = /^[\w$\s]*(\([\w$\s,:{}[\]]*\)|=>)/;

/** False only if `code` cannot reach the argument at this position, from 0. */
export function maySee(code: (...inputs: never[]) => unknown, position: number): boolean {
  if (code.length > position) return true;
  const source = Function.prototype.toString.call(code);
  return !PLAIN_PARAMETERS.test(source) || /\barguments\b|\[native code\]/.test(source);
}

const known = new WeakMap<readonly Rule[], boolean>();

/** False only if no rule can reach its third argument. Most cannot, and they are spared the cost of watching. */
export function maySeeMetadata(rules: readonly Rule[]): boolean {
  return cached(known, rules, () => rules.some(({ fires }) => maySee(fires, 2)));
}
