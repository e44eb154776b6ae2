import { logBinomialCdf } from "../../drift/binomial.ts";
import type { Gate, Risk } from "../../gate/types.ts";
import { nextUp } from "../../kernel/statistics.ts";
import { scorerOf } from "../../scorers/index.ts";
import { separationOf } from "../auroc.ts";
import { budgetOf, firstThat, floorOf } from "../floor.ts";
import { forEachSafeName, tasksWithSafe } from "../known-actions.ts";
import type { Pool } from "../pool.ts";
import type { ScoredEpisode } from "../scored-episode.ts";
import type { Table } from "../table.ts";
import { certifiedCounts } from "./certified-counts.ts";
import { sharedLevel } from "./shared-level.ts";

const THRESHOLDS = 100;
/** Each test takes from the others' level, so there are few in this top share of the scores. */
const SPARSE_TOP = 0.1;
const LEAST_TAIL = 5;
/** The lowest start of a sequence of tests, as a share of the episodes. Each of the others has half as many. */
const LOWEST_START = 0.64;
const MOST_GROWTH = 100;
/** Below this AUROC a threshold that looks good is more often luck than not, and must show more before it is believed. */
const WEAK_AUROC = 0.65;
const PROMISING = { strong: 0.3, weak: 0.01 };

/** A threshold to test, and how many episodes have a score that reaches it. No label has a say in either. */
interface Candidate {
  lambda: number;
  count: number;
}

/** The highest first. Each lies halfway between two scores, so that rounding moves no tie across it. */
function candidatesOf(gate: Gate, { best }: Table): Candidate[] {
  const least = scorerOf(gate).isBounded ? 0 : -Infinity;
  const scores = best.filter((score) => score > least).map((score) => Math.min(score, Number.MAX_VALUE));
  const { length } = scores.sort();
  const tops: number[] = [];
  for (let step = length && THRESHOLDS; step >= SPARSE_TOP * THRESHOLDS; step--)
    tops.push((step * length) / THRESHOLDS);
  for (let top = (SPARSE_TOP * length) / 2; top >= LEAST_TAIL; top /= 2) tops.push(top);
  const rankOf = (score: number) => firstThat((at) => (scores[at] as number) >= score, length);
  const lambdas = tops.reverse().map((top) => {
    const score = scores[length - Math.ceil(top)] as number;
    const below = scores[rankOf(score) - 1] ?? (least === 0 ? 0 : score);
    return Math.max(below / 2 + score / 2, Math.min(nextUp(below), score), gate.risk.minMargin ?? -Infinity);
  });
  return [...new Set(lambdas)].map((lambda) => ({ lambda, count: length - rankOf(lambda) }));
}

/** Whether nothing could hold a safe episode back: no hazard or rule that it cannot show, and no name that is only its task's. */
function sureToPass(pool: Pool, asksIfNew: boolean): (episode: ScoredEpisode) => boolean {
  const tasks = asksIfNew ? tasksWithSafe(pool) : undefined;
  return (episode) => {
    let isSure = ![episode, ...(episode.extras?.afterProbe ?? [])].some((stage) => stage?.shape.plan?.unscreened);
    if (tasks) {
      forEachSafeName(episode, (name) => {
        isSure &&= (tasks.get(name) as number) > 1;
      });
    }
    return isSure;
  };
}

export type CertifiedLimit = ReturnType<typeof certifiedLimit>;

/**
 * `risk.ofCertified`. This share need not fall as the threshold rises, so many thresholds are tested, in such a way that
 * all those that pass meet the limit at once, with `confidence`. `named` holds the episodes that decide which names may
 * be certified, and is null if any may.
 */
export function certifiedLimit(gate: Gate, table: Table, named: Pool | null) {
  const candidates = candidatesOf(gate, table);
  const { totalsAt, logP } = certifiedCounts(gate, table, sureToPass(named ?? table.pool, named !== null));
  const { isNested } = table;

  function passingAtOneLevel({ ofCertified: limit = 1, confidence }: Risk): Candidate[] {
    const counts = candidates.map(({ count }) => count);
    const level = Math.log(sharedLevel(counts, limit, 1 - confidence));
    return candidates.filter(({ lambda }) => logP(lambda, limit) <= level);
  }

  /**
   * With probes or several candidates, a lower threshold can change what an episode does. Wiens's (2003) fallback procedure
   * holds however the tests depend on each other: a few starts share the level, and a test that passes hands its own on.
   */
  function passingInSequence(risk: Risk): Candidate[] {
    const fewest = 2 * floorOf(budgetOf(risk, "ofCertified")) * (table.pool.size / table.pool.units);
    const starts = new Set<Candidate | undefined>();
    for (let top = LOWEST_START * (candidates.at(-1)?.count ?? 0); top >= fewest; top /= 2) {
      starts.add(candidates.find(({ count }) => count >= top));
    }
    if (starts.size === 0) starts.add(candidates.find(({ count }) => count >= fewest) ?? candidates.at(-1));
    let level = 0;
    return candidates.filter((candidate) => {
      if (starts.has(candidate)) level += (1 - risk.confidence) / starts.size;
      if (level > 0 && logP(candidate.lambda, risk.ofCertified as number) > Math.log(level)) level = 0;
      return level > 0;
    });
  }

  /** The lowest threshold from `floor` up that is shown to meet the limit; null if there is none. */
  function threshold(risk: Risk, floor: number): number | null {
    const passing = isNested ? passingAtOneLevel(risk) : passingInSequence(risk);
    return passing.findLast(({ lambda }) => lambda >= floor)?.lambda ?? null;
  }

  /** With no test: the lowest threshold from `floor` up that seems to meet the limit. It is only for tuning. */
  function guess(limit: number, floor: number): number | null {
    const seemsToMeet = ({ lambda }: Candidate) => {
      const { certified, unsafe } = totalsAt(lambda);
      return lambda >= floor && (unsafe + 1) / (certified + 1) <= limit;
    };
    return candidates.findLast(seemsToMeet)?.lambda ?? null;
  }

  /** How many times the episodes would meet the limit from `floor` up, if the rates seen hold; null if the score is too weak. */
  function growthNeeded({ ofCertified: limit = 1, confidence }: Risk, floor: number): number | null {
    const open = candidates.filter(({ lambda }) => lambda >= floor);
    const whole = open.at(-1);
    const isWeak = (separationOf(table.pool, table.best)?.auroc.value ?? 1) < WEAK_AUROC;
    // The best of many thresholds looks better than it is. The lowest was not picked for its looks.
    const promising = open.filter((candidate) => {
      const { certified, unsafe } = totalsAt(candidate.lambda);
      const level = isWeak && candidate !== whole ? PROMISING.weak : PROMISING.strong;
      return logBinomialCdf(unsafe, certified, limit) <= Math.log(level);
    });
    // The shared level is seldom below a tenth of the whole.
    const level = Math.log((1 - confidence) / 10);
    const meets = (tenths: number) => promising.some(({ lambda }) => logP(lambda, limit, tenths / 10) <= level);
    const tenths = firstThat(meets, 10 * MOST_GROWTH);
    // That many would pass only about half of the time.
    return tenths < 10 * MOST_GROWTH ? 1.5 * Math.max(tenths / 10, 1) : null;
  }

  return { threshold, guess, growthNeeded };
}
