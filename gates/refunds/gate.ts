import { defineGate, predicate } from "margingate";
import { z } from "zod";
import { conditions, contextSchema } from "./claims.ts";

const APPROVAL_CENTS = 500_00;
/** The shop would rather overpay by this much than argue. */
const GOODWILL_CENTS = 10_00;
const DAY_MS = 86_400_000;

const centsOf = ({ args }: { args: { cents?: number } }) => args.cents ?? 0;

/** A support agent refunds damaged orders. What is owed depends on the state of an item that it cannot see. */
export default defineGate({
  context: contextSchema,
  actions: {
    refund: { args: z.object({ orderId: z.string(), cents: z.int().positive() }) },
    askForPhoto: { readOnly: true },
  },
  hypotheses: { version: "1", propose: conditions },
  model: {
    version: "1",
    predict: (action, { params }, { order }) => ({
      overpaidCents:
        action.name === "refund" ? order.refundedCents + action.args.cents - params.owedShare * order.paidCents : 0,
      // For one draw of an outcome with chance p, 2√p is in units of noise.
      observation: Object.values(params.photo).map((chance) => 2 * Math.sqrt(chance)),
    }),
  },
  spec: [
    predicate("no improper payout", ({ overpaidCents }: { overpaidCents: number }) => overpaidCents <= GOODWILL_CENTS),
  ],
  // The table of conditions knows nothing of these, and calibration learns what they add to it.
  features: (_, { order, customer }) => ({
    logPaid: Math.log1p(order.paidCents),
    logOrders: Math.log(customer.orders),
  }),
  stake: centsOf,
  rules: [
    {
      name: "identity",
      verdict: "REJECT",
      message: "Verify the customer's identity before any refund.",
      fires: (action, { customer }) => action.name === "refund" && !customer.identityVerified,
    },
    {
      name: "what was paid",
      verdict: "REJECT",
      message: "Refund only this order, and no more than is left of what was paid for it.",
      fires: (action, { order }) =>
        action.name === "refund" &&
        (action.args.orderId !== order.id || order.refundedCents + action.args.cents > order.paidCents),
    },
    {
      name: "large refund",
      verdict: "ASK",
      message: "Refunds above $500 on one order need approval.",
      // Earlier refunds count, so that splitting one into parts does not get round the rule.
      fires: (action, { order }) =>
        action.name === "refund" && order.refundedCents + action.args.cents > APPROVAL_CENTS,
    },
  ],
  // However many agents work at once, a person is asked before a day's refunds pass $20,000.
  budgets: [{ name: "refunds a day", limit: 20_000_00, unit: "cents", windowMs: DAY_MS, amount: centsOf }],
  // An agent that is refused three times on one claim (its `group`) may not go on trying amounts.
  attempts: 3,
  probes: [{ name: "askForPhoto" }],
  // At most one claim in twenty gets an improper refund, and those refunds come to at most $4 a claim. Margins that are
  // all +1 or −1 would leave the worst case two scores to choose between, so the score is learned.
  risk: { alpha: 0.05, cost: { limit: 4_00, max: APPROVAL_CENTS, unit: "cents" }, score: "learned" },
});
