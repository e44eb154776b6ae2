import { z } from "zod";
import { enforcement, labelCounts, readiness, status } from "./check.ts";
import { count, extended, type Infer, named, object, text, time } from "./components.ts";
import { budgetStatus, halt } from "./controls.ts";
import { driftDetail, driftStatus, measuredHarm } from "./drift.ts";
import { shardStatus } from "./ledger.ts";
import { risk } from "./limits.ts";

const verdictCounts = () => object({ CERTIFY: count(), REJECT: count(), PROBE: count(), ASK: count() });
const ranAnyway = () =>
  verdictCounts()
    .omit({ CERTIFY: true })
    .describe("How many calls with each verdict passed anyway, because of the mode or an approval.");
const statusFields = () => ({
  /** A gate is DEGRADED if any doer is DEGRADED. Otherwise it is VALID if any doer is VALID, and VOID if none is. */
  status: status().describe(
    "A gate is DEGRADED if any doer is DEGRADED. Otherwise it is VALID if any doer is VALID, and VOID if none is.",
  ),
  readiness: readiness(),
  enforcement: enforcement(),
  whyVoid: text().exactOptional(),
});

const remediationStep = () =>
  object({
    text: text(),
    /** A command to run in the project, with `MARGINGATE_URL` and `MARGINGATE_KEY` set. */
    command: text()
      .exactOptional()
      .describe("A command to run in the project, with `MARGINGATE_URL` and `MARGINGATE_KEY` set."),
  });
export interface RemediationStep extends Infer<typeof remediationStep> {}

const doerStatusShape = () =>
  object({
    doer: text(),
    ...statusFields(),
    /** The doer's own mode. Null if the doer uses the gate's mode. */
    ownEnforcement: enforcement().nullable().describe("The doer's own mode. Null if the doer uses the gate's mode."),
    /** For a VOID doer: the steps that would make it VALID. */
    mendSteps: z
      .array(remediationStep())
      .exactOptional()
      .describe("For a VOID doer: the steps that would make it VALID."),
    halted: z.boolean(),
    labels: labelCounts(),
    /** The threshold in force, which a drift alarm may have raised. */
    threshold: extended().nullable().describe("The threshold in force, which a drift alarm may have raised."),
    calibratedThreshold: extended().nullable(),
    /** Harm measured on labelled samples under the current calibration. Null if there are no such samples. */
    harm: measuredHarm()
      .nullable()
      .describe("Harm measured on labelled samples under the current calibration. Null if there are no such samples."),
    verdicts: verdictCounts(),
    /** How many calls with each verdict passed anyway, because of the mode or an approval. */
    ranAnyway: ranAnyway(),
    drift: driftStatus().nullable(),
  });
export interface DoerStatus extends Infer<typeof doerStatusShape> {}
const doerStatus = named<DoerStatus>("DoerStatus", doerStatusShape);

const gateSummaryShape = () =>
  object({
    name: text(),
    kind: z.enum(["margin", "score", "rule"]),
    /** The gate's statistical limits. Null for a gate that has only rules. */
    risk: risk().nullable().describe("The gate's statistical limits. Null for a gate that has only rules."),
    fingerprint: text(),
    artefact: object({ id: text(), keyId: text(), createdAt: time(), expiresAt: time().nullable() }).nullable(),
    ...statusFields(),
    /** The halts that stop this gate or one of its doers. */
    halts: z.array(halt()).describe("The halts that stop this gate or one of its doers."),
    budgets: z.array(budgetStatus()),
    attempts: count().nullable(),
    doers: z.array(doerStatus()),
  });
export interface GateSummary extends Infer<typeof gateSummaryShape> {}
export const gateSummary = named<GateSummary>("GateSummary", gateSummaryShape);

const gateEventShape = () =>
  object({
    at: time(),
    kind: z.enum(["latch", "reset", "enforcement", "sample", "halt", "resume", "budget"]),
    by: text().nullable().describe("The name of the key or person. Null if the gate acted by itself."),
    detail: z.record(text(), z.unknown()),
  });
export interface GateEvent extends Infer<typeof gateEventShape> {}
const gateEvent = named<GateEvent>("GateEvent", gateEventShape);

const gateDetailShape = () =>
  object({
    ...gateSummaryShape().shape,
    drift: z.array(driftDetail()),
    traffic: object({
      stepMinutes: z.number(),
      buckets: z.array(object({ ...verdictCounts().shape, ranAnyway: ranAnyway(), at: time() })),
    }),
    events: z.array(gateEvent()),
    /** When each calibration first decided a check, newest first. */
    calibrations: z
      .array(object({ artefact: text(), stratum: text(), at: time() }))
      .describe("When each calibration first decided a check, newest first."),
    shards: z.array(shardStatus()),
  });
export interface GateDetail extends Infer<typeof gateDetailShape> {}
export const gateDetail = named<GateDetail>("GateDetail", gateDetailShape);
