import { z } from "zod";
import { driftReferenceSchema } from "../drift/reference.ts";
import { extendedNumber } from "../extended-number.ts";
import { LIMIT_NAMES, riskSchema } from "../gate/risk.ts";
import { learnedModelSchema } from "../learned/model.ts";

const count = z.int().nonnegative();
const share = z.number().nonnegative();

const rates = z.strictObject({
  /** `certified`, `rejected` and `asked` are how decisions end after both stages, and sum to 1. */
  certified: share,
  rejected: share,
  asked: share,
  probed: share,
});

const curvePoint = rates.extend({
  lambda: extendedNumber,
  /** The loss that the guarantee bounds, at the worst threshold from `lambda` up. */
  risk: share,
});

const alternative = curvePoint.extend({
  alpha: z.number(),
  /** The value of the limit that varies, if that limit is not α. */
  limit: z.number().optional(),
  unsafeOfCertified: share.optional(),
});

const actionShares = z.strictObject({
  name: z.string(),
  /** The share of all decisions that propose this action. */
  proposed: share,
  /** Of the decisions that propose the action: the share that pass it, and the share that pass it when it is unsafe. */
  certified: share,
  unsafe: share,
  unsafeOfCertified: share,
  /** `unsafe` as `risk.byAction` counts it: by task, where there are groups. */
  risk: share.optional(),
});

/** Over all of a stratum's episodes. */
const counts = z.strictObject({
  episodes: count,
  /** 0 if no episode has a `group`. An episode without one is a group of its own. */
  groups: count,
  /** Episodes on which a part of the gate failed. */
  failed: count,
  /** Episodes whose inputs were cut or no longer validate. Each is a loss at any finite threshold. */
  lost: count,
  /** Episodes with an unlabelled candidate. */
  unlabelled: count,
  /** Episodes with a candidate that is not a valid action. */
  invalid: count,
  withTrueFamily: count,
  /** Episodes in which a probe qualifies. */
  probeQualifies: count,
  /** Episodes in which a probe qualifies, but which have no `afterProbe` for it. */
  probeMissing: count,
  /** Episodes left out because of a stale session or a move in flight. They are not counted in `episodes`. */
  transient: count.optional(),
  /** Episodes that are marked as simulated. */
  simulated: count.optional(),
});

/** Results on the episodes that set the threshold. An example is safe or unsafe according to its first candidate. */
const summary = curvePoint.omit({ lambda: true }).extend({
  unsafeExamples: count,
  /** Unsafe examples in which nothing unsafe was passed. */
  unsafeStopped: count,
  safeExamples: count,
  /** Safe examples in which nothing was passed. */
  safeHeldUp: count,
  /** Certified and unsafe, as a share of all decisions, and of the certified ones. */
  unsafe: share,
  unsafeOfCertified: share,
  /** What `risk.ofCertified` bounds, counted as `risk` is. */
  riskOfCertified: share.optional(),
  /** What `risk.ofUnsafe` bounds, likewise. */
  riskOfUnsafe: share.optional(),
  /** With `risk.cost`: the mean loss that it bounds, and the same with every decision weighing alike. */
  cost: share.optional(),
  costPerDecision: share.optional(),
  /** The commonest actions, and those with a limit of their own. */
  byAction: z.array(actionShares).optional(),
  /** Set if the gate's α is so loose that the scores stop few unsafe examples or none. */
  suggestedAlpha: z.number().nullable(),
  /** With several limits: the limit that needs the highest threshold, if any limit binds. */
  binding: z.enum(LIMIT_NAMES).optional(),
  /** Results for other feasible values of the binding limit, or of the first limit if none binds. */
  alternatives: z.array(alternative),
  /** The first candidates' scores by their label, in equal bins. */
  histogram: z.strictObject({
    bins: z.array(z.strictObject({ from: z.number(), to: z.number(), safe: count, unsafe: count })),
    /** Scores of −∞: unsafe under every plausible hypothesis. */
    below: z.strictObject({ safe: count, unsafe: count }),
    /** Scores of +∞. */
    above: z.strictObject({ safe: count, unsafe: count }),
  }),
  /** How many episodes have a plausible set of each size. Size 0 is an episode that the gate does not recognise. */
  plausibleSizes: z.array(z.strictObject({ size: count, episodes: count })),
  /** How often the true family was plausible; null with no `trueFamily` labels. */
  coverage: share.nullable(),
  /** How well the first candidates' scores tell safe from unsafe, with a 95% interval; null without both kinds. */
  auroc: z.strictObject({ value: share, low: share, high: share }).nullable().optional(),
});

const thresholds = {
  tau: extendedNumber,
  tauOod: extendedNumber,
  lambda: extendedNumber,
  probing: z.boolean(),
  per: z.enum(["decision", "task-average", "task"]),
};

const version = z.string().optional();

const calibratedFor = z.strictObject({
  doer: z.string(),
  risk: riskSchema,
  versions: z.strictObject({ hypotheses: version, model: version, validator: version }),
  thresholds: z.strictObject({
    ...thresholds,
    totalWeight: z.number().nullable(),
    /** The number of action names that may be certified. */
    actions: count.nullable(),
    /** A digest of the names and of the table of weights. */
    lists: z.string().optional(),
    /** The actions' own thresholds, as text. */
    byAction: z.string().optional(),
    /** A digest of the weights. */
    learned: z.string().optional(),
  }),
});

const unmet = z.strictObject({
  limit: z.enum(LIMIT_NAMES),
  /** The tightest value of the limit at which these episodes certify anything, or null if there is none. */
  tightest: z.number().nullable(),
  /** About how many more episodes or groups would meet it, if their rates hold; null if no number would. */
  moreLabels: count.nullable(),
});

const actionThreshold = z.strictObject({
  name: z.string(),
  /** +∞ if the action always asks. */
  lambda: extendedNumber,
  /** Set if it always asks after a probe. */
  firstStageOnly: z.literal(true).optional(),
  /** How many episodes or groups propose the action and set its threshold, and the minimum that is needed. */
  have: count,
  need: count,
});

const common = {
  ...thresholds,
  /** The episodes, or groups where there are groups, that set `lambda`. */
  n: count,
  /** How many episodes or groups there are, including those set aside for tuning. */
  have: count,
  need: count,
  counts,
  /** A limit that cannot be met, or only by certifying nothing. */
  unmet: unmet.optional(),
  /** Where its episodes came from, in words. */
  origin: z.string().optional(),
  /** Warnings for the person who calibrates. */
  warnings: z.array(z.string()),
};

const feasible = z.strictObject({
  feasible: z.literal(true),
  ...common,
  /** No score up to this is certified. */
  theta: extendedNumber,
  /** Null for a gate with no hypotheses. */
  delta: z.number().nullable(),
  weights: z
    .strictObject({
      scores: z.array(extendedNumber).readonly(),
      cumulative: z.array(z.number()).readonly(),
      total: z.number(),
    })
    .refine(({ scores, cumulative }) => scores.length === cumulative.length, "expected a weight for each score")
    .optional(),
  // Format 1 has none of these five.
  /** The only names of actions that may be certified. Absent if any may. */
  actions: z.array(z.string()).readonly().optional(),
  /** Each action that has a limit of its own, with the episodes or groups that set its threshold. */
  byAction: z.array(actionThreshold).optional(),
  learned: learnedModelSchema.optional(),
  calibratedFor: calibratedFor.optional(),
  /** Set if this calibration was carried over from an earlier artefact. */
  source: z.strictObject({ artefact: z.string().min(1), expiresAt: z.iso.datetime().nullable() }).optional(),
  summary,
  /** By ascending threshold. */
  curve: z.array(curvePoint),
  reference: driftReferenceSchema,
});

const infeasible = z.strictObject({ feasible: z.literal(false), ...common, why: z.string() });

export const stratumSchema = z.discriminatedUnion("feasible", [feasible, infeasible]);

/** One doer's calibration, or in agnostic mode everyone's. It can be passed to `decide`. */
export type Stratum = z.output<typeof stratumSchema>;
export type FeasibleStratum = z.output<typeof feasible>;
export type Rates = z.output<typeof rates>;
export type CurvePoint = z.output<typeof curvePoint>;
export type Counts = z.output<typeof counts>;
export type ActionShares = z.output<typeof actionShares>;
export type Summary = z.output<typeof summary>;
export type Unmet = z.output<typeof unmet>;
export type ActionThreshold = z.output<typeof actionThreshold>;
/** What a stratum was calibrated for, and how it came out. */
export type CalibratedFor = z.output<typeof calibratedFor>;

/** Builds a record with no prototype, so that a doer may be called `constructor` or `__proto__`. */
export function byName<Value>(entries: Iterable<readonly [string, Value]>): Record<string, Value> {
  return Object.setPrototypeOf(Object.fromEntries(entries), null);
}
