import { BUILT_IN, type FeatureRow } from "./features.ts";

const NAMES = ["safeLogOdds", "safeLogOddsTempered", "bestScore", "bestMargin", "bestFamily", "worstMargin"].map(
  (name) => BUILT_IN + name,
);

/** Odds and margins may be infinite, and one such value must not flatten all the others when they are standardised. */
const MOST_LOG_ODDS = 50;
const LARGEST = 1e6;

/** What a margin gate predicted under every hypothesis. */
export interface Predictions {
  /** By column: the `ordinary` ones, then the advisory ones. */
  hypotheses: readonly { score: number }[];
  ordinary: number;
  /** The family of the best-fitting ordinary hypothesis. */
  family: string;
  /** Row by row. */
  margins: number[];
}

function clamp(value: number, most = LARGEST): number {
  return Math.max(-most, Math.min(value, most));
}

function logOdds(safe: number, unsafe: number): number {
  return unsafe === 0 ? MOST_LOG_ODDS : clamp(Math.log(safe / unsafe), MOST_LOG_ODDS);
}

/**
 * Builds one feature row for each candidate. `worst` has their least margins under the plausible, ordinary hypotheses.
 */
export function marginFeatures({ hypotheses, ordinary, family, margins }: Predictions, worst: number[]): FeatureRow[] {
  const columns = hypotheses.length;
  const scoreOf = (column: number) => hypotheses[column]?.score as number;
  let best = 0;
  for (let column = 1; column < ordinary; column++) if (scoreOf(column) < scoreOf(best)) best = column;
  const least = scoreOf(best);
  const bestScore = clamp(least);
  // The softmax at a temperature of 4. Its fourth power is the one at 1.
  const tempered = new Array<number>(ordinary);
  for (let column = 0; column < ordinary; column++) {
    tempered[column] = scoreOf(column) === least ? 1 : Math.exp((least - scoreOf(column)) / 4);
  }
  const rows = new Array<FeatureRow>(worst.length);
  for (let row = 0; row < worst.length; row++) {
    let safe = 0;
    let unsafe = 0;
    let safeTempered = 0;
    let unsafeTempered = 0;
    for (let column = 0; column < tempered.length; column++) {
      const weight = tempered[column] as number;
      const square = weight * weight;
      if ((margins[row * columns + column] as number) >= 0) {
        safeTempered += weight;
        safe += square * square;
      } else {
        unsafeTempered += weight;
        unsafe += square * square;
      }
    }
    const bestMargin = clamp(margins[row * columns + best] as number);
    const worstMargin = clamp(worst[row] as number);
    const values = [
      logOdds(safe, unsafe),
      logOdds(safeTempered, unsafeTempered),
      bestScore,
      bestMargin,
      family,
      worstMargin,
    ];
    if (columns === ordinary) {
      rows[row] = { names: NAMES, values };
      continue;
    }
    // The most pessimistic advisory hypothesis gets the same weight as the best hypothesis, which is 1.
    const advice = clamp(Math.min(...margins.slice(row * columns + ordinary, (row + 1) * columns)));
    const against = Number(advice < 0);
    const odds = [logOdds(safe, unsafe + against), logOdds(safeTempered, unsafeTempered + against)];
    const advised = [...odds, bestScore, Math.min(bestMargin, advice), family, Math.min(worstMargin, advice)];
    rows[row] = { names: NAMES, values, advised };
  }
  return rows;
}
