import { z } from "zod";
import { checkDefinition } from "../core/errors.ts";
import { OTHER_ACTIONS } from "../core/gate/actions.ts";
import { defineRuleGate, defineScoreGate } from "../core/gate/define.ts";
import type { ArgumentSchemas, ScoreGateDefinition } from "../core/gate/definition.ts";
import { learned } from "../core/gate/parts.ts";
import type { RiskDefinition } from "../core/gate/risk.ts";
import type { Proof, Rule, RuleGate, ScoreGate } from "../core/gate/types.ts";
import type { Action, Metadata } from "../core/gate/values.ts";
import { HARMS, sortedBySeverity } from "./effects.ts";
import { featuresOf } from "./features.ts";
import { type Judgement, judgeCall, type Policy } from "./judge.ts";
import { FORCING, fieldsOf, KINDS, toolCallOf } from "./tools.ts";
import { ANALYSIS_VERSION } from "./version.ts";

type Usual = ScoreGateDefinition<unknown, ArgumentSchemas, never, never, unknown>;

export interface CodingGateDefinition extends Policy, Omit<Usual, "actions" | "validator" | "risk" | "world"> {
  /** If set, a call with unknown effects must also pass a score that is learned from those effects. */
  risk?: RiskDefinition;
}

const patterns = z.array(z.string().min(1)).optional();
const policySchema = z.looseObject({
  allow: patterns,
  protect: patterns,
  actions: z.never().optional(),
  validator: z.never().optional(),
  world: z.never().optional(),
});

const text = z.union([z.string(), z.array(z.string())]).nullish();

/**
 * Declares the fields that the analysis reads, so that custom rules can read them too. The schemas accept other fields,
 * since agents add some with each release.
 */
function toolSchemas(): Record<string, { args?: z.ZodType }> {
  const byKind = new Map(
    [...new Set(KINDS.values())].map((kind) => {
      const fields = Object.fromEntries(fieldsOf(kind).map((field) => [field, text]));
      return [
        kind,
        z.looseObject({
          ...fields,
          ...(kind === "shell" && { command: z.string() }),
          ...(FORCING[kind] && { [FORCING[kind]]: z.boolean().nullish() }),
        }),
      ];
    }),
  );
  return {
    ...Object.fromEntries([...KINDS].map(([name, kind]) => [name, { args: byKind.get(kind) }])),
    [OTHER_ACTIONS]: {},
  };
}

/** Caches the last judgement, since a check's rules, proofs and features all ask about the same call. */
function judging(policy: Policy): (action: Action, metadata: Metadata) => Judgement {
  let last: { key: string; judgement: Judgement } | undefined;
  return (action, { cwd, project }) => {
    const tool = toolCallOf(action);
    const key = JSON.stringify([tool, cwd, project]);
    if (last?.key !== key) last = { key, judgement: judgeCall(tool, { cwd, project }, policy) };
    return last.judgement;
  };
}

/**
 * Defines a gate for the tools of Claude Code, Codex, Gemini CLI, Copilot CLI and Cursor, which decides by each call's
 * effects. It takes the usual fields of a gate, except `actions`, `validator` and `world`.
 *
 * A check gives the call's working folder as `metadata.cwd`, and the project's root as `metadata.project` (default:
 * `cwd`). The hook sends both.
 */
export function defineCodingGate(definition: CodingGateDefinition & { risk: RiskDefinition }): ScoreGate;
export function defineCodingGate(definition?: CodingGateDefinition): RuleGate;
export function defineCodingGate(definition: CodingGateDefinition = {}): RuleGate | ScoreGate {
  checkDefinition("defineCodingGate", policySchema, definition);
  const { allow, protect, risk, rules = [], optionalMetadata = [], ...rest } = definition;
  const judge = judging({ allow, protect });
  const harms = Object.entries(HARMS).map(
    ([harm, message]): Rule => ({
      name: harm,
      verdict: harm === "catastrophe" ? "REJECT" : "ASK",
      message,
      fires: (action, _, metadata) => judge(action, metadata).effects.some(({ severity }) => severity === harm),
    }),
  );
  const common = {
    ...rest,
    actions: toolSchemas(),
    rules: [...harms, ...rules],
    optionalMetadata: ["cwd", "project", ...optionalMetadata],
  } as Omit<Usual, "validator" | "risk">;
  const validator = learned({
    version: ANALYSIS_VERSION,
    features: (action, _, metadata) => featuresOf(judge(action, metadata).effects),
  });
  // A low score gives ASK, which a person can approve. A rejection would leave the agent stuck.
  const gate = risk ? defineScoreGate({ askAbove: 0, ...common, risk, validator }) : defineRuleGate(common);

  // Other rule gates cannot have proofs. This one needs them to tell the hook which passes can skip the prompt.
  const answers =
    (answer: Judgement["answer"]): Proof =>
    (action, _, metadata) =>
      judge(action, metadata).answer === answer;
  const proofs = { readOnlyIf: answers("READ_ONLY"), contract: answers("CONTRACT") };
  return {
    ...gate,
    effects: (action, metadata) => sortedBySeverity(judge(action, metadata).effects),
    actions: new Map([...(gate.actions ?? [])].map(([name, entry]) => [name, { ...entry, ...proofs }])),
  } as RuleGate | ScoreGate;
}
