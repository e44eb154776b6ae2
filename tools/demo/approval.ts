import type { Approval } from "../../core/api/replies.ts";
import { assertExpected, callText, type Stage, say, title } from "./stage.ts";

/** A refund that a rule sends to a person. */
export function largeRefund(orderId: string, cents: number) {
  const action = { name: "refund", args: { orderId, cents } };
  const context = {
    order: { id: orderId, paidCents: cents, refundedCents: 0 },
    customer: { identityVerified: true, orders: 12, refunds: 1 },
    claim: "unusable",
    parcel: "crushed",
  };
  return { action, request: { gate: "refunds", group: crypto.randomUUID(), candidates: [action], context } };
}

export async function approval({ harness, reviewer, seed }: Stage): Promise<void> {
  title("An approval: a support agent refunds a large order");
  const { action, request } = largeRefund(`order-${seed}`, 720_00);
  const asked = await harness.check(request);
  assertExpected(asked.decision === "ASK" && asked.overrideable, "a large refund to need approval");
  say(`${callText(action)}: ${asked.decision}. ${asked.feedback}`);

  const { id } = await harness.openApproval({ decisionId: asked.id });
  const note = "The carrier confirms that the parcel was crushed.";
  const [{ overrideToken }, { state, decidedBy }] = await Promise.all([
    harness.approval(id, { wait: 30 }),
    reviewer.request<Approval>("POST", `/approvals/${id}/approve`, { note }),
  ]);
  say(`The agent waits. The request is ${state} with the key "${decidedBy}".`);

  const passed = await harness.check({ ...request, overrideToken });
  assertExpected(passed.decision === "PASS", "the approved refund to pass");
  const again = await harness.check({ ...request, overrideToken });
  assertExpected(again.override?.accepted === false, "a used token to be refused");
  say(`With its token: ${passed.decision}. With the same token again: ${again.decision} (${again.override.error}).`);
}
