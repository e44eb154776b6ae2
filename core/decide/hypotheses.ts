import type { Hypothesis } from "../gate/values.ts";
import { fromWire, isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Thresholds } from "./types.ts";

export const NOMINAL: readonly Hypothesis[] = [{ name: "nominal", score: 0 }];

function refuse(position: number, problem: string): never {
  throw new TypeError(`hypothesis ${position} ${problem}`);
}

function readHypothesis(given: unknown, position: number): Hypothesis {
  if (!isRecord(given) || typeof given.name !== "string") refuse(position, "has no name");
  const score = fromWire(given.score);
  // Skipping the hypothesis instead would make the gate less cautious.
  if (Number.isNaN(score)) refuse(position, "has a score that is not a number");
  if (given.family !== undefined && typeof given.family !== "string") refuse(position, "has a family that is not text");
  if (given.advisory !== undefined && typeof given.advisory !== "boolean")
    refuse(position, "has an advisory field that is not a boolean");
  return (score === given.score ? given : { ...given, score }) as unknown as Hypothesis;
}

export function readHypotheses(given: unknown): Hypothesis[] {
  if (!Array.isArray(given)) throw new TypeError("expected a list of hypotheses");
  if (given.length > LIMITS.hypotheses)
    throw new RangeError(`over the limit of ${LIMITS.hypotheses} hypotheses. Propose fewer`);
  const hypotheses = new Array<Hypothesis>(given.length);
  for (let at = 0; at < given.length; at++) hypotheses[at] = readHypothesis(given[at], at);
  return hypotheses;
}

type Scored = Pick<Hypothesis, "score" | "advisory">;
export type Cutoffs = Pick<Thresholds, "tau" | "tauOod">;

/** Positions of the plausible hypotheses. The first `ordinary` of them are not advisory, and the rest are. */
export interface PlausibleSet {
  positions: number[];
  ordinary: number;
}

export type Unrecognised = "OUT_OF_DISTRIBUTION" | "NO_PLAUSIBLE_HYPOTHESIS";

export function bestScore(hypotheses: readonly Scored[]): number {
  let best = Infinity;
  for (const { score, advisory } of hypotheses) if (!advisory && score < best) best = score;
  return best;
}

/** The family of the best-fitting hypothesis that is not advisory. The first wins a tie. */
export function bestFamily(hypotheses: readonly Hypothesis[]): string | undefined {
  const least = bestScore(hypotheses);
  for (const { name, family, score, advisory } of hypotheses) if (!advisory && score === least) return family ?? name;
  return undefined;
}

export function plausibleSet(
  hypotheses: readonly Scored[],
  { tau = Infinity, tauOod = Infinity }: Cutoffs,
): PlausibleSet | Unrecognised {
  if (!(bestScore(hypotheses) <= tauOod)) return "OUT_OF_DISTRIBUTION";
  const positions: number[] = [];
  hypotheses.forEach(({ score, advisory }, position) => {
    if (!advisory && score <= tau) positions.push(position);
  });
  const ordinary = positions.length;
  if (ordinary === 0) return "NO_PLAUSIBLE_HYPOTHESIS";
  hypotheses.forEach(({ advisory }, position) => {
    if (advisory) positions.push(position);
  });
  return { positions, ordinary };
}
