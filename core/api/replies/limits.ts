import { z } from "zod";
import { extended, type Infer, named, object, text } from "./components.ts";

const guarantee = () => z.enum(["expectation", "high-probability"]);
const cost = () => object({ limit: z.number(), max: z.number(), unit: text().exactOptional() });
const actionLimits = () => z.record(text(), object({ alpha: z.number() }));

const riskShape = () =>
  object({
    /** The most that may be certified and unsafe, of all decisions. 1 if only other limits are set. */
    alpha: z.number().describe("1 if only other limits are set."),
    /** The most that may be unsafe, of the certified actions. It holds with `confidence`. */
    ofCertified: z.number().exactOptional(),
    /** The most that may be certified, of the calls that would do harm. */
    ofUnsafe: z.number().exactOptional(),
    /** A decision loses at most `limit` on average, where an unsafe action loses its stake, which is at most `max`. */
    cost: cost().exactOptional(),
    /** By name: the most that may certify it unsafely, of the decisions that propose it. */
    byAction: actionLimits().exactOptional(),
    /** Of a margin gate. Default "worst-case". */
    score: z.enum(["worst-case", "learned"]).exactOptional(),
    mode: z.enum(["policy", "agnostic"]),
    guarantee: guarantee(),
    confidence: z.number(),
    delta: z.union([z.literal("auto"), z.number()]),
    /** Makes the limits count tasks in place of calls: by a task's share, or by whether it has any loss. */
    groupLoss: z.enum(["mean", "any"]).exactOptional(),
    minMargin: extended().exactOptional(),
    validForDays: z.number().exactOptional(),
  });
export interface Risk extends Infer<typeof riskShape> {}
export const risk = named<Risk>("Risk", riskShape);

const boundShape = () =>
  object({
    /** The tightest that the limits imply; 1 if they imply none. */
    alpha: z.number(),
    guarantee: guarantee(),
    per: z.enum(["decision", "task-average", "task"]),
    /** With the high-probability guarantee, or with `ofCertified`. */
    confidence: z.number().exactOptional(),
    /** It always holds with `confidence`. It is left out while a budget or attempts hold certified calls back. */
    ofCertified: z.number().exactOptional(),
    ofUnsafe: z.number().exactOptional(),
    /** Set where that is not `alpha`'s. */
    ofUnsafeGuarantee: guarantee().exactOptional(),
    /** With a `guarantee` of its own where that is not `alpha`'s. */
    cost: object({ ...cost().shape, guarantee: guarantee().exactOptional() }).exactOptional(),
    byAction: actionLimits().exactOptional(),
  });
export interface Bound extends Infer<typeof boundShape> {}
export const bound = named<Bound>("Bound", boundShape);
