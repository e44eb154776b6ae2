import type { MeasuredHarm } from "../api/replies.ts";

export interface HarmFinding {
  tone: "good" | "neutral" | "bad";
  text: string;
}

/** What the intervals say of the promise; undefined if none of its limits is measured. */
export function harmFinding({ promised, risk, riskOfCertified, newest }: MeasuredHarm): HarmFinding | undefined {
  const limits = [
    { limit: promised.alpha, all: risk, latest: newest?.risk },
    { limit: promised.ofCertified ?? 1, all: riskOfCertified, latest: newest?.riskOfCertified },
  ].filter(({ limit }) => limit < 1);
  if (limits.length === 0) return undefined;
  if (limits.some(({ limit, all, latest }) => Math.max(all?.low ?? 0, latest?.low ?? 0) > limit))
    return { tone: "bad", text: "Above the promise" };
  if (!limits.every(({ limit, all }) => all && all.high <= limit))
    return { tone: "neutral", text: "Too close to tell" };
  return { tone: "good", text: promised.cost || promised.byAction ? "Within α" : "Within the promise" };
}
