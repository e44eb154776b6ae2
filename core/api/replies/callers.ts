import { z } from "zod";
import { SCOPES } from "../../scopes.ts";
import { action, approvalStatusShape, decision, objection, reasonCode } from "./check.ts";
import { anything, count, cursor, type Infer, named, object, text, time, transcript } from "./components.ts";
import { budgetStatusShape } from "./controls.ts";
import { actorMove } from "./hazards.ts";

// Replies to agents, harnesses and reviewers.

const identityShape = () =>
  object({
    name: text(),
    kind: z.enum(["key", "person"]),
    /** The value of `key` in the caller's own decisions and approvals. */
    id: text().describe("The value of `key` in the caller's own decisions and approvals."),
    scopes: z.array(z.enum(SCOPES)),
    /** The deployed gates that the caller may use. */
    gates: z.array(text()).describe("The deployed gates that the caller may use."),
  });
export interface Identity extends Infer<typeof identityShape> {}
export const identity = named<Identity>("Identity", identityShape);

const sessionShape = () =>
  object({
    id: text(),
    actors: z.array(text()),
    state: anything(),
    refreshedAt: time(),
    stale: z.boolean(),
    inFlight: z.array(object({ ...actorMove().shape, since: time() })),
  });
export interface SessionReply extends Infer<typeof sessionShape> {}
export const session = named<SessionReply>("Session", sessionShape);

function shownToApprovers() {
  const { overrideToken, feedback, ...shown } = approvalStatusShape().shape;
  return shown;
}

const shownEffect = () =>
  object({
    kind: text().describe("Such as read, write or delete."),
    target: text().describe("The path affected, or the command if there is no path."),
    severity: text().describe("The name of the rule that the effect breaks, or else `unknown`, `undoable` or `none`."),
  });
export interface ShownEffect extends Infer<typeof shownEffect> {}

const spentBudget = () => budgetStatusShape().pick({ name: true, limit: true, unit: true, windowMs: true, per: true });

const approvalShape = () =>
  object({
    ...shownToApprovers(),
    gate: text(),
    key: text(),
    doer: text(),
    session: text().exactOptional(),
    actor: text().exactOptional(),
    callId: text().exactOptional(),
    /** The check's metadata, as the ledger stores it. */
    metadata: z.record(text(), text()).exactOptional().describe("The check's metadata, as the ledger stores it."),
    transcript: transcript().exactOptional(),
    openedAt: time(),
    decision: decision(),
    reasonCode: reasonCode(),
    action: action().nullable(),
    context: anything(),
    /** True if the context was too large to store. */
    cut: z.boolean().describe("True if the context was too large to store."),
    objections: z.array(objection()),
    /** The exhausted budgets, with their limits at the time when the approval was opened. */
    budgets: z
      .array(spentBudget())
      .exactOptional()
      .describe("The exhausted budgets, with their limits at the time when the approval was opened."),
    /** What the action would do. Set only by a coding gate, while the approval is pending. */
    effects: object({ gravest: z.array(shownEffect()), count: count() })
      .exactOptional()
      .describe("What the action would do. Set only by a coding gate, while the approval is pending."),
    decidedBy: text().exactOptional(),
    decidedAt: time().exactOptional(),
  });
/** What an approver sees. */
export interface Approval extends Infer<typeof approvalShape> {}
export const approval = named<Approval>("Approval", approvalShape);

const approvalPageShape = () => object({ approvals: z.array(approval()), next: cursor() });
export interface ApprovalPage extends Infer<typeof approvalPageShape> {}
export const approvalPage = named<ApprovalPage>("ApprovalList", approvalPageShape);
