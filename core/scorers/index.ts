import type { Gate } from "../gate/types.ts";
import { learnedFromMargins, learnedValidator } from "./learned.ts";
import { margin } from "./margin.ts";
import type { Scorer } from "./scorer.ts";
import { local, remote, supplied } from "./validators.ts";

const VALIDATORS = { local, remote, supplied, learned: learnedValidator };

export function scorerOf(gate: Gate): Scorer {
  if (gate.kind === "score") return VALIDATORS[gate.validator.kind];
  return gate.risk.score === "learned" ? learnedFromMargins : margin;
}
