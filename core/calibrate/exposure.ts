import type { Plan } from "../decide/plan.ts";
import type { Gate } from "../gate/types.ts";

/** What else the live check might have done, if a hazard or rule that the episode lacks the data for had fired. */
export interface Exposure {
  /** Positions of candidates that might be certified, and have no score. */
  unscored: number[];
  /** "planned": any probe in the plan might run. "unplanned": a probe might run although the plan has none. */
  probes: "planned" | "unplanned" | null;
}

/**
 * `mayBeStopped` says whether a hazard or rule might have stopped a candidate or probe. Returns undefined if only the
 * scored candidates could have run.
 */
export function exposureOf(
  gate: Gate,
  plan: Plan,
  names: readonly string[],
  stage: 1 | 2,
  mayBeStopped: { candidate(name: string): boolean; probe(name: string): boolean },
): Exposure | undefined {
  const { standings, settled, lead, fallback } = plan;
  // A check on the session's state stops all candidates together, so removing one changes nothing.
  if (settled && standings[lead] === "eligible") return undefined;
  const reachable: number[] = [];
  const end = standings.findIndex((standing, position) => {
    if (standing === "eligible") reachable.push(position);
    const endsCheck = standing === "exempt" || (standing !== "removed" && reachable.length === 0);
    return endsCheck && (standing === "invalid" || !mayBeStopped.candidate(names[position] as string));
  });
  const unscored = reachable.slice(plan.eligible);
  let probes: Exposure["probes"] = null;
  if (gate.probes.length > 0 && stage === 1 && end < 0 && reachable.length > 0) {
    if (settled || fallback >= 0) probes = "unplanned";
    else if (reachable.length > 1 || gate.probes.some(({ name }) => mayBeStopped.probe(name))) probes = "planned";
  }
  return unscored.length > 0 || probes ? { unscored, probes } : undefined;
}
