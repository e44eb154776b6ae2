import { type LimitName, limitsOf } from "../../gate/risk.ts";
import type { Gate, Risk } from "../../gate/types.ts";
import { nextDown } from "../../kernel/statistics.ts";
import { budgetOf } from "../floor.ts";
import type { Table } from "../table.ts";
import { unsafeLosses, weightedThreshold } from "./alpha.ts";
import { countLosses } from "./count-losses.ts";
import type { Losses } from "./losses.ts";
import type { CertifiedLimit } from "./of-certified.ts";
import { raiseToLowestSafe, type Threshold, thresholdAbove } from "./threshold.ts";

export interface Choice {
  /** Null if `binding` cannot be met. */
  threshold: Threshold | null;
  /** The limit that needs the highest threshold. */
  binding: LimitName;
}

/** The limits whose losses can only fall as the threshold rises. */
export type MonotoneLimit = Exclude<LimitName, "ofCertified">;

const LOSSES: Record<MonotoneLimit, (gate: Gate, table: Table) => Losses> = {
  alpha: unsafeLosses,
  // A decision loses its stake, as a share of `max`.
  cost: ({ risk }, table) =>
    countLosses(risk, table, (at, visit) =>
      table.forEachCost(at, (upTo, cost) => visit(upTo, cost / (risk.cost?.max as number))),
    ),
  // An episode with no label is a loss if it is certified, and is not among the harmful ones if it is stopped.
  ofUnsafe: ({ risk }, table) =>
    countLosses(risk, table, table.criticalScores(), (at) => table.pool.episode(at).wouldHarm, true),
};

export type Limits = ReturnType<typeof limitsOn>;

/**
 * Picks the threshold that meets all of a gate's limits on one table, for its own values of them or for others.
 * `certified` is null unless the gate has `ofCertified`.
 */
export function limitsOn(gate: Gate, table: Table, certified: CertifiedLimit | null) {
  const known: Partial<Record<LimitName, Losses>> = {};

  function lossesOf(name: MonotoneLimit): Losses {
    known[name] ??= LOSSES[name](gate, table);
    return known[name];
  }

  /** The threshold for all limits except `ofCertified`, or undefined if there are no others. */
  function monotone(risk: Risk): Choice | undefined {
    let choice: Choice | undefined;
    // The highest of their thresholds meets them all.
    for (const name of limitsOf(risk)) {
      if (name === "ofCertified") continue;
      const losses = lossesOf(name);
      const theta = losses.theta(budgetOf(risk, name));
      if (theta === null) return { threshold: null, binding: name };
      const threshold = gate.weight
        ? weightedThreshold(gate, table, losses, risk.alpha)
        : thresholdAbove(gate, table, theta);
      if (!choice?.threshold || threshold.theta > choice.threshold.theta) choice = { threshold, binding: name };
    }
    return choice;
  }

  function lowest(risk: Risk, tuning: boolean): Choice {
    const choice = monotone(risk);
    if (!certified || choice?.threshold === null || choice?.threshold.lambda === Infinity) return choice as Choice;
    const floor = choice?.threshold?.lambda ?? -Infinity;
    const lambda = tuning ? certified.guess(risk.ofCertified as number, floor) : certified.threshold(risk, floor);
    return { threshold: lambda === null ? null : { theta: nextDown(lambda), lambda }, binding: "ofCertified" };
  }

  /** With `tuning`, `ofCertified` is estimated without a test, so the result carries no guarantee. */
  function choose(risk: Risk, tuning = false): Choice {
    const { threshold, binding } = lowest(risk, tuning);
    return { threshold: threshold && !tuning ? raiseToLowestSafe(gate, table, threshold) : threshold, binding };
  }

  return { table, certified, lossesOf, monotone, choose };
}
