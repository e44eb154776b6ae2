// Code that was written against the first release must go on compiling.
import {
  defineScoreGate,
  type Gate,
  type Risk,
  type Rule,
  type RuleDefinition,
  type ScoreGate,
  supplied,
} from "margingate";

declare const gate: Gate;
declare const scoreGate: ScoreGate;
declare const rule: Rule;
declare const risk: Partial<Risk> & { alpha: number };
const action = { name: "refund", args: {} };

export const fired: (boolean | undefined)[] = [gate.rules[0]?.fires(action, {}), rule.fires(action, {})];

const { validator } = scoreGate;
export const score = validator.kind === "supplied" || validator.kind === "remote" ? null : validator.score(action, {});

const staged: RuleDefinition = { name: "stage", verdict: "ASK", message: "", fires: (_, __, { stage }) => !stage };
export const copy: ScoreGate = {
  ...defineScoreGate({ validator: supplied({ version: "1" }), risk, rules: [rule, staged, ...gate.rules] }),
  timeoutMs: 3,
};
