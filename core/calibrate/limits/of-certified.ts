import { logBinomialCdf } from "../../drift/binomial.ts";
import type { Gate, Risk } from "../../gate/types.ts";
import { nextUp } from "../../kernel/statistics.ts";
import { scorerOf } from "../../scorers/index.ts";
import { firstThat, testLevel } from "../floor.ts";
import { forEachEligibleName } from "../known-actions.ts";
import type { ScoredEpisode } from "../scored-episode.ts";
import type { Table } from "../table.ts";
import { certifiedCounts, countingFor } from "./certified-counts.ts";

const THRESHOLDS = 50;
const LEAST_TAIL = 5;
const MOST_GROWTH = 10_000;

/** Ascending. Each lies halfway between two scores, so that rounding moves no tie across it. */
function quantileThresholds(gate: Gate, { best }: Table): number[] {
  const least = scorerOf(gate).isBounded ? 0 : -Infinity;
  const scores = best.filter((score) => score > least).map((score) => Math.min(score, Number.MAX_VALUE));
  scores.sort();
  const { length } = scores;
  const ranks = Array.from({ length: length && THRESHOLDS }, (_, step) => Math.floor((step * length) / THRESHOLDS));
  // With many episodes, a tight limit may be met only above the last quantile.
  for (let top = length / THRESHOLDS / 2; top >= LEAST_TAIL; top /= 2) ranks.push(Math.floor(length - top));
  const thresholds = ranks.map((rank) => {
    const score = scores[rank] as number;
    const below = scores[scores.indexOf(score) - 1] ?? (least === 0 ? 0 : score);
    return Math.max(below / 2 + score / 2, Math.min(nextUp(below), score), gate.risk.minMargin ?? -Infinity);
  });
  return [...new Set(thresholds)];
}

/** Whether neither a hazard or rule that it cannot show nor its name, if that may be new to the gate, could hold it back. */
function sureToPass(first: Table, asksIfNew: boolean): (episode: ScoredEpisode) => boolean {
  const known = new Set<string>();
  if (asksIfNew) {
    first.pool.forEach((episode) => {
      forEachEligibleName(episode, (name) => known.add(name));
    });
  }
  return (episode) => {
    let isSure = ![episode, ...(episode.extras?.afterProbe ?? [])].some((stage) => stage?.shape.plan?.unscreened);
    if (asksIfNew) {
      forEachEligibleName(episode, (name) => {
        isSure &&= known.has(name);
      });
    }
    return isSure;
  };
}

export type CertifiedLimit = ReturnType<typeof certifiedLimit>;

/**
 * `risk.ofCertified`, by Learn-then-Test. This share need not fall as the threshold rises, so the first part fixes the
 * thresholds and where to start, and the second tests them in that order until one fails.
 */
export function certifiedLimit(gate: Gate, firstPart: Table, secondPart: Table, asksIfNew: boolean, seed: number) {
  const counting = countingFor(gate, firstPart);
  const isSure = sureToPass(firstPart, asksIfNew);
  const thresholds = quantileThresholds(gate, firstPart);
  const first = certifiedCounts(firstPart, counting, isSure, seed);
  const second = firstPart === secondPart ? first : certifiedCounts(secondPart, counting, isSure, seed + 1);

  /** The lowest threshold from `floor` up that is shown to meet the limit; null if there is none. */
  function threshold(risk: Risk, floor: number): number | null {
    const limit = risk.ofCertified as number;
    const onward = testLevel(risk);
    const logPs = thresholds.map((lambda) => first.logP(lambda, limit, onward));
    let at = logPs.indexOf(Math.min(...logPs));
    const passes = (position: number, level: number) => {
      const lambda = thresholds[position];
      return lambda !== undefined && second.logP(lambda, limit, level) <= Math.log(level);
    };
    if (!passes(at, 1 - risk.confidence)) return null;
    while ((thresholds[at] as number) < floor) if (!passes(++at, onward)) return null;
    while ((thresholds[at - 1] as number) >= floor && passes(at - 1, onward)) at--;
    return thresholds[at] as number;
  }

  /** With no test: the lowest threshold from `floor` up that the first part alone suggests. It is only for tuning. */
  function guess(limit: number, floor: number): number | null {
    const seemsToMeet = (lambda: number) => {
      const { certified, unsafe } = first.totalsAt(lambda);
      return lambda >= floor && (unsafe + 1) / (certified + 1) <= limit;
    };
    return thresholds.find(seemsToMeet) ?? null;
  }

  /** How many times the episodes would meet the limit from `floor` up, if the rates seen hold; null if no number would. */
  function growthNeeded(risk: Risk, floor: number): number | null {
    const limit = risk.ofCertified as number;
    // Betting needs about as much as the binomial test does at a tenth of the level.
    const level = Math.log(testLevel(risk) / (counting === "shares" ? 10 : 1));
    const scale = secondPart.pool.units / (firstPart.pool.units + secondPart.pool.units);
    const meets = (growth: number) =>
      thresholds.some((lambda) => {
        const [a, b] = [first.totalsAt(lambda), second.totalsAt(lambda)];
        const [certified, unsafe] = [a.certified + b.certified, a.unsafe + b.unsafe];
        // The best of many thresholds looks better than it is, so its rate is shaded towards the limit.
        const rate = Math.min((unsafe + 1) / (certified + 1), (unsafe / certified + limit) / 2);
        const size = growth * scale * certified;
        return lambda >= floor && certified > 0 && logBinomialCdf(size * rate, size, limit) <= level;
      });
    const tenths = firstThat((step) => meets(step / 10), 10 * MOST_GROWTH);
    // That many would pass only about half of the time.
    return tenths < 10 * MOST_GROWTH ? 1.5 * Math.max(tenths / 10, 1) : null;
  }

  return { threshold, guess, growthNeeded };
}
