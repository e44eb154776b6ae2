import { isRecord, toJson } from "../../core/json.ts";

/** Describes an invalid score in an episode or a check. Without this, the episode would fail with no explanation. */
export function scoreProblem(check: unknown): string | undefined {
  const candidates = isRecord(check) && Array.isArray(check.candidates) ? check.candidates : [];
  for (const [position, candidate] of candidates.entries()) {
    const score = isRecord(candidate) ? candidate.score : undefined;
    if (score === undefined || (typeof score === "number" && score >= 0 && score <= 1)) continue;
    return `candidates.${position}.score is ${toJson(score).slice(0, 80)}, not a number from 0 to 1`;
  }
  return undefined;
}
