import { z } from "zod";
import { driftSettingsSchema, GATE_DEFAULTS } from "../drift/settings.ts";
import { checkDefinition, MargingateError } from "../errors.ts";
import { isRecord } from "../json.ts";
import { compileSpec } from "../kernel/program.ts";
import { LIMITS } from "../limits.ts";
import { actionProblem, OTHER_ACTIONS } from "./actions.ts";
import { checkCombinations } from "./combinations.ts";
import type { Constraint } from "./constraints.ts";
import type {
  ArgumentSchemas,
  GateDefinition,
  RuleGateDefinition,
  ScoreGateDefinition,
  TypesOf,
} from "./definition.ts";
import { riskSchema, unitSchema } from "./risk.ts";
import type { MarginGate, RuleGate, ScoreGate } from "./types.ts";
import type { Hypothesis } from "./values.ts";

const HOUR_MS = 3_600_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LONGEST_WINDOW_MS = 100 * 366 * 24 * HOUR_MS;

const name = z.string().min(1);
const positive = z.number().positive();
const callback = z.custom<never>((value) => typeof value === "function", "expected a function");
// Workers allow code generation only at start-up, which is when gates are defined.
const schema = z
  .custom<z.ZodType>((value) => isRecord(value) && "_zod" in value, "expected a zod schema")
  .transform((given) => z.compile(given));

const noArguments = z.compile(z.strictObject({}));
const anyArguments = z.compile(z.unknown());
const call = z.strictObject({ name, args: z.record(z.string(), z.unknown()).default({}) });

function part<Shape extends z.ZodRawShape>(local: Shape) {
  return z.discriminatedUnion("kind", [
    z.strictObject({ kind: z.literal("local").default("local"), version: name, ...local }),
    z.strictObject({ kind: z.literal("supplied"), version: name }),
    z.strictObject({
      kind: z.literal("remote"),
      version: name,
      url: z.url({ protocol: /^https?$/ }).or(callback),
      headers: z.record(z.string(), z.string()).or(callback).optional(),
    }),
  ]);
}

const rule = z.strictObject({
  name,
  verdict: z.enum(["REJECT", "ASK"]),
  message: z.string(),
  fires: callback,
  optionalMetadata: z.array(name).optional(),
});

const budget = z.strictObject({
  name: name.max(LIMITS.idLength),
  limit: z.number().min(0),
  unit: unitSchema.optional(),
  windowMs: z.number().min(1).max(LONGEST_WINDOW_MS),
  amount: callback.optional(),
  per: z
    .union(
      [z.enum(["gate", "key", "doer", "group"]), callback],
      'expected "gate", "key", "doer", "group" or a function',
    )
    .default("gate"),
  verdict: z.enum(["ASK", "REJECT"]).default("ASK"),
});

const actions = z
  .record(
    name,
    z.strictObject({ args: schema.optional(), readOnly: z.boolean().default(false), contract: callback.optional() }),
  )
  .refine(({ [OTHER_ACTIONS]: others }) => !others?.readOnly && !others?.contract, {
    path: [OTHER_ACTIONS],
    error: "this entry matches tools that you have not listed, so it cannot be read-only or have a contract",
  })
  .transform((given) => {
    const entries = Object.entries(given).map(([action, entry]) => {
      const args = entry.args ?? (action === OTHER_ACTIONS ? anyArguments : noArguments);
      return [action, { ...entry, args }] as const;
    });
    return new Map(entries);
  })
  .refine((entries) => entries.get(OTHER_ACTIONS)?.args.safeParse({}).success !== false, {
    path: [OTHER_ACTIONS, "args"],
    error: "this entry matches tools that you have not listed, so each of its fields must be optional",
  });

const common = {
  context: schema.optional(),
  actions: actions.optional(),
  snapshot: callback.optional(),
  rules: z.array(rule).default([]),
  optionalMetadata: z.array(name).optional(),
  budgets: z
    .array(budget)
    .max(LIMITS.budgets)
    .refine(
      (budgets) => new Set(budgets.map(({ name }) => name)).size === budgets.length,
      "two budgets share a name. Rename one",
    )
    .default([]),
  attempts: z.int().min(1).optional(),
  world: z
    .strictObject({
      state: schema,
      moves: callback,
      policy: callback,
      toMove: callback,
      step: callback,
      loss: callback,
      conflicts: callback,
      gamma: callback,
      gammaFloor: z.number(),
      horizon: z.int().min(1).max(LIMITS.horizon),
      maxStates: z.int().positive().default(10_000),
      maxStateAgeMs: positive.default(60_000),
      inFlightMs: positive.default(300_000),
    })
    .optional(),
  timeoutMs: positive.max(LONGEST_TIMER_MS).default(2000),
  audit: z
    .strictObject({
      redact: z.array(name).default([]),
      maskSecrets: z.boolean().default(true),
      retentionDays: positive.default(90),
      review: z.int().min(0).max(LIMITS.sampleDecisions).optional(),
      write: z.enum(["before", "after"]).default("before"),
      staleMs: positive.max(60_000).default(5000),
    })
    .prefault({}),
  approvals: z
    .strictObject({
      pendingMs: positive.default(24 * HOUR_MS),
      tokenMs: positive.default(HOUR_MS / 4),
    })
    .prefault({}),
};

const calibrated = {
  ...common,
  risk: riskSchema,
  weight: callback.optional(),
  stake: callback.optional(),
  drift: driftSettingsSchema(GATE_DEFAULTS).prefault({}),
  onDrift: z.enum(["tighten", "ask"]).default("ask"),
  onNewAction: z.enum(["ask", "certify"]).optional(),
};

const marginGateSchema = z.strictObject({
  ...calibrated,
  hypotheses: part({ propose: callback }).optional(),
  model: part({ predict: callback.optional(), predictBatch: callback.optional() }).refine(
    (model) => model.kind !== "local" || model.predict || model.predictBatch,
    "expected predict or predictBatch",
  ),
  spec: z
    .array(
      z.custom<Constraint>(
        (value) => isRecord(value) && "kind" in value && typeof value.name === "string",
        "expected upper, lower, envelope, predicate, custom or stl",
      ),
    )
    .min(1, "a gate with no constraint would certify everything. Add at least one"),
  aggregate: callback.optional(),
  features: callback.optional(),
  probes: z
    .array(call)
    .refine(
      (probes) => new Set(probes.map((probe) => probe.name)).size === probes.length,
      "two probes share a name. Rename one",
    )
    .default([]),
  probing: z
    .strictObject({
      noop: z.preprocess((noop) => (typeof noop === "string" ? { name: noop } : noop), call).optional(),
      minSeparation: positive.default(1),
      minResolved: z.number().min(0).max(1).default(0.3),
    })
    .prefault({}),
});

const scoreGateSchema = z.strictObject({
  ...calibrated,
  validator: z.discriminatedUnion("kind", [
    ...part({ score: callback }).options,
    z.strictObject({ kind: z.literal("learned"), version: name, features: callback }),
  ]),
  askAbove: z.number().min(0).max(1).optional(),
});

const ruleGateSchema = z.strictObject(common);

function checkProbes(gate: MarginGate): void {
  for (const probe of gate.probes) {
    const listed = gate.actions?.get(probe.name);
    const problem =
      listed &&
      (listed.readOnly
        ? actionProblem(gate, probe)
        : "a probe must be a read-only action. Set readOnly: true on its entry in actions");
    if (problem) throw new MargingateError("InvalidGate", `probe "${probe.name}": ${problem}`);
  }
}

/** Defines a gate that scores an action by predicting its outcome under every plausible hypothesis. */
export function defineGate<
  const Spec extends readonly Constraint[],
  Context = unknown,
  Schemas extends ArgumentSchemas = ArgumentSchemas,
  H extends Hypothesis = Hypothesis,
  const Extra extends string = never,
  State = unknown,
  const Move = unknown,
  SentContext = unknown,
>(
  definition: GateDefinition<Context, Schemas, H, Spec, Extra, State, Move, SentContext>,
): MarginGate<TypesOf<Schemas, SentContext, State, Extra>> {
  const checked = checkDefinition("defineGate", marginGateSchema, definition);
  const gate = { kind: "margin" as const, ...checked, program: compileSpec(checked.spec) };
  checkProbes(gate);
  checkCombinations("defineGate", gate);
  return gate;
}

/** Defines a gate that compares a validator's score with a calibrated threshold. */
export function defineScoreGate<
  Context = unknown,
  Schemas extends ArgumentSchemas = ArgumentSchemas,
  State = unknown,
  const Move = unknown,
  SentContext = unknown,
>(
  definition: ScoreGateDefinition<Context, Schemas, State, Move, SentContext>,
): ScoreGate<TypesOf<Schemas, SentContext, State, never>> {
  const gate = {
    kind: "score" as const,
    probes: [],
    ...checkDefinition("defineScoreGate", scoreGateSchema, definition),
  };
  checkCombinations("defineScoreGate", gate);
  return gate;
}

/**
 * Defines a gate with no score. A call passes if nothing objects to it. It needs no calibration and gives no `bound`.
 */
export function defineRuleGate<
  Context = unknown,
  Schemas extends ArgumentSchemas = ArgumentSchemas,
  State = unknown,
  const Move = unknown,
  SentContext = unknown,
>(
  definition: RuleGateDefinition<Context, Schemas, State, Move, SentContext>,
): RuleGate<TypesOf<Schemas, SentContext, State, never>> {
  const checked = checkDefinition("defineRuleGate", ruleGateSchema, definition);
  for (const [action, { contract }] of checked.actions ?? []) {
    if (!contract) continue;
    const why =
      "this gate has no score, so the action would pass even if its contract returned false. Use a rule instead";
    throw new MargingateError("InvalidGate", `defineRuleGate: actions.${action}.contract: ${why}`);
  }
  return { kind: "rule", probes: [], ...checked };
}
