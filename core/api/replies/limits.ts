import { z } from "zod";
import { extended, type Infer, named, object, text } from "./components.ts";

const guarantee = () => z.enum(["expectation", "high-probability"]);
const cost = () => object({ limit: z.number(), max: z.number(), unit: text().exactOptional() });
const actionLimits = () => z.record(text(), object({ alpha: z.number() }));

const riskShape = () =>
  object({
    /** The limit on the share of all decisions that are certified and unsafe. It is 1 if only other limits are set. */
    alpha: z
      .number()
      .describe(
        "The limit on the share of all decisions that are certified and unsafe. It is 1 if only other limits are set.",
      ),
    /** The limit on the share of certified actions that are unsafe. It holds with probability `confidence`. */
    ofCertified: z
      .number()
      .exactOptional()
      .describe("The limit on the share of certified actions that are unsafe. It holds with probability `confidence`."),
    /** The limit on the share of harmful calls that are certified. */
    ofUnsafe: z.number().exactOptional().describe("The limit on the share of harmful calls that are certified."),
    /** `limit` caps the average loss per decision. An unsafe action loses its stake, which is at most `max`. */
    cost: cost()
      .exactOptional()
      .describe(
        "`limit` caps the average loss per decision. An unsafe action loses its stake, which is at most `max`.",
      ),
    /** An `alpha` for each named action, over the decisions that propose that action. */
    byAction: actionLimits()
      .exactOptional()
      .describe("An `alpha` for each named action, over the decisions that propose that action."),
    /** How a margin gate scores a candidate. The default is "worst-case". */
    score: z
      .enum(["worst-case", "learned"])
      .exactOptional()
      .describe('How a margin gate scores a candidate. The default is "worst-case".'),
    mode: z.enum(["policy", "agnostic"]),
    guarantee: guarantee(),
    confidence: z.number(),
    delta: z.union([z.literal("auto"), z.number()]),
    /**
     * Makes the limits count tasks, not calls. "mean" uses a task's average loss, and "any" whether it has any loss.
     */
    groupLoss: z
      .enum(["mean", "any"])
      .exactOptional()
      .describe(
        'Makes the limits count tasks, not calls. "mean" uses a task\'s average loss, and "any" whether it has any loss.',
      ),
    minMargin: extended().exactOptional(),
    validForDays: z.number().exactOptional(),
  });
export interface Risk extends Infer<typeof riskShape> {}
export const risk = named<Risk>("Risk", riskShape);

const boundShape = () =>
  object({
    /** The smallest `alpha` that the gate's limits imply. It is 1 if they imply none. */
    alpha: z.number().describe("The smallest `alpha` that the gate's limits imply. It is 1 if they imply none."),
    guarantee: guarantee(),
    per: z.enum(["decision", "task-average", "task"]),
    /** Set with the high-probability guarantee, or with `ofCertified`. */
    confidence: z.number().exactOptional().describe("Set with the high-probability guarantee, or with `ofCertified`."),
    /** Holds with probability `confidence`. Omitted while a budget or attempts are blocking certified calls. */
    ofCertified: z
      .number()
      .exactOptional()
      .describe(
        "Holds with probability `confidence`. Omitted while a budget or attempts are blocking certified calls.",
      ),
    ofUnsafe: z.number().exactOptional(),
    /** The kind of guarantee for `ofUnsafe`, if it differs from `guarantee`. */
    ofUnsafeGuarantee: guarantee()
      .exactOptional()
      .describe("The kind of guarantee for `ofUnsafe`, if it differs from `guarantee`."),
    /** The limit on cost. It has its own `guarantee` if that differs from the bound's. */
    cost: object({ ...cost().shape, guarantee: guarantee().exactOptional() })
      .exactOptional()
      .describe("The limit on cost. It has its own `guarantee` if that differs from the bound's."),
    byAction: actionLimits().exactOptional(),
  });
export interface Bound extends Infer<typeof boundShape> {}
export const bound = named<Bound>("Bound", boundShape);
