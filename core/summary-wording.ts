import type { DoerStatus, Summary, Waits } from "./api/replies.ts";

// Text that the command line and the console share.

const SPANS = [
  ["days", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
] as const;

/** Counts of verdicts. Refusals of calls that ran anyway are counted separately. */
export function answersIn({ verdicts, ranAnyway }: Pick<DoerStatus, "verdicts" | "ranAnyway">) {
  return {
    certify: verdicts.CERTIFY,
    reject: verdicts.REJECT - ranAnyway.REJECT,
    probe: verdicts.PROBE - ranAnyway.PROBE,
    ask: verdicts.ASK - ranAnyway.ASK,
    "ran anyway": ranAnyway.REJECT + ranAnyway.PROBE + ranAnyway.ASK,
  };
}

function durationText(ms: number): string {
  const [unit, size] = SPANS.find(([, each]) => ms >= 2 * each) ?? ["s", 1000];
  return `${Math.max(1, Math.round(ms / size))} ${unit}`;
}

export function waitsText({ medianMs, p90Ms }: Waits): string {
  return `Half of the answers came within about ${durationText(medianMs)}, and nine in ten within ${durationText(p90Ms)}.`;
}

export function nearlyAlwaysText({ gate, rule, approved, denied }: Summary["nearlyAlwaysApproved"][number]): string {
  const [yes, all] = [approved, approved + denied].map((count) => count.toLocaleString("en"));
  return `People approved ${yes} of ${all} requests from "${rule}" at ${gate}. The gate may be asking too often, or approvers may have stopped reading.`;
}
