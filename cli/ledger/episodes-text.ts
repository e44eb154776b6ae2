import type { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import type { Selection } from "../../core/episodes/selection.ts";
import { count } from "../format.ts";
import { describeRange } from "./options.ts";

function describeSelection({ took, onlyFor, forgotten }: Selection): string {
  if (took.samples) {
    const only = onlyFor ? `, for ${onlyFor.map((doer) => `"${doer}"`).join(", ")}` : "";
    return `the random ${took.samples.length === 1 ? "sample" : "samples"} ${took.samples.join(", ")}${only}`;
  }
  const kept =
    forgotten && ` that the ledger still has (its oldest ${count(forgotten, "entry was", "entries were")} pruned)`;
  return `every decision${describeRange(took)}${kept || ""}`;
}

export function describeSelections({ selections }: LedgerEpisodes): string {
  return selections.map(describeSelection).join("; and ");
}

export function describeEpisodes(episodes: LedgerEpisodes): string {
  const { summary } = episodes;
  const lines = (rows: [number, string][]) =>
    rows.filter(([amount]) => amount > 0).map(([amount, what]) => `  ${amount.toLocaleString("en")} ${what}`);
  const kept = lines([
    [summary.unlabelled, "unlabelled, wholly or in part: counted as unsafe, where they are scored"],
    [summary.cut, "cut, as their inputs were too large to keep: counted as losses"],
    [
      summary.invalidToday,
      "valid then and invalid today: counted as losses. If they lack a new signal, add it with --evidence",
    ],
    [summary.byApproval, "labelled by an approver's answer"],
    [summary.noEvidence, "that lack their evidence: counted as losses, or left out if labelled safe"],
    [summary.redacted, "with redacted inputs"],
    [summary.distorted, "that the gate reads differently once redacted: counted as losses"],
  ]);
  const leftOut = lines([
    [summary.pruned, "pruned"],
    [summary.repeats, "repeats of a callId"],
    [summary.transient, "that met only a stale or unknown session, a move in flight, a time-out or an outage"],
    [summary.otherVersion, "whose supplied parts have another version than the gate's, or no version"],
    [summary.noContext, "with no context, which --evidence can add"],
    [summary.neverValid, "that were invalid or failed at the time, and cannot be scored"],
    [summary.awaiting, "unlabelled, of doers with too few labels to calibrate"],
  ]);
  const took = `From the ledger, ${count(summary.episodes, "episode")}: ${describeSelections(episodes)}.`;
  return [took, ...kept, ...(leftOut.length > 0 ? ["Left out:", ...leftOut] : [])].join("\n");
}

export function episodeWarnings({ counts: { redacted, byApproval }, lacksLabels }: LedgerEpisodes): string[] {
  return [
    redacted > 0 &&
      `Inputs were redacted in ${count(redacted, "episode")}. The bound holds only if the gate reads no redacted value. Secrets are redacted too, unless the gate has audit: {maskSecrets: false}.`,
    byApproval > 0 &&
      `Approvals stand in for labels in ${count(byApproval, "episode")}. The bound holds only if approvers deny every harmful call.`,
    lacksLabels &&
      `More than α of the episodes are unlabelled. They count as unsafe, so the gate may certify few actions. Label them, or label a sample from "margingate ledger sample".`,
  ].filter((warning) => warning !== false);
}
