import type { Verdict } from "../../../core/decide/steps.ts";

type Tone = "good" | "bad" | "warn" | "probe";

const VERDICT_TONES = { CERTIFY: "good", PROBE: "probe", ASK: "warn", REJECT: "bad" } satisfies Record<Verdict, Tone>;
export const VERDICTS = Object.keys(VERDICT_TONES) as Verdict[];

export const ANSWER_TONES = {
  certify: "good",
  probe: "probe",
  ask: "warn",
  reject: "bad",
  "ran anyway": "neutral",
} as const;
export const ANSWERS = Object.keys(ANSWER_TONES) as (keyof typeof ANSWER_TONES)[];

const TONES = new Map<string, Tone>([
  ...Object.entries(VERDICT_TONES),
  ...["PASS", "VALID", "approved", "safe"].map((word): [string, Tone] => [word, "good"]),
  ...["DEGRADED", "pending", "not saved", "rules", "observe"].map((word): [string, Tone] => [word, "warn"]),
  ...["VOID", "LATCHED", "HALTED", "denied", "unsafe"].map((word): [string, Tone] => [word, "bad"]),
]);

/** A verdict, status or other API value, in its colour. */
export function Badge({ word }: { word: string }) {
  return <span class={`badge ${TONES.get(word.replace(/^REJECT_.*/, "REJECT")) ?? "neutral"}`}>{word}</span>;
}
