import type { Halt } from "../api/replies/controls.ts";

export type { Halt };

/** With no gate it is every gate, and with no doer every doer. */
export type HaltScope = Pick<Halt, "gate" | "doer">;

/** Whether all of `inner` lies within `outer`. */
export function contains(outer: HaltScope, inner: HaltScope): boolean {
  return (outer.gate ?? inner.gate) === inner.gate && (outer.doer ?? inner.doer) === inner.doer;
}

export function isSameScope(one: HaltScope, other: HaltScope): boolean {
  return one.gate === other.gate && one.doer === other.doer;
}

export function reachesGate(scope: HaltScope, gate: string): boolean {
  return (scope.gate ?? gate) === gate;
}

export function describeScope({ gate, doer }: HaltScope): string {
  const where = gate === undefined ? "every gate" : `the gate "${gate}"`;
  return doer === undefined ? where : `the doer "${doer}" at ${where}`;
}
