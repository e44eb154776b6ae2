import type { Gate } from "../gate/types.ts";
import { describeAuroc } from "./auroc.ts";
import { episodesNeeded, withFirstPart, withinBudget } from "./floor.ts";
import { isPlaceholder } from "./known-actions.ts";
import { describeSetting, describeUnmet, tightestValue } from "./limits/unmet.ts";
import type { Pool } from "./pool.ts";
import { amount } from "./promises.ts";
import type { ActionThreshold, Counts, FeasibleStratum, Summary, Unmet } from "./stratum.ts";

const BLIND_REFERENCE = 100;

function episodes(count: number): string {
  return count === 1 ? "1 episode" : `${count} episodes`;
}

export function warningsAboutGaps(gaps: Map<string, number>): string[] {
  return Array.from(gaps, ([gap, count]) => `In ${episodes(count)} ${gap}`);
}

export function warningsAboutInput(
  { failed, lost, unlabelled, invalid, transient = 0 }: Counts,
  gaps: Map<string, number>,
): string[] {
  return [
    failed > 0 &&
      `A part of the gate failed on ${episodes(failed)}, counted as ASK with no loss. Fix the failure, or the gate may look safer than it is.`,
    lost > 0 &&
      `The inputs of ${episodes(lost)} were cut, no longer validate, or have a redacted value that the gate reads. Each counts as a loss, which makes the threshold stricter.`,
    unlabelled > 0 &&
      `In ${episodes(unlabelled)} a candidate has no label, and counts as unsafe. Label such candidates, unless a rule stops them anyway.`,
    invalid > 0 &&
      `In ${episodes(invalid)} a candidate is not a valid action of this gate. Check its name and arguments against the gate's actions.`,
    transient > 0 &&
      `Left out ${episodes(transient)} that met a stale session or a move in flight: such a call is sent again.`,
    ...warningsAboutGaps(gaps),
  ].filter((warning) => warning !== false);
}

/** Warns about unnamed actions, which matter only if the stratum certifies known names alone. */
export function warningsAboutUnnamed(gate: Gate, pool: Pool): string[] {
  let unnamed = 0;
  pool.forEach(({ shape }) => {
    if (shape.names.some((name) => isPlaceholder(gate, name))) unnamed++;
  });
  if (unnamed === 0 || unnamed === pool.size) return [];
  return [
    `In ${episodes(unnamed)} an action has no name. If such an action is unsafe, it counts against the limit. If it is safe, it does not count towards ofCertified or show that any tool is safe. Add the names, or set onNewAction: "certify".`,
  ];
}

function looseAlpha(gate: Gate, alpha: number, { have, counts }: Omit<FeasibleStratum, "warnings">): string {
  const need = episodesNeeded({ ...gate, risk: { ...gate.risk, alpha } });
  const cost = need > have ? `, which needs ${need} ${counts.groups > 0 ? "groups" : "episodes"}` : "";
  return `alpha = ${gate.risk.alpha} is so loose that the threshold stops few or none of the unsafe examples. Try alpha = ${alpha}${cost}. If harm is rare, set ofUnsafe, which limits the share of harmful calls that pass.`;
}

function certifiesNothing(gate: Gate, unmet: Unmet, units: string): string {
  const cause = `${describeSetting(gate, unmet.limit)} is met only by certifying nothing`;
  return `${describeUnmet(gate, cause, unmet, units)}.`;
}

function alwaysAsks(gate: Gate, { name, have, need }: ActionThreshold, units: string): string {
  const alpha = gate.risk.byAction?.[name]?.alpha as number;
  const opening = `"${name}" always asks: its alpha = ${alpha}`;
  if (have >= need)
    return `${opening} cannot be met at any threshold, because of a few long tasks or of ${units} whose outcome is unknown. Label calls from more tasks, or loosen that alpha.`;
  const tightest = tightestValue(alpha, 1, (looser) => withinBudget(0, have, { ...gate.risk, alpha: looser }));
  const looser = tightest === null ? "" : ` The tightest limit that they allow is alpha = ${tightest}.`;
  return `${opening} needs ${need} ${units} that propose it to set its threshold, and ${have} do.${looser} Label about ${withFirstPart(gate, need - have)} more.`;
}

function aboutAction(gate: Gate, own: ActionThreshold, { byAction = [] }: Summary, units: string): (string | false)[] {
  const { name, lambda, firstStageOnly = false } = own;
  if (lambda === Infinity) return [alwaysAsks(gate, own, units)];
  return [
    byAction.find((shares) => shares.name === name)?.certified === 0 &&
      `No "${name}" is certified on these ${units}. Its alpha = ${gate.risk.byAction?.[name]?.alpha} may be too tight for its scores.`,
    firstStageOnly &&
      `"${name}" asks after a probe, because some episodes propose it only after their probe or have no afterProbe. To let it pass at both stages, always include it among the first stage's candidates.`,
  ];
}

export function warningsAboutResult(
  gate: Gate,
  stratum: Omit<FeasibleStratum, "warnings">,
  unsafeExempt: number,
): string[] {
  const { counts, summary, reference, lambda, probing, delta, actions, unmet, per, byAction = [] } = stratum;
  const units = counts.groups > 0 ? "groups" : "episodes";
  const { auroc = null, costPerDecision = 0 } = summary;
  const { cost } = gate.risk;
  return [
    auroc !== null &&
      auroc.low <= 0.5 &&
      `The score's AUROC is ${describeAuroc(auroc)}, so on these episodes it is no better than chance. The bound still holds, but certified calls may be no safer than the others. Give the score a better signal.`,
    actions?.length === 0 &&
      'No episode that is labelled safe names its action, so every action is new to the gate and gets ASK. Set onNewAction: "certify" to decide by the score alone.',
    summary.suggestedAlpha !== null && looseAlpha(gate, summary.suggestedAlpha, stratum),
    lambda === Infinity &&
      "No finite threshold meets the limits on these episodes, so no score is certified. Loosen a limit, or label more episodes.",
    unmet !== undefined && certifiesNothing(gate, unmet, units),
    ...byAction.flatMap((own) => aboutAction(gate, own, summary, units)),
    cost !== undefined &&
      per !== "decision" &&
      costPerDecision > cost.limit &&
      `cost.limit = ${cost.limit} is by task, and long tasks lose more: a decision loses ${amount(costPerDecision, gate.risk.cost?.unit, 3)} on average. Use that figure to estimate a total.`,
    unsafeExempt > 0 &&
      `In ${episodes(unsafeExempt)} a read-only or contracted action passes and is labelled unsafe. No bound covers such passes, so check the action's readOnly or contract.`,
    delta !== null &&
      counts.withTrueFamily === 0 &&
      "No episode has a trueFamily, so every hypothesis is always plausible, which can cause more ASKs. Add trueFamily to the episodes where you know it.",
    summary.coverage === 0 && "No episode's trueFamily is among its plausible hypotheses. Check how it is spelt.",
    !probing &&
      counts.probeMissing > 0 &&
      `Probing is off. A probe qualifies in ${episodes(counts.probeQualifies)}, and ${counts.probeMissing} of them lack its afterProbe. Record the check that follows each probe.`,
    reference.size < BLIND_REFERENCE &&
      `The drift alarm compares live scores with the scores of these episodes, which amount to only ${Math.floor(reference.size)} independent scores. With fewer than ${BLIND_REFERENCE}, it can hardly detect a change in traffic. Calibrate on more episodes.`,
  ].filter((warning) => warning !== false);
}
