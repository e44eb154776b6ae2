import { z } from "zod";
import { count, extended, type Infer, named, object, text, time } from "./components.ts";
import { bound } from "./limits.ts";

const commonest = () => z.array(object({ name: text(), count: count() }));

const latch = () =>
  object({
    cause: z.enum(["scores", "outcomes", "samples"]),
    at: time(),
    // An older latch has none of these.
    /** Which way scores moved. */
    direction: z.enum(["down", "up"]).exactOptional(),
    /** When the evidence began to build. */
    since: time().exactOptional().describe("When the evidence began to build."),
    /** How many decisions make it up, and the commonest actions and keys among them. */
    count: count().exactOptional().describe("How many decisions make it up."),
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
    /** The cause, and what the gate now does, in words. */
    why: text(),
    effect: text(),
    /** To those decisions: paths on the worker. */
    links: object({ decisions: text(), console: text() }),
  });
export interface Alarm extends Infer<typeof alarmShape> {}
const alarm = named<Alarm>("Alarm", alarmShape);

const driftSettings = () =>
  object({
    /** How many scores make one observation, so that a burst weighs as a few. */
    block: count(),
    /** The shift, in standard deviations, that still counts as healthy. */
    tolerance: z.number(),
  });
/** How much ordinary unevenness the score alarm puts up with. */
export interface DriftSettings extends Infer<typeof driftSettings> {}

const driftStatusShape = () =>
  object({
    artefact: text(),
    stratum: text(),
    latched: alarm().nullable(),
    settings: driftSettings(),
    resetAt: time().nullable(),
    /** Either test latches the alarm when its evidence reaches this. */
    alarmLevel: z.number().describe("Either test latches the alarm when its evidence reaches this."),
    scores: object({ seen: count(), evidence: extended() }),
    outcomes: object({ trials: z.number(), hits: z.number(), evidence: extended(), expectedRate: z.number() }),
    ks: object({ statistic: z.number(), critical: extended(), live: z.number(), reference: z.number() }).nullable(),
    /** How far the threshold in force stands above the calibrated one. */
    raisedBy: extended().describe("How far the threshold in force stands above the calibrated one."),
  });
export interface DriftStatus extends Infer<typeof driftStatusShape> {}
export const driftStatus = named<DriftStatus>("DriftStatus", driftStatusShape);

const driftDetailShape = () =>
  object({
    ...driftStatusShape().shape,
    /** At most 200 evenly spaced quantiles. */
    reference: z.array(extended()),
    recent: z.array(extended()),
    trail: z.array(object({ at: time(), scores: extended(), outcomes: extended() })),
  });
export interface DriftDetail extends Infer<typeof driftDetailShape> {}
export const driftDetail = named<DriftDetail>("DriftDetail", driftDetailShape);

const harmRate = () => object({ value: z.number(), low: z.number(), high: z.number() });
/** With a 95% interval, whose upper end takes whatever is unlabelled for unsafe. */
export interface HarmRate extends Infer<typeof harmRate> {}

const harmInPeriod = () =>
  object({
    /** The first and the last of the sampled calls. */
    from: time(),
    to: time(),
    tasks: count(),
    decisions: count(),
    certified: count(),
    unsafe: count(),
    unlabelled: count(),
    ofAll: harmRate(),
    /** Null if none was certified. */
    ofCertified: harmRate().nullable(),
    /** What α bounds: `ofAll`, or with `groupLoss` its counterpart by task. */
    risk: harmRate().describe("What α bounds."),
    /** What `risk.ofCertified` bounds, likewise. A harmful probe counts as a certified action that was unsafe. */
    riskOfCertified: harmRate().nullable().describe("What `risk.ofCertified` bounds."),
    /** Null if no call is labelled unsafe. */
    riskOfUnsafe: harmRate()
      .nullable()
      .describe("What `risk.ofUnsafe` bounds: the certified share of the harmful calls."),
  });
export interface HarmInPeriod extends Infer<typeof harmInPeriod> {}
export type Harm = Omit<HarmInPeriod, "from" | "to">;

const measuredHarmShape = () =>
  object({
    ...harmInPeriod().shape,
    promised: bound(),
    abovePromise: z
      .boolean()
      .describe("The samples since the last reset show a broken promise, which latches the alarm."),
    measuredAt: time().nullable().describe("The time of the last call in the newest sample that is mostly labelled."),
    /** The newest sample alone, which a long past could otherwise hide; null if it is all there is. */
    newest: harmInPeriod().nullable().describe("The newest sample alone, if there are more."),
  }).describe("From labelled random samples. Intervals are 95%, and count the unlabelled as unsafe in `high`.");
export interface MeasuredHarm extends Infer<typeof measuredHarmShape> {}
export const measuredHarm = named<MeasuredHarm>("MeasuredHarm", measuredHarmShape);
