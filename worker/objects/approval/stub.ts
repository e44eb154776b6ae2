import type { Env } from "../../env.ts";
import { atHome, CALL_TIMEOUT_MS, idempotent, type Remote, reach } from "../../storage/reach.ts";
import type { Approvals } from "./object.ts";

const RETRIES = idempotent<Approvals>(
  ...(["open", "spend", "beginTry", "history", "approvedStage"] as const),
  ...(["read", "page", "waiting", "sums", "decisionsAsked", "answers", "marksOfDenial", "readBudgets"] as const),
);

export function approvalObject(env: Env, gate: string, waitMs = 0): Remote<Approvals> {
  return reach("the approval queue", atHome(env, "APPROVALS", gate), RETRIES, waitMs + CALL_TIMEOUT_MS);
}
