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
    /** The `key` of the caller's own decisions and approvals. */
    id: text(),
    scopes: z.array(z.enum(SCOPES)),
    /** The deployed gates that the key may use. */
    gates: z.array(text()),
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
    target: text().describe("A path, or the command where it has no path."),
    severity: text().describe("The name of the rule that it breaks; or unknown, undoable or none."),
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
    /** What the caller stated with the check, as the ledger keeps it. */
    metadata: z.record(text(), text()).exactOptional(),
    transcript: transcript().exactOptional(),
    openedAt: time(),
    decision: decision(),
    reasonCode: reasonCode(),
    action: action().nullable(),
    context: anything(),
    /** The context was too large to keep. */
    cut: z.boolean().describe("The context was too large to keep."),
    objections: z.array(objection()),
    /** Those that object, with the limits that held when it was opened. */
    budgets: z
      .array(spentBudget())
      .exactOptional()
      .describe("Those that object, with the limits that held when it was opened."),
    /** From a coding gate, while it waits: what the action would do. */
    effects: object({ gravest: z.array(shownEffect()), count: count() })
      .exactOptional()
      .describe("From a coding gate, while it waits: what the action would do."),
    decidedBy: text().exactOptional(),
    decidedAt: time().exactOptional(),
  });
/** What an approver sees. */
export interface Approval extends Infer<typeof approvalShape> {}
export const approval = named<Approval>("Approval", approvalShape);

const approvalPageShape = () => object({ approvals: z.array(approval()), next: cursor() });
export interface ApprovalPage extends Infer<typeof approvalPageShape> {}
export const approvalPage = named<ApprovalPage>("ApprovalList", approvalPageShape);
