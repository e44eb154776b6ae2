import type { Thresholds } from "../decide/types.ts";
import type { Gate } from "../gate/types.ts";
import { seededRandom } from "../random.ts";
import { boundPer } from "./alpha-limit.ts";
import { fitPool } from "./fit.ts";
import type { Pool } from "./pool.ts";
import { ASKED, type Result } from "./result.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import type { Stages } from "./stage.ts";
import { resultAt } from "./step-function.ts";
import { Tally } from "./tally.ts";

const CERTIFY_SAFE_MARGINS: Thresholds = { lambda: 0, probing: false };

/** One split's held-out results for one stratum. */
export interface Trial {
  ungated: Tally;
  likeliest: Tally;
  withoutProbing: Tally;
  sweep: { tally: Tally; feasible: boolean }[];
}

function tallyOf(gate: Gate, pool: Pool, resultOf: (episode: ScoredEpisode) => Result): Tally {
  const tally = new Tally(boundPer(gate.risk, pool));
  pool.forEachUnit((start, end) => {
    for (let at = start; at < end; at++) {
      const episode = pool.episode(at);
      tally.add(resultOf(episode), episode.weight);
    }
    tally.endUnit();
  });
  return tally;
}

function ungated(episode: ScoredEpisode): Result {
  const unsafe = episode.isUnsafe(0);
  return { verdict: "CERTIFY", probed: false, unsafe, unsafeExempt: false, loss: unsafe };
}

export function hasProbes(gate: Gate): boolean {
  return gate.kind === "margin" && gate.probes.length > 0;
}

export function runTrial(
  gate: Gate,
  [held, kept]: [Pool, Pool],
  alphas: number[],
  { stages, likeliestStages }: { stages: Stages; likeliestStages: Stages },
  seed: number,
): Trial {
  // While VOID, only the steps that need no calibration answer.
  const uncalibrated = (episode: ScoredEpisode) => (episode.shape.plan?.settled ? stages(episode, {}).closed : ASKED);
  const calibrated = (alpha: number, mayProbe: boolean) => {
    const variant = { ...gate, risk: { ...gate.risk, alpha } };
    const thresholds = fitPool(variant, kept, stages, seededRandom(seed), mayProbe)?.thresholds;
    const tally = tallyOf(gate, held, (episode) =>
      thresholds ? resultAt(variant, stages, episode, stages(episode, thresholds), thresholds) : uncalibrated(episode),
    );
    return { tally, feasible: thresholds !== undefined };
  };
  const likeliest = (episode: ScoredEpisode) =>
    resultAt(gate, stages, episode, likeliestStages(episode, {}), CERTIFY_SAFE_MARGINS);
  return {
    ungated: tallyOf(gate, held, ungated),
    likeliest: gate.kind === "margin" ? tallyOf(gate, held, likeliest) : new Tally("decision"),
    withoutProbing: hasProbes(gate) ? calibrated(gate.risk.alpha, false).tally : new Tally("decision"),
    sweep: alphas.map((alpha) => calibrated(alpha, true)),
  };
}
