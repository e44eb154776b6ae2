import type { MeasuredHarm } from "../api/replies.ts";

export interface HarmFinding {
  tone: "good" | "neutral" | "bad";
  text: string;
}

/** What the samples say of the promise; undefined if none of its limits is measured. */
export function harmFinding(harm: MeasuredHarm): HarmFinding | undefined {
  const { promised, newest, abovePromise } = harm;
  const limits = (
    [
      [promised.alpha, "risk"],
      [promised.ofCertified, "riskOfCertified"],
      [promised.ofUnsafe, "riskOfUnsafe"],
    ] as const
  ).flatMap(([limit = 1, key]) => (limit < 1 ? { limit, all: harm[key], latest: newest?.[key] } : []));
  if (limits.length === 0) return undefined;
  if (abovePromise) return { tone: "bad", text: "Above the promise" };
  if (limits.some(({ limit, all, latest }) => Math.max(all?.low ?? 0, latest?.low ?? 0) > limit))
    return { tone: "neutral", text: "High, but not conclusive: label another sample" };
  if (!limits.every(({ limit, all }) => all && all.high <= limit))
    return { tone: "neutral", text: "Too close to tell" };
  return { tone: "good", text: promised.cost || promised.byAction ? "Within α" : "Within the promise" };
}
