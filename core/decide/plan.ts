import type { AnyGate } from "../gate/types.ts";
import type { Action } from "../gate/values.ts";
import { copyOf, type Original } from "./copies.ts";
import type { CheckRequest } from "./request.ts";
import { type Candidate, copyOfAction, fires } from "./screen.ts";
import { byPrecedence, type Objection, type ReasonCode } from "./steps.ts";
import type { Standing } from "./types.ts";

/** What remains to be scored after the rules. The rows are the `scored` candidates, the `probes`, then the no-op. */
export interface Plan {
  /** Set if no score can change the answer. */
  settled: { reasonCode: ReasonCode; candidate: number } | null;
  standings: Standing[];
  exemptions: Candidate["exemption"][];
  /** The first candidate that was not removed, or −1. */
  lead: number;
  /** The first candidate that needs no score, or −1. It passes if no earlier candidate is certified. */
  fallback: number;
  /** Positions: the eligible candidates, then the skipped ones. */
  scored: number[];
  eligible: number;
  /** The positions, in the gate's `probes`, of the probes that no rule fires on. */
  probes: number[];
  noop: boolean;
  /**
   * Set for an episode that lacks its session or a field that a rule reads. A hazard or that rule might have removed
   * any of its candidates.
   */
  unscreened?: boolean;
}

/**
 * The answer, if scoring cannot change it: the lead candidate's first objection or its exemption. If every candidate
 * was removed, it is the objection with the highest precedence.
 */
function settle(candidates: Candidate[], lead: number): Plan["settled"] {
  const first = (position: number) => candidates[position]?.objections[0] as Objection;
  if (lead >= 0) {
    const reasonCode = first(lead)?.reasonCode ?? candidates[lead]?.exemption;
    return reasonCode ? { reasonCode, candidate: lead } : null;
  }
  const [candidate = 0] = [...candidates.keys()].sort((a, b) => byPrecedence(first(a), first(b)));
  return { reasonCode: first(candidate).reasonCode, candidate };
}

function addProbes(plan: Plan, gate: AnyGate, request: CheckRequest, context: Original<unknown>): void {
  if (!gate.model || gate.probes.length === 0 || request.stage === 2 || plan.fallback >= 0) return;
  const suppliedRows = gate.model.kind === "supplied" ? (request.probePredictions?.length ?? 0) : Infinity;
  if (suppliedRows === 0) return;
  gate.probes.forEach((probe, position) => {
    if (!gate.rules.some((rule) => fires(rule, copyOf(probe), context, request.metadata))) plan.probes.push(position);
  });
  plan.noop = plan.probes.length > 0 && gate.probing.noop !== undefined && suppliedRows > gate.probes.length;
}

export function planScoring(
  gate: AnyGate,
  request: CheckRequest,
  candidates: Candidate[],
  context: Original<unknown>,
): Plan {
  const standings = candidates.map(({ standing }) => standing);
  const exemptions = candidates.map(({ exemption }) => exemption);
  const lead = standings.findIndex((standing) => standing !== "removed");
  const fallback = standings.indexOf("exempt");
  const settled = settle(candidates, lead);
  const plan: Plan = {
    settled,
    standings,
    exemptions,
    lead,
    fallback,
    scored: [],
    eligible: 0,
    probes: [],
    noop: false,
  };
  // A blocked candidate is scored only so that an approver sees every objection to it.
  const needsScore = (position: number) => standings[position] !== "invalid" && !exemptions[position];
  if (settled) {
    if (lead >= 0 && needsScore(lead)) plan.scored.push(lead);
    return plan;
  }
  const reach = fallback >= 0 ? fallback : standings.length;
  for (let position = lead; position < reach; position++) {
    if (standings[position] === "eligible") plan.eligible = plan.scored.push(position);
  }
  for (let position = lead; position < reach; position++)
    if (standings[position] === "skipped" && needsScore(position)) plan.scored.push(position);
  addProbes(plan, gate, request, context);
  return plan;
}

export function rowCount(plan: Plan): number {
  return plan.scored.length + plan.probes.length + (plan.noop ? 1 : 0);
}

/** A copy of each row's action. The scoring parts share these copies. */
export function rowActions(gate: AnyGate, plan: Plan, candidates: Candidate[]): Action[] {
  const actions = plan.scored.map((position) => copyOfAction(candidates[position] as Candidate));
  for (const position of plan.probes) actions.push(copyOf(gate.probes[position] as Action));
  if (plan.noop) actions.push(copyOf(gate.probing?.noop as Action));
  return actions;
}
