import { z } from "zod";
import type * as replies from "../../core/api/replies.ts";
import { halt } from "./check-schemas.ts";
import { describing, text, time } from "./components.ts";

export const haltReply = describing<replies.HaltReply>()("HaltReply", () =>
  z.object({
    halts: z.array(halt()).describe("All that are now in force, oldest first."),
    lifted: z.array(halt()).describe("Those that a resume ended."),
  }),
);

export const budgetStatus = describing<replies.BudgetStatus>()("BudgetStatus", () =>
  z.object({
    name: text(),
    per: z.enum(["gate", "key", "doer", "group", "custom"]),
    windowMs: z.number(),
    verdict: z.enum(["ASK", "REJECT"]),
    limit: z.number().describe("The one in force."),
    gateLimit: z.number().describe("The one in the gate's code."),
    changed: z.object({ limit: z.number(), reason: text(), by: text(), at: time() }).nullable(),
    used: z.number().describe("In the window; of the fullest account, if there are several."),
    left: z.number(),
    accounts: z
      .array(z.object({ per: text().nullable(), used: z.number(), left: z.number() }))
      .describe("The ten fullest; empty if the budget is per gate."),
    partial: z.boolean().describe("There are over 200 accounts, and these figures are of those that were used last."),
  }),
);
