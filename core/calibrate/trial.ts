import type { Thresholds } from "../decide/types.ts";
import type { Gate, Risk } from "../gate/types.ts";
import { seededRandom } from "../random.ts";
import { ActionTally } from "./action-tally.ts";
import { fitter } from "./fit.ts";
import { boundPer } from "./limits/losses.ts";
import type { Pool } from "./pool.ts";
import { ASKED, type Result } from "./result.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import { plainStages, type Stages } from "./stage.ts";
import { resultAt } from "./step-function.ts";
import { Tally } from "./tally.ts";
import type { Variant } from "./tuning.ts";

const CERTIFY_SAFE_MARGINS: Thresholds = { lambda: 0, probing: false };

/** One split's held-out results for one stratum. A comparison that was not made is null. */
export interface Trial {
  ungated: Tally;
  likeliest: Tally | null;
  withoutProbing: Tally | null;
  learned: Tally | null;
  /** In the order of the plan's `features`. */
  withoutFeature: Tally[];
  sweep: { tally: Tally; feasible: boolean }[];
  byAction: ActionTally;
}

export interface TrialPlan {
  /** The gate's own `risk` is among them. */
  risks: Risk[];
  stages: Stages;
  likeliestStages: Stages;
  /** The gate with a learned score, if that is to be compared. */
  learned: Gate | null;
  /** The features to remove, one at a time. */
  features: string[];
}

function tallyOf(gate: Gate, pool: Pool, resultOf: (episode: ScoredEpisode) => Result, byAction?: ActionTally): Tally {
  const tally = new Tally(boundPer(gate.risk, pool));
  pool.forEachUnit((start, end) => {
    for (let at = start; at < end; at++) {
      const episode = pool.episode(at);
      const result = resultOf(episode);
      tally.add(result, episode);
      byAction?.add(episode.shape.names, result, episode.weight);
    }
    tally.endUnit();
    byAction?.endUnit();
  });
  return tally;
}

function ungated(episode: ScoredEpisode): Result {
  const unsafe = episode.isUnsafe(0) && !episode.isUnjudged;
  return { ...ASKED, verdict: "CERTIFY", byScore: true, unsafe, loss: unsafe };
}

/** The same margin gate with a learned score. Null for a score gate, or if the score is already learned. */
export function withLearnedScore(gate: Gate): Gate | null {
  if (gate.kind === "score" || gate.risk.score === "learned") return null;
  return { ...gate, aggregate: undefined, risk: { ...gate.risk, score: "learned", minMargin: undefined } };
}

export function runTrial(gate: Gate, [held, kept]: [Pool, Pool], plan: TrialPlan, seed: number): Trial {
  const { risks, stages, likeliestStages, learned, features } = plan;
  /** Splits once, and gives the held-out results for any `risk`. */
  const calibrating = (base: Gate, own: Stages, variant?: Variant) => {
    const attempt = fitter(base, kept, own, seededRandom(seed), variant);
    // While VOID, only the steps that need no calibration answer.
    const uncalibrated = (episode: ScoredEpisode) => (episode.shape.plan?.settled ? own(episode, {}).closed : ASKED);
    return (risk: Risk, byAction?: ActionTally) => {
      const limited = { ...base, risk };
      const { thresholds } = attempt(risk);
      const resultOf = (episode: ScoredEpisode) =>
        thresholds ? resultAt(limited, own, episode, own(episode, thresholds), thresholds) : uncalibrated(episode);
      return { tally: tallyOf(gate, held, resultOf, byAction), feasible: thresholds !== null };
    };
  };
  const likeliest = (episode: ScoredEpisode) =>
    resultAt(gate, stages, episode, likeliestStages(episode, {}), CERTIFY_SAFE_MARGINS);
  const byAction = new ActionTally(gate.risk, boundPer(gate.risk, held));
  const hasProbes = gate.probes.length > 0;
  const calibrated = calibrating(gate, stages);
  return {
    ungated: tallyOf(gate, held, ungated),
    likeliest: gate.kind === "margin" ? tallyOf(gate, held, likeliest) : null,
    withoutProbing: hasProbes ? calibrating(gate, stages, { mayProbe: false })(gate.risk).tally : null,
    learned: learned ? calibrating(learned, plainStages(learned))(learned.risk).tally : null,
    withoutFeature: features.map((without) => calibrating(gate, stages, { without })(gate.risk).tally),
    sweep: risks.map((risk) => calibrated(risk, risk === gate.risk ? byAction : undefined)),
    byAction,
  };
}
