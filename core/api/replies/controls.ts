import { z } from "zod";
import { type Infer, named, object, text, time } from "./components.ts";

const haltShape = () =>
  object({
    gate: text().exactOptional().describe("Absent for every gate."),
    doer: text().exactOptional().describe("Absent for every doer."),
    reason: text(),
    /** The key's name. */
    by: text(),
    at: time(),
  });
export interface Halt extends Infer<typeof haltShape> {}
export const halt = named<Halt>("Halt", haltShape);

const haltReplyShape = () =>
  object({
    /** All that are now in force, oldest first. */
    halts: z.array(halt()).describe("All that are now in force, oldest first."),
    /** Those that a resume ended. */
    lifted: z.array(halt()).describe("Those that a resume ended."),
  });
export interface HaltReply extends Infer<typeof haltReplyShape> {}
export const haltReply = named<HaltReply>("HaltReply", haltReplyShape);

const limitChange = () => object({ limit: z.number(), reason: text(), by: text(), at: time() });
/** A limit that an admin put in place of the gate's. */
export interface LimitChange extends Infer<typeof limitChange> {}

const budgetUse = () =>
  object({
    /** The key, doer, group or custom value; null for checks with no group, and for a value that may be redacted. */
    per: text().nullable(),
    used: z.number(),
    left: z.number(),
  });
export interface BudgetUse extends Infer<typeof budgetUse> {}

export const budgetStatusShape = () =>
  object({
    name: text(),
    unit: text().exactOptional(),
    per: z.enum(["gate", "key", "doer", "group", "custom"]),
    windowMs: z.number(),
    verdict: z.enum(["ASK", "REJECT"]),
    /** The one in force. */
    limit: z.number().describe("The one in force."),
    /** The one in the gate's code. */
    gateLimit: z.number().describe("The one in the gate's code."),
    changed: limitChange().nullable(),
    /** In the window; of the fullest account if there are several. A token or `observe` can take it past `limit`. */
    used: z.number().describe("In the window; of the fullest account, if there are several."),
    left: z.number(),
    /** The ten fullest; empty if `per` is "gate". */
    accounts: z.array(budgetUse()).describe("The ten fullest; empty if the budget is per gate."),
    /** There are over 200 accounts, and these figures are of those that were used last. */
    partial: z.boolean().describe("There are over 200 accounts, and these figures are of those that were used last."),
  });
export interface BudgetStatus extends Infer<typeof budgetStatusShape> {}
export const budgetStatus = named<BudgetStatus>("BudgetStatus", budgetStatusShape);
