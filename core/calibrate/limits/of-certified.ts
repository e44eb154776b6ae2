import { logBinomialCdf } from "../../drift/binomial.ts";
import type { Gate, Risk } from "../../gate/types.ts";
import { nextUp } from "../../kernel/statistics.ts";
import { scorerOf } from "../../scorers/index.ts";
import { separationOf } from "../auroc.ts";
import { budgetOf, firstThat, floorOf } from "../floor.ts";
import { forEachSafeName, isPlaceholder, tasksWithSafe } from "../known-actions.ts";
import type { Pool } from "../pool.ts";
import type { ScoredEpisode } from "../scored-episode.ts";
import type { Table } from "../table.ts";
import { certifiedCounts } from "./certified-counts.ts";
import { sharedLevel } from "./shared-level.ts";

const THRESHOLDS = 100;
/** Every test lowers the level of the others, so only a few thresholds are tested in this top share of the scores. */
const SPARSE_TOP = 0.1;
/** The lowest start of a sequence of tests, as a share of the episodes. Each of the others has half as many. */
const LOWEST_START = 0.64;
const MOST_GROWTH = 100;
/** Below this AUROC, a good-looking threshold is usually luck, so `growthNeeded` requires stronger evidence. */
const WEAK_AUROC = 0.65;
const PROMISING = { strong: 0.3, weak: 0.01 };

/** The thresholds to test, the highest first. Each lies halfway between two scores, so that rounding moves no tie across it. */
function candidatesOf(gate: Gate, { best }: Table): number[] {
  const least = scorerOf(gate).isBounded ? 0 : -Infinity;
  const scores = best.filter((score) => score > least).map((score) => Math.min(score, Number.MAX_VALUE));
  const { length } = scores.sort();
  const tops: number[] = [];
  for (let step = length && THRESHOLDS; step >= SPARSE_TOP * THRESHOLDS; step--)
    tops.push((step * length) / THRESHOLDS);
  for (let top = (SPARSE_TOP * length) / 1.5; top >= 1; top /= 1.5) tops.push(top);
  const rankOf = (score: number) => firstThat((at) => (scores[at] as number) >= score, length);
  const lambdas = tops.reverse().map((top) => {
    const score = scores[length - Math.ceil(top)] as number;
    const below = scores[rankOf(score) - 1] ?? (least === 0 ? 0 : score);
    return Math.max(below / 2 + score / 2, Math.min(nextUp(below), score), gate.risk.minMargin ?? -Infinity);
  });
  return [...new Set(lambdas)];
}

/**
 * Tests whether a safe episode would certainly pass live. It might not if a hazard or rule read a gap, or if its
 * action's name is missing or was seen in no other task.
 */
function sureToPass(gate: Gate, pool: Pool, asksIfNew: boolean): (episode: ScoredEpisode) => boolean {
  const tasks = asksIfNew ? tasksWithSafe(pool) : undefined;
  return (episode) => {
    let isSure = ![episode, ...(episode.extras?.afterProbe ?? [])].some((stage) => stage?.shape.plan?.unscreened);
    if (tasks) {
      forEachSafeName(episode, (name) => {
        isSure &&= (tasks.get(name) as number) > 1 && !isPlaceholder(gate, name);
      });
    }
    return isSure;
  };
}

export type CertifiedLimit = ReturnType<typeof certifiedLimit>;

/**
 * `risk.ofCertified`. This share need not fall as the threshold rises, so about 100 thresholds are tested, with a
 * correction that makes all passing thresholds meet the limit together, with `confidence`. If the thresholds are
 * nested, the tests share one level (`sharedLevel`). Otherwise they run in sequence.
 *
 * `named` contains the episodes that decide which action names may be certified, and is null if any name may.
 */
export function certifiedLimit(gate: Gate, table: Table, named: Pool | null) {
  const candidates = candidatesOf(gate, table);
  const { totalsAt, logP, countAt } = certifiedCounts(
    gate,
    table,
    sureToPass(gate, named ?? table.pool, named !== null),
  );
  // Under `groupLoss`, a lower threshold changes what a task counts for.
  const isNested = table.isNested && (!gate.risk.groupLoss || table.pool.size === table.pool.units);

  function passingAtOneLevel({ ofCertified: limit = 1, confidence }: Risk): number[] {
    const logPs = candidates.map((lambda) => logP(lambda, limit));
    // The shared level is costly to compute and never exceeds 1 − confidence, so skip it if no test could pass.
    if (!logPs.some((each) => each <= Math.log(1 - confidence))) return [];
    const level = Math.log(sharedLevel(candidates.map(countAt), limit, 1 - confidence));
    return candidates.filter((_, at) => (logPs[at] as number) <= level);
  }

  /**
   * With probes or several candidates, a lower threshold can change what an episode does. The fallback procedure of
   * Wiens (2003) is valid under any dependence between tests: a few starting points share the level, and a test that
   * passes hands its level to the next.
   */
  function passingInSequence(risk: Risk): number[] {
    const fewest = 2 * floorOf(budgetOf(risk, "ofCertified")) * (table.pool.size / table.pool.units);
    const firstWith = (count: number) => candidates.find((lambda) => countAt(lambda) >= count) ?? candidates.at(-1);
    const starts = new Set([firstWith(fewest)]);
    for (let top = LOWEST_START * Math.max(...candidates.map(countAt)); top >= 1.5 * fewest; top /= 2)
      starts.add(firstWith(top));
    let level = 0;
    return candidates.filter((candidate) => {
      if (starts.has(candidate)) level += (1 - risk.confidence) / starts.size;
      if (level > 0 && logP(candidate, risk.ofCertified as number) > Math.log(level)) level = 0;
      return level > 0;
    });
  }

  /** The lowest threshold from `floor` up that is shown to meet the limit; null if there is none. */
  function threshold(risk: Risk, floor: number): number | null {
    const passing = isNested ? passingAtOneLevel(risk) : passingInSequence(risk);
    return passing.findLast((lambda) => lambda >= floor) ?? null;
  }

  /** The lowest threshold from `floor` up that appears to meet the limit, without a test. It is only for tuning. */
  function guess(limit: number, floor: number): number | null {
    const seemsToMeet = (lambda: number) => {
      const { certified, unsafe } = totalsAt(lambda);
      return lambda >= floor && (unsafe + 1) / (certified + 1) <= limit;
    };
    return candidates.findLast(seemsToMeet) ?? null;
  }

  /**
   * The factor by which the episodes must grow to meet the limit, if their rates hold. Null if the score is too weak.
   */
  function growthNeeded({ ofCertified: limit = 1, confidence }: Risk, floor: number): number | null {
    const open = candidates.filter((lambda) => lambda >= floor);
    const whole = open.at(-1);
    const isWeak = (separationOf(table.pool, table.best)?.auroc.value ?? 1) < WEAK_AUROC;
    // The best of many thresholds looks better than it is, so its rate is shrunk towards the limit. The lowest
    // threshold was not selected for its results, so it needs no extra evidence.
    const promising = open.filter((candidate) => {
      const { certified, unsafe } = totalsAt(candidate);
      const level = isWeak && candidate !== whole ? PROMISING.weak : PROMISING.strong;
      return logBinomialCdf(unsafe, certified, limit) <= Math.log(level);
    });
    // The shared level is seldom below a tenth of 1 − confidence.
    const level = Math.log((1 - confidence) / 10);
    const meets = (growth: number) =>
      promising.some((lambda) => {
        const { certified, unsafe } = totalsAt(lambda);
        const shaded = Math.min((unsafe + 1) / (certified + 1), (unsafe / certified + limit) / 2);
        const size = growth * certified;
        return Math.max(logBinomialCdf(size * shaded, size, limit), logP(lambda, limit, growth)) <= level;
      });
    const tenths = firstThat((step) => meets(step / 10), 10 * MOST_GROWTH);
    // The bare estimate would pass only about half of the time, so add half again.
    return tenths < 10 * MOST_GROWTH ? 1.5 * Math.max(tenths / 10, 1) : null;
  }

  return { threshold, guess, growthNeeded };
}
