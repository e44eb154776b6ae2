export type { Effect, EffectKind, Harm, Severity } from "./effects.ts";
export { type CodingGateDefinition, defineCodingGate } from "./gate.ts";
export { type Judgement, judge, type Location, type Policy } from "./judge.ts";
