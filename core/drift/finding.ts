import type { MeasuredHarm } from "../api/replies.ts";

export interface HarmFinding {
  tone: "good" | "neutral" | "bad";
  text: string;
}

/** What the samples say of the promise; undefined if none of its limits is measured. */
export function harmFinding(harm: MeasuredHarm, resetAt: string | null | undefined): HarmFinding | undefined {
  const { promised, newest, abovePromise } = harm;
  const limits = (
    [
      [promised.alpha, "risk"],
      [promised.ofCertified, "riskOfCertified"],
      [promised.ofUnsafe, "riskOfUnsafe"],
    ] as const
  ).flatMap(([limit = 1, key]) => (limit < 1 ? { limit, all: harm[key], latest: newest?.[key] } : []));
  if (limits.length === 0) return undefined;
  // In agnostic mode the promise is about all doers together, and need not have been broken by this one.
  if (abovePromise && limits.some(({ limit, all, latest }) => Math.max(all?.value ?? 0, latest?.value ?? 0) > limit))
    return { tone: "bad", text: "Above the promise" };
  if (limits.some(({ limit, all, latest }) => Math.max(all?.low ?? 0, latest?.low ?? 0) > limit))
    return {
      tone: "neutral",
      text: `High, but ${resetAt && harm.from < resetAt ? "it counts calls from before the reset" : "not conclusive"}: label another sample`,
    };
  if (!limits.every(({ limit, all }) => all && all.high <= limit))
    return { tone: "neutral", text: "Too close to tell" };
  return { tone: "good", text: promised.cost || promised.byAction ? "Within α" : "Within the promise" };
}

const DAY_MS = 86_400_000;

/** Says when a doer's harm was last measured. The text continues a sentence that starts with "Harm". */
export function harmAge(harm: MeasuredHarm | null, now: number): string {
  if (!harm?.measuredAt) return "has not been measured under this calibration";
  const days = Math.floor((now - Date.parse(harm.measuredAt)) / DAY_MS);
  return `was last measured on calls of ${days < 1 ? "the last 24 hours" : days === 1 ? "1 day ago" : `${days} days ago`}`;
}
