import { type AnyGate, calibrate, decide, defineRuleGate, type RuleGate } from "margingate";
import { z } from "zod";

const actions = { refund: { args: z.object({ dollars: z.number(), customer: z.string() }) } };

export const ruled: RuleGate = defineRuleGate({
  actions,
  context: z.object({ rate: z.number() }),
  rules: [{ name: "place", verdict: "ASK", message: "", fires: (_, __, { cwd }) => !cwd?.startsWith("/srv") }],
  budgets: [
    {
      name: "a customer",
      limit: 500,
      windowMs: 1000,
      amount: ({ args }, { rate }) => args.dollars * rate,
      per: ({ args }) => args.customer,
    },
  ],
  attempts: 3,
});
export const served: AnyGate = ruled;
decide(ruled, { candidates: [{ name: "refund" }], metadata: { cwd: "/srv" } }, null, { assumeUnused: true });

// @ts-expect-error it has nothing to calibrate
calibrate(ruled, []);

// @ts-expect-error nor a risk
defineRuleGate({ risk: { alpha: 0.05 } });

// @ts-expect-error an argument that the action lacks
defineRuleGate({ actions, budgets: [{ name: "a day", limit: 1, windowMs: 1, amount: ({ args }) => args.dolars }] });

// @ts-expect-error the caller may have left it out
defineRuleGate({ rules: [{ name: "place", verdict: "ASK", message: "", fires: (_, __, { cwd }) => cwd.length > 0 }] });
