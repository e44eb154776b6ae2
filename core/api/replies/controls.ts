import { z } from "zod";
import { type Infer, named, object, text, time } from "./components.ts";

const haltShape = () =>
  object({
    gate: text().exactOptional().describe("Absent if the halt covers every gate."),
    doer: text().exactOptional().describe("Absent if the halt covers every doer."),
    reason: text(),
    /** The name of the key or person that ordered the halt. */
    by: text().describe("The name of the key or person that ordered the halt."),
    at: time(),
  });
export interface Halt extends Infer<typeof haltShape> {}
export const halt = named<Halt>("Halt", haltShape);

const haltReplyShape = () =>
  object({
    /** All halts now in force, oldest first. */
    halts: z.array(halt()).describe("All halts now in force, oldest first."),
    /** The halts that this request lifted. */
    lifted: z.array(halt()).describe("The halts that this request lifted."),
  });
export interface HaltReply extends Infer<typeof haltReplyShape> {}
export const haltReply = named<HaltReply>("HaltReply", haltReplyShape);

const limitChange = () => object({ limit: z.number(), reason: text(), by: text(), at: time() });
/** A limit that an admin set in place of the one in the gate's code. */
export interface LimitChange extends Infer<typeof limitChange> {}

const budgetUse = () =>
  object({
    /** The key, doer, group or custom value. Null for checks with no group, and for a value that may be redacted. */
    per: text()
      .nullable()
      .describe(
        "The key, doer, group or custom value. Null for checks with no group, and for a value that may be redacted.",
      ),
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
    /** The limit in force. */
    limit: z.number().describe("The limit in force."),
    /** The limit in the gate's code. */
    gateLimit: z.number().describe("The limit in the gate's code."),
    changed: limitChange().nullable(),
    /** The amount used in the window, by the fullest account. Approvals and `observe` mode can take it past `limit`. */
    used: z
      .number()
      .describe(
        "The amount used in the window, by the fullest account. Approvals and `observe` mode can take it past `limit`.",
      ),
    left: z.number(),
    /** The ten fullest accounts, one for each `per` value. Empty if the budget is per gate. */
    accounts: z
      .array(budgetUse())
      .describe("The ten fullest accounts, one for each `per` value. Empty if the budget is per gate."),
    /** True if there are over 200 accounts. The figures then cover only the most recently used. */
    partial: z
      .boolean()
      .describe("True if there are over 200 accounts. The figures then cover only the most recently used."),
  });
export interface BudgetStatus extends Infer<typeof budgetStatusShape> {}
export const budgetStatus = named<BudgetStatus>("BudgetStatus", budgetStatusShape);
