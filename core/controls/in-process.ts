import type { Findings } from "../decide/evaluate.ts";
import { unavailable } from "../decide/respond.ts";
import type { CheckResponse } from "../decide/types.ts";
import { toUnits } from "./amounts.ts";
import { UNUSED } from "./claim.ts";
import { claimOf } from "./claim-of.ts";
import { underUsage } from "./withhold.ts";

const REMEDY = "send the check to the worker, or pass {assumeUnused: true} to decide as if nothing had been used";

/** With no storage, what has been used is unknown, and nothing passes that depends on it. */
export function withoutStorage(findings: Findings, answer: CheckResponse, assumeUnused: boolean): CheckResponse {
  const claim = claimOf(findings, answer, { key: "" });
  if (!claim) return answer;
  const { passes, debits, attempts } = claim;
  if (assumeUnused) {
    const exhausted = debits.filter(({ amount, limit }) => toUnits(amount) > toUnits(limit));
    return underUsage(findings, answer, claim, { ...UNUSED, exhausted: exhausted.map(({ budget }) => budget) });
  }
  const counted = debits[0] ? `the budget "${debits[0].budget}"` : attempts?.account && "attempts";
  return passes && counted ? unavailable(answer, `decide() has no storage to count ${counted} in: ${REMEDY}`) : answer;
}
