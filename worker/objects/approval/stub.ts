import type { Env } from "../../env.ts";
import { CALL_TIMEOUT_MS, idempotent, inHomeRegion, type Remote, reach } from "../../storage/reach.ts";
import type { Approvals } from "./object.ts";

const RETRIES = idempotent<Approvals>(
  ...(["read", "page", "waiting", "sums", "decisionsAsked", "answers", "marksOfDenial", "readBudgets"] as const),
  ...(["open", "spend", "beginTry", "awaitTry", "endTry", "history", "approvedStage"] as const),
);

/** `waitMs` is added to the usual time limit. */
export function approvalObject(env: Env, gate: string, waitMs = 0): Remote<Approvals> {
  return reach("the approval queue", inHomeRegion(env, "APPROVALS", gate), RETRIES, waitMs + CALL_TIMEOUT_MS);
}
