import type { Halt } from "../api/replies/controls.ts";
import type { GateSummary } from "../api/replies/gates.ts";

export type { Halt };

/** What a halt applies to. An absent `gate` means every gate, and an absent `doer` means every doer. */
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

/** Whether the scope names a doer that its gates have counted no check from. Such a halt may be misspelt. */
export function isUnseenDoer(scope: HaltScope, gates: GateSummary[]): boolean {
  const doers = gates.filter(({ name }) => reachesGate(scope, name)).flatMap((gate) => gate.doers);
  const isSeen = doers.some(({ doer, verdicts }) => doer === scope.doer && Object.values(verdicts).some(Boolean));
  return scope.doer !== undefined && !isSeen;
}
