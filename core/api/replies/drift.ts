import { z } from "zod";
import { count, extended, type Infer, named, object, text, time } from "./components.ts";
import { bound } from "./limits.ts";

const commonest = () => z.array(object({ name: text(), count: count() }));

const latch = () =>
  object({
    cause: z.enum(["scores", "outcomes", "samples"]),
    at: time(),
    // A latch stored by an earlier release has none of the fields below.
    /** Which way scores moved. */
    direction: z.enum(["down", "up"]).exactOptional(),
    /** When the evidence of drift began to build. */
    since: time().exactOptional().describe("When the evidence of drift began to build."),
    /** How many decisions contributed evidence. `actions` and `keys` list the most common among them. */
    count: count()
      .exactOptional()
      .describe("How many decisions contributed evidence. `actions` and `keys` list the most common among them."),
    actions: commonest().exactOptional(),
    keys: commonest().exactOptional(),
  });
export interface Latch extends Infer<typeof latch> {}
export type Direction = NonNullable<Latch["direction"]>;

const alarmShape = () =>
  object({
    ...latch().shape,
    /** The threshold in force. */
    threshold: extended(),
    /** The cause in words. `effect` says what the gate now does. */
    why: text().describe("The cause in words. `effect` says what the gate now does."),
    effect: text(),
    /** Paths on the worker that list the decisions behind the alarm. */
    links: object({ decisions: text(), console: text() }).describe(
      "Paths on the worker that list the decisions behind the alarm.",
    ),
  });
export interface Alarm extends Infer<typeof alarmShape> {}
const alarm = named<Alarm>("Alarm", alarmShape);

const driftSettings = () =>
  object({
    /** How many scores count as one observation, so that a burst of calls has limited weight. */
    block: count().describe("How many scores count as one observation, so that a burst of calls has limited weight."),
    /** The shift, in standard deviations, that still counts as healthy. */
    tolerance: z.number(),
  });
/** How much ordinary variation the score alarm tolerates. */
export interface DriftSettings extends Infer<typeof driftSettings> {}

const driftStatusShape = () =>
  object({
    artefact: text(),
    stratum: text(),
    latched: alarm().nullable(),
    settings: driftSettings(),
    resetAt: time().nullable(),
    /** The alarm latches when either test's evidence reaches this level. */
    alarmLevel: z.number().describe("The alarm latches when either test's evidence reaches this level."),
    scores: object({ seen: count(), evidence: extended() }),
    outcomes: object({ trials: z.number(), hits: z.number(), evidence: extended(), expectedRate: z.number() }),
    ks: object({ statistic: z.number(), critical: extended(), live: z.number(), reference: z.number() }).nullable(),
    /** How far the threshold in force is above the calibrated threshold. */
    raisedBy: extended().describe("How far the threshold in force is above the calibrated threshold."),
  });
export interface DriftStatus extends Infer<typeof driftStatusShape> {}
export const driftStatus = named<DriftStatus>("DriftStatus", driftStatusShape);

const driftDetailShape = () =>
  object({
    ...driftStatusShape().shape,
    /** Up to 200 evenly spaced quantiles of the calibration's scores. */
    reference: z.array(extended()).describe("Up to 200 evenly spaced quantiles of the calibration's scores."),
    recent: z.array(extended()),
    trail: z.array(object({ at: time(), scores: extended(), outcomes: extended() })),
  });
export interface DriftDetail extends Infer<typeof driftDetailShape> {}
export const driftDetail = named<DriftDetail>("DriftDetail", driftDetailShape);

const harmRate = () => object({ value: z.number(), low: z.number(), high: z.number() });
/** A rate with its 95% interval. The upper end counts unlabelled calls as unsafe. */
export interface HarmRate extends Infer<typeof harmRate> {}

const harmInPeriod = () =>
  object({
    /** The time of the first sampled call. `to` is the time of the last. */
    from: time().describe("The time of the first sampled call. `to` is the time of the last."),
    to: time(),
    tasks: count(),
    decisions: count(),
    certified: count(),
    unsafe: count(),
    unlabelled: count(),
    ofAll: harmRate(),
    /** The unsafe share of the certified calls. Null if no call was certified. */
    ofCertified: harmRate()
      .nullable()
      .describe("The unsafe share of the certified calls. Null if no call was certified."),
    /** The rate that `alpha` limits. It equals `ofAll`, unless `groupLoss` makes the limit count tasks. */
    risk: harmRate().describe(
      "The rate that `alpha` limits. It equals `ofAll`, unless `groupLoss` makes the limit count tasks.",
    ),
    /** The rate that `risk.ofCertified` limits. A harmful probe counts as an unsafe certified action. */
    riskOfCertified: harmRate()
      .nullable()
      .describe("The rate that `risk.ofCertified` limits. A harmful probe counts as an unsafe certified action."),
    /**
     * The rate that `risk.ofUnsafe` limits: the certified share of harmful calls. Null if no call is labelled unsafe.
     */
    riskOfUnsafe: harmRate()
      .nullable()
      .describe(
        "The rate that `risk.ofUnsafe` limits: the certified share of harmful calls. Null if no call is labelled unsafe.",
      ),
  });
export interface HarmInPeriod extends Infer<typeof harmInPeriod> {}
export type Harm = Omit<HarmInPeriod, "from" | "to">;

const measuredHarmShape = () =>
  object({
    ...harmInPeriod().shape,
    promised: bound(),
    abovePromise: z
      .boolean()
      .describe(
        "True if the samples since the last reset show more harm than the limit allows. This latches the alarm.",
      ),
    measuredAt: time().nullable().describe("The time of the last call in the newest sample that is mostly labelled."),
    /** The newest sample alone, since a long history could hide a recent change. Null if there is only one sample. */
    newest: harmInPeriod()
      .nullable()
      .describe(
        "The newest sample alone, since a long history could hide a recent change. Null if there is only one sample.",
      ),
  }).describe(
    "Harm measured on labelled random samples. Intervals are 95%, and `high` counts unlabelled calls as unsafe.",
  );
export interface MeasuredHarm extends Infer<typeof measuredHarmShape> {}
export const measuredHarm = named<MeasuredHarm>("MeasuredHarm", measuredHarmShape);
