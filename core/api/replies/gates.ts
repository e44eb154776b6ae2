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
    .describe("Of those verdicts: the ones that passed, by the mode or an approval.");
const statusFields = () => ({
  /** A gate is DEGRADED if any doer is, else VALID if any is, else VOID. */
  status: status(),
  readiness: readiness(),
  enforcement: enforcement(),
  whyVoid: text().exactOptional(),
});

const mendStep = () =>
  object({
    text: text(),
    /** To run in the project, with `MARGINGATE_URL` and `MARGINGATE_KEY` set. */
    command: text().exactOptional(),
  });
export interface MendStep extends Infer<typeof mendStep> {}

const doerStatusShape = () =>
  object({
    doer: text(),
    ...statusFields(),
    /** Null if it follows the gate's. */
    ownEnforcement: enforcement().nullable().describe("Null if it follows the gate's."),
    /** What mends a VOID status. */
    mendSteps: z.array(mendStep()).exactOptional(),
    halted: z.boolean(),
    labels: labelCounts(),
    /** The one in force, which a latch may have raised. */
    threshold: extended().nullable().describe("The one in force, which a latch may have raised."),
    calibratedThreshold: extended().nullable(),
    /** From the labelled random samples of decisions under the present calibration; null if there are none. */
    harm: measuredHarm().nullable(),
    verdicts: verdictCounts(),
    /** Of those verdicts: the ones that passed, by the mode or an approval. */
    ranAnyway: ranAnyway(),
    drift: driftStatus().nullable(),
  });
export interface DoerStatus extends Infer<typeof doerStatusShape> {}
const doerStatus = named<DoerStatus>("DoerStatus", doerStatusShape);

const gateSummaryShape = () =>
  object({
    name: text(),
    kind: z.enum(["margin", "score", "rule"]),
    /** Null for a gate of rules alone. */
    risk: risk().nullable().describe("Null for a gate of rules alone."),
    fingerprint: text(),
    artefact: object({ id: text(), keyId: text(), createdAt: time(), expiresAt: time().nullable() }).nullable(),
    ...statusFields(),
    /** Those that stop this gate, or one of its doers. */
    halts: z.array(halt()).describe("Those that stop this gate, or one of its doers."),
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
    by: text().nullable().describe("The key's name; null for the gate's own act."),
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
