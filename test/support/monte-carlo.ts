import { calibrate, seededRandom } from "margingate";
import { expect } from "vitest";
import { nextUp } from "../../core/kernel/statistics.ts";

/** Calibrates on many fresh samples, and gives what `riskOf` says of each result. */
export async function trueRisks(trials, gate, draw, riskOf) {
  const random = seededRandom(1);
  const risks = [];
  for (let seed = 0; seed < trials; seed++) {
    const [stratum] = Object.values((await calibrate(gate, draw(random), { seed })).strata);
    risks.push(await riskOf(stratum));
  }
  return risks;
}

/** A stratum at the threshold that its limit allows. The one that it serves is raised from there, and risks no more. */
export function atTheta(stratum) {
  if (!stratum.feasible) return stratum;
  expect(stratum.lambda).toBeGreaterThan(stratum.theta);
  return { ...stratum, lambda: nextUp(stratum.theta) };
}

/** A gate that certifies nothing meets any bound, so the mean must also reach `least`. */
export function expectMean(risks, least, most) {
  const mean = risks.reduce((sum, risk) => sum + risk) / risks.length;
  const error = Math.sqrt(risks.reduce((sum, risk) => sum + (risk - mean) ** 2, 0)) / risks.length;
  expect(mean).toBeLessThan(most + 3 * error);
  expect(mean).toBeGreaterThan(least - 3 * error);
}

export function expectRarelyOver(risks, limit, level) {
  const over = risks.filter((risk) => risk > limit).length / risks.length;
  expect(over).toBeLessThan(level + 3 * Math.sqrt((level * (1 - level)) / risks.length));
}
