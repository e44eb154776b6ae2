import { z } from "zod";
import type * as replies from "../../core/api/replies.ts";
import type { Risk } from "../../core/gate/types.ts";
import { actionLimits, bound, enforcement, guarantee, halt, labelCounts, readiness, status } from "./check-schemas.ts";
import { count, describing, extended, text, time } from "./components.ts";
import { budgetStatus } from "./control-schemas.ts";
import { shardStatus } from "./ledger-schemas.ts";

const verdictCounts = () => z.object({ CERTIFY: count(), REJECT: count(), PROBE: count(), ASK: count() });
const statusFields = () => ({
  status: status(),
  readiness: readiness(),
  enforcement: enforcement(),
  whyVoid: text().optional(),
  mend: text().optional(),
});

const risk = describing<Risk>()("Risk", () =>
  z.object({
    alpha: z.number().describe("1 if only other limits are set."),
    ofCertified: z.number().optional(),
    cost: z.object({ limit: z.number(), max: z.number() }).optional(),
    byAction: actionLimits().optional(),
    score: z.enum(["worst-case", "learned"]).optional(),
    mode: z.enum(["policy", "agnostic"]),
    guarantee: guarantee(),
    confidence: z.number(),
    delta: z.union([z.literal("auto"), z.number()]),
    groupLoss: z.enum(["mean", "any"]),
    minMargin: extended().optional(),
    validForDays: z.number().optional(),
  }),
);

const commonest = () => z.array(z.object({ name: text(), count: count() })).optional();

const alarm = describing<replies.Alarm>()("Alarm", () =>
  z.object({
    cause: z.enum(["scores", "outcomes"]),
    at: time(),
    direction: z.enum(["down", "up"]).optional(),
    since: time().optional().describe("When the evidence began to build."),
    count: count().optional().describe("How many decisions make it up."),
    actions: commonest(),
    keys: commonest(),
    threshold: extended(),
    why: text(),
    effect: text(),
    links: z.object({ decisions: text(), console: text() }),
  }),
);

const harmRate = () => z.object({ value: z.number(), low: z.number(), high: z.number() });

const harmInPeriod = () =>
  z.object({
    ...{ from: time(), to: time() },
    ...{ tasks: count(), decisions: count(), certified: count(), unsafe: count(), unlabelled: count() },
    ofAll: harmRate(),
    ofCertified: harmRate().nullable(),
    risk: harmRate().describe("What α bounds."),
    riskOfCertified: harmRate().nullable().describe("What `risk.ofCertified` bounds."),
  });

const measuredHarm = describing<replies.MeasuredHarm>()("MeasuredHarm", () =>
  harmInPeriod()
    .extend({
      promised: bound(),
      newest: harmInPeriod().nullable().describe("The newest sample alone, if there are more."),
    })
    .describe("From labelled random samples. Intervals are 95%, and count the unlabelled as unsafe in `high`."),
);

const driftStatus = describing<replies.DriftStatus>()("DriftStatus", () =>
  z.object({
    artefact: text(),
    stratum: text(),
    latched: alarm().nullable(),
    settings: z.object({ block: count(), tolerance: z.number() }),
    resetAt: time().nullable(),
    alarmLevel: z.number().describe("Either test latches the alarm when its evidence reaches this."),
    scores: z.object({ seen: count(), evidence: extended() }),
    outcomes: z.object({ trials: z.number(), hits: z.number(), evidence: extended(), expectedRate: z.number() }),
    ks: z.object({ statistic: z.number(), critical: extended(), live: z.number(), reference: z.number() }).nullable(),
    raisedBy: extended().describe("How far the threshold in force stands above the calibrated one."),
  }),
);

const driftDetail = describing<replies.DriftDetail>()("DriftDetail", () =>
  driftStatus().extend({
    reference: z.array(extended()),
    recent: z.array(extended()),
    trail: z.array(z.object({ at: time(), scores: extended(), outcomes: extended() })),
  }),
);

const doerStatus = describing<replies.DoerStatus>()("DoerStatus", () =>
  z.object({
    doer: text(),
    ...statusFields(),
    ownEnforcement: enforcement().nullable().describe("Null if it follows the gate's."),
    mendSteps: z.array(z.object({ text: text(), command: text().optional() })).optional(),
    halted: z.boolean(),
    labels: labelCounts(),
    threshold: extended().nullable().describe("The one in force, which a latch may have raised."),
    calibratedThreshold: extended().nullable(),
    harm: measuredHarm().nullable(),
    verdicts: verdictCounts(),
    drift: driftStatus().nullable(),
  }),
);

export const gateSummary = describing<replies.GateSummary>()("GateSummary", () =>
  z.object({
    name: text(),
    kind: z.enum(["margin", "score", "rule"]),
    risk: risk().nullable().describe("Null for a gate of rules alone."),
    fingerprint: text(),
    artefact: z.object({ id: text(), keyId: text(), createdAt: time(), expiresAt: time().nullable() }).nullable(),
    ...statusFields(),
    halts: z.array(halt()).describe("Those that stop this gate, or one of its doers."),
    budgets: z.array(budgetStatus()),
    attempts: count().nullable(),
    doers: z.array(doerStatus()),
  }),
);

const gateEvent = describing<replies.GateEvent>()("GateEvent", () =>
  z.object({
    at: time(),
    kind: z.enum(["latch", "reset", "enforcement", "sample", "halt", "resume", "budget"]),
    by: text().nullable().describe("The key's name; null for the gate's own act."),
    detail: z.record(text(), z.unknown()),
  }),
);

export const gateDetail = describing<replies.GateDetail>()("GateDetail", () =>
  gateSummary().extend({
    drift: z.array(driftDetail()),
    traffic: z.object({ stepMinutes: z.number(), buckets: z.array(verdictCounts().extend({ at: time() })) }),
    events: z.array(gateEvent()),
    shards: z.array(shardStatus()),
  }),
);
