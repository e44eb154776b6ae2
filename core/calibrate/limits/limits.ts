import { type LimitName, limitsOf } from "../../gate/risk.ts";
import type { Gate, Risk } from "../../gate/types.ts";
import { nextDown } from "../../kernel/statistics.ts";
import { budgetOf } from "../floor.ts";
import type { Table } from "../table.ts";
import { unsafeLosses, weightedThreshold } from "./alpha.ts";
import { stakeLosses } from "./cost.ts";
import type { Losses } from "./losses.ts";
import type { CertifiedLimit } from "./of-certified.ts";
import { type Threshold, thresholdAbove } from "./threshold.ts";

export interface Choice {
  /** Null if `binding` cannot be met. */
  threshold: Threshold | null;
  /** The limit that asks the most. */
  binding: LimitName;
}

export type Limits = ReturnType<typeof limitsOn>;

/**
 * Picks the threshold that meets all of a gate's limits on one table, for its own values of them or for others.
 * `certified` is null unless the gate has `ofCertified`.
 */
export function limitsOn(gate: Gate, table: Table, certified: CertifiedLimit | null) {
  const known: Partial<Record<LimitName, Losses>> = {};

  function lossesOf(name: "alpha" | "cost"): Losses {
    known[name] ??=
      name === "alpha" ? unsafeLosses(gate, table) : stakeLosses(gate, table, gate.risk.cost?.max as number);
    return known[name];
  }

  /** For the limits but `ofCertified`; undefined if there are none. */
  function monotone(risk: Risk): Choice | undefined {
    let choice: Choice | undefined;
    // Their losses can only fall as the threshold rises, so the higher of the two meets both.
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

  /** With `tuning`, `ofCertified` is only guessed at, and nothing is promised. */
  function choose(risk: Risk, tuning = false): Choice {
    const choice = monotone(risk);
    if (!certified || choice?.threshold === null || choice?.threshold.lambda === Infinity) return choice as Choice;
    const floor = choice?.threshold?.lambda ?? -Infinity;
    const lambda = tuning ? certified.guess(risk.ofCertified as number, floor) : certified.threshold(risk, floor);
    return { threshold: lambda === null ? null : { theta: nextDown(lambda), lambda }, binding: "ofCertified" };
  }

  return { table, certified, lossesOf, monotone, choose };
}
