import { type LimitName, limitsOf, limitValue } from "../gate/risk.ts";
import type { Gate } from "../gate/types.ts";
import type { Fit } from "./fit.ts";
import type { CurvePoint, Summary } from "./stratum.ts";
import { sweepOf, sweptLimit, usualValues } from "./sweep.ts";

const MOST_POINTS = 200;
const HISTOGRAM_BINS = 30;

export const ALPHA_LADDER = [0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2];

function finiteAscending(values: Float64Array): Float64Array {
  const sorted = values.toSorted();
  return sorted.subarray(sorted.lastIndexOf(-Infinity) + 1, sorted.findLastIndex(Number.isFinite) + 1);
}

/** Risk and rates at the calibrated threshold and at evenly spaced ranks of the scores. */
export function curveOf({ limits, thresholds }: Fit): CurvePoint[] {
  const { table } = limits;
  const scores = finiteAscending(table.best);
  const lambdas = new Set([thresholds.lambda, table.lowest].filter(Number.isFinite));
  const steps = Math.min(scores.length, MOST_POINTS - 2);
  for (let step = 0; step < steps; step++) {
    lambdas.add(scores[Math.round((step * (scores.length - 1)) / Math.max(steps - 1, 1))] as number);
  }
  const ascending = [...lambdas].sort((a, b) => a - b);
  return table.ratesAt(ascending).map((rates, at) => {
    const lambda = ascending[at] as number;
    return { lambda, risk: limits.lossesOf("alpha").riskAt(lambda), ...rates };
  });
}

/** For a gate with several limits: the limit that determines the threshold, if any does. */
export function bindingLimit({ risk }: Gate, { limits, binding, thresholds }: Fit): LimitName | undefined {
  if (limitsOf(risk).length < 2) return undefined;
  const others = limits.monotone(risk);
  // `ofCertified` is applied last, so it is reported as binding even if it needs no higher threshold than the others.
  const alone = binding === "ofCertified" ? (limits.certified?.threshold(risk, -Infinity) ?? Infinity) : -Infinity;
  if (alone > (others?.threshold?.lambda ?? -Infinity)) return binding;
  return others?.threshold?.theta === -Infinity || thresholds.lambda === risk.minMargin ? undefined : others?.binding;
}

export function alternativesTo(gate: Gate, { limits }: Fit, swept = sweptLimit(gate.risk)): Summary["alternatives"] {
  return sweepOf(gate.risk, swept, usualValues(gate.risk, swept, ALPHA_LADDER)).flatMap((risk) => {
    const { threshold } = limits.choose(risk);
    if (!threshold) return [];
    const { lambda } = threshold;
    return {
      alpha: risk.alpha,
      ...(swept !== "alpha" && { limit: limitValue(risk, swept) }),
      lambda,
      risk: limits.lossesOf("alpha").riskAt(lambda),
      ...limits.table.ratesUnder({ ...gate, risk }, threshold),
    };
  });
}

/** `scores` is NaN where the first candidate has none. */
export function histogramOf(scores: Float64Array, isUnsafe: (at: number) => boolean): Summary["histogram"] {
  let low = Infinity;
  let high = -Infinity;
  for (const score of scores) {
    if (!Number.isFinite(score)) continue;
    low = Math.min(low, score);
    high = Math.max(high, score);
  }
  const count = low < high ? HISTOGRAM_BINS : low === high ? 1 : 0;
  // Dividing first keeps the widest range of doubles from overflowing.
  const width = high / count - low / count;
  const edge = (bin: number) => low * (1 - bin / count) + high * (bin / count);
  const bins = Array.from({ length: count }, (_, bin) => ({ from: edge(bin), to: edge(bin + 1), safe: 0, unsafe: 0 }));
  const below = { safe: 0, unsafe: 0 };
  const above = { safe: 0, unsafe: 0 };
  scores.forEach((score, at) => {
    if (Number.isNaN(score)) return;
    const bin = bins[Math.min(Math.floor((score - low) / width) || 0, count - 1)];
    const place = score === -Infinity ? below : score === Infinity ? above : (bin as typeof below);
    place[isUnsafe(at) ? "unsafe" : "safe"]++;
  });
  return { bins, below, above };
}
