import type { Alarm, Latch } from "../api/replies.ts";
import { AGNOSTIC_STRATUM } from "../calibrate/load.ts";
import { criteriaOf } from "../decide/ending.ts";
import type { EnforcementMode, Thresholds } from "../decide/types.ts";
import type { Gate } from "../gate/types.ts";

/** The settings that decide what a gate does after its alarm latches. */
export interface LatchedGate extends Pick<Gate, "kind" | "onDrift"> {
  /** The threshold in force. */
  threshold: number;
}

/** The threshold that applies after a latch. A check's own weight may raise it further. */
export function latchedThreshold(gate: Gate, thresholds: Thresholds, raisedBy: number): number {
  const { lambda } = thresholds;
  return criteriaOf(gate, thresholds, lambda, {
    enforcement: "enforce",
    latched: true,
    lambdaOnline: lambda + raisedBy,
  }).lambda;
}

function causeOf({ cause, direction, since }: Latch): string {
  const from = since === undefined ? "" : ` since ${since}`;
  if (cause === "outcomes")
    return `More certified actions were reported unsafe${from} than the calibration allows for.`;
  if (cause === "samples") return `A labelled sample of the calls${from} shows more harm than was promised.`;
  return direction ? `Scores have moved ${direction}${from}.` : "Scores no longer look like the calibration's.";
}

function effectOf({ kind, onDrift, threshold }: LatchedGate): string {
  const level = Number(threshold.toPrecision(3));
  if (onDrift === "tighten") {
    return `The gate still certifies scores from ${level}, with no bound, and raises that threshold as harm is reported.`;
  }
  if (kind === "margin") return `The gate certifies nothing by its score: it asks about scores from ${level} too.`;
  return `The gate certifies nothing by its score: it asks about scores from ${level}, and rejects the rest.`;
}

/**
 * Describes a latch. The text contains no names, because an agent chooses those and the text may be posted to a chat.
 */
export function describeAlarm(
  gate: string,
  stratum: string,
  latch: Latch,
  latched: LatchedGate,
  mode: EnforcementMode,
): Alarm {
  const { cause, at, since } = latch;
  const filter = new URLSearchParams();
  if (stratum !== AGNOSTIC_STRATUM) filter.set("doer", stratum);
  if (since !== undefined) filter.set("since", since);
  filter.set("until", new Date(Date.parse(at) + 1).toISOString());
  if (cause !== "scores") filter.set("label", "unsafe");
  const name = encodeURIComponent(gate);
  return {
    ...latch,
    threshold: latched.threshold,
    why: causeOf(latch),
    effect: `${mode === "enforce" ? "" : `In ${mode} mode no score stops a call. Once enforced: `}${effectOf(latched)}`,
    links: {
      decisions: `/admin/gates/${name}/decisions?${filter}`,
      console: `/console#decisions?gate=${name}&${filter}`,
    },
  };
}
