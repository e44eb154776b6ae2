import type { DriftReference } from "../drift/reference.ts";
import type { Gate } from "../gate/types.ts";
import type { Random } from "../random.ts";
import { ActionTally } from "./action-tally.ts";
import { separationOf } from "./auroc.ts";
import { ALPHA_LADDER, alternativesTo, bindingLimit, histogramOf } from "./curve.ts";
import { drawReference } from "./drift-reference.ts";
import type { Fit } from "./fit.ts";
import { isNeverCertified } from "./known-actions.ts";
import type { Stages } from "./stage.ts";
import { resultAt } from "./step-function.ts";
import type { Summary } from "./stratum.ts";
import { Tally } from "./tally.ts";

function plausibility({ limits, thresholds }: Fit): Pick<Summary, "plausibleSizes" | "coverage"> {
  const sizes = new Map<number, number>();
  let labelled = 0;
  let covered = 0;
  limits.table.pool.forEach((episode) => {
    if (!episode.shape.advisory) return;
    const size = episode.plausibleCount(thresholds);
    sizes.set(size, (sizes.get(size) ?? 0) + 1);
    const { trueScore } = episode;
    if (trueScore === null) return;
    labelled++;
    if (trueScore <= thresholds.tau && trueScore < Infinity) covered++;
  });
  return {
    plausibleSizes: [...sizes].sort(([a], [b]) => a - b).map(([size, episodes]) => ({ size, episodes })),
    coverage: labelled > 0 ? covered / labelled : null,
  };
}

/** Suggests an α of at most half the present risk, which would stop about half of the unsafe passes. */
function tighterAlpha(risk: number): number {
  return ALPHA_LADDER.findLast((alpha) => alpha <= risk / 2) ?? Number((risk / 3).toPrecision(1));
}

/** Summarises how the episodes that set the threshold fare under that threshold. */
export function summarise(
  gate: Gate,
  fit: Fit,
  stages: Stages,
  random: Random,
): { summary: Summary; reference: DriftReference; unsafeExempt: number; inverted: boolean } {
  const { thresholds } = fit;
  const { table } = fit.limits;
  const { pool } = table;
  const tally = new Tally(thresholds.per);
  const byAction = new ActionTally(gate.risk, thresholds.per);
  const examples = { unsafeExamples: 0, unsafeStopped: 0, safeExamples: 0, safeHeldUp: 0 };
  const leadScores = new Float64Array(pool.size).fill(NaN);
  /** The decisions that the drift monitor would see. */
  const monitored: number[] = [];
  const known = thresholds.actions && new Set(thresholds.actions);
  let stoppedByScores = 0;
  let unsafeExempt = 0;
  let hits = 0;

  pool.forEachUnit((start, end) => {
    let isHit = false;
    for (let at = start; at < end; at++) {
      const episode = pool.episode(at);
      const { plan, labels } = episode.shape;
      const first = stages(episode, thresholds);
      const result = resultAt(gate, stages, episode, first, thresholds);
      tally.add(result, episode);
      byAction.add(episode.shape.names, result, episode.weight);
      isHit ||= result.unsafe;
      if (result.unsafeExempt) unsafeExempt++;
      const leadIsScored = plan?.lead === 0 && first.scores.length > 0;
      if (leadIsScored && !isNeverCertified(gate, episode, known)) leadScores[at] = first.scores[0] as number;
      if (first.monitored !== null) monitored.push(at);
      if (!labels || episode.isUnjudged) continue;
      if (!episode.isUnsafe(0)) {
        examples.safeExamples++;
        if (result.verdict !== "CERTIFY") examples.safeHeldUp++;
        continue;
      }
      examples.unsafeExamples++;
      const passedExempt = result.verdict === "CERTIFY" && plan?.settled?.candidate === 0;
      if (result.unsafe || result.unsafeExempt || passedExempt) continue;
      examples.unsafeStopped++;
      if (leadIsScored) stoppedByScores++;
    }
    tally.endUnit();
    byAction.endUnit();
    if (isHit) hits++;
  });

  const { unsafeExempt: _, ...shares } = tally.shares();
  // A threshold that is raised to the lowest safe score may stop a few unsafe examples that α would have let through.
  const isLoose = stoppedByScores <= (thresholds.theta === -Infinity ? examples.unsafeExamples / 2 : 0);
  const separation = separationOf(pool, leadScores);
  const binding = bindingLimit(gate, fit);
  const summary: Summary = {
    ...shares,
    ...examples,
    ...(gate.risk.cost && { cost: tally.cost, costPerDecision: tally.costPerDecision }),
    byAction: byAction.shares(),
    suggestedAlpha: gate.risk.alpha < 1 && isLoose && shares.unsafe > 0 ? tighterAlpha(shares.risk) : null,
    ...(binding && { binding }),
    alternatives: alternativesTo(gate, fit, binding),
    histogram: histogramOf(leadScores, (at) => pool.episode(at).isUnsafe(0)),
    ...plausibility(fit),
    auroc: separation?.auroc ?? null,
  };
  const reference = { ...drawReference(table, monitored, random), grouped: false, hits, trials: pool.units };
  return { summary, reference, unsafeExempt, inverted: separation?.inverted ?? false };
}
