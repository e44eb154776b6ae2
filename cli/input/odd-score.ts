import { isRecord, toJson } from "../../core/json.ts";

/** What is wrong with a score in an episode or a check, if anything. It fails as a live check would, with no word of why. */
export function oddScore(check: unknown): string | undefined {
  const candidates = isRecord(check) && Array.isArray(check.candidates) ? check.candidates : [];
  for (const [position, candidate] of candidates.entries()) {
    const score = isRecord(candidate) ? candidate.score : undefined;
    if (score === undefined || (typeof score === "number" && score >= 0 && score <= 1)) continue;
    return `candidates.${position}.score is ${toJson(score).slice(0, 80)}, not a number from 0 to 1`;
  }
  return undefined;
}
