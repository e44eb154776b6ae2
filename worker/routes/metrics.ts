import type { MeasuredHarm } from "../../core/api/replies.ts";
import { messageOf } from "../../core/errors.ts";
import type { Env } from "../env.ts";
import { invocationOf } from "../http/context.ts";
import type { Principal } from "../http/principal.ts";
import { route } from "../http/route.ts";
import { log } from "../log.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { ServedGate } from "../served-gate.ts";
import { gateStatus } from "../status/gate.ts";

// No metrics library is used: the counts are stored in the gate objects, so its in-memory registry would be empty.

const FAMILIES = {
  gate_up: ["gauge", "1 if the gate object answered this scrape."],
  checks_total: ["counter", "Recorded checks."],
  doer_checks_total: ["counter", "Recorded checks by doer."],
  status: ["gauge", "1 for the doer's status."],
  enforcement: ["gauge", "1 for the doer's enforcement mode."],
  halted: ["gauge", "1 while the whole gate is halted."],
  doer_halted: ["gauge", "1 while a halt stops the doer."],
  budget_limit: ["gauge", "The budget's limit in force."],
  budget_used: ["gauge", "The amount used in the window, by the budget's fullest account."],
  budget_left: ["gauge", "The amount left in the budget's fullest account."],
  approvals_pending: ["gauge", "Approvals that wait for a person."],
  approvals_oldest_age_seconds: ["gauge", "How long the oldest pending approval has waited, or 0 if there is none."],
  labels: ["gauge", "Labelled tasks that count towards calibration."],
  drift_evidence: ["gauge", "The alarm latches when this reaches 200."],
  threshold_raised_by: ["gauge", "How far the threshold in force is above the calibrated one."],
  threshold: ["gauge", "The threshold in force."],
  harm_promised_ratio: ["gauge", "The most harm that the calibration allows: its alpha."],
  harm_promised_certified_ratio: ["gauge", "The limit on the unsafe share of certified calls: ofCertified."],
  harm_promised_unsafe_ratio: ["gauge", "The limit on the certified share of harmful calls: ofUnsafe."],
  harm_ratio: ["gauge", "The unsafe share in labelled random samples, with the ends of its 95% interval."],
  harm_sampled_decisions: ["gauge", "The number of sampled decisions that harm is measured on."],
  harm_unlabelled_decisions: ["gauge", "Sampled decisions with no label, which the high estimate counts as unsafe."],
  harm_measure_age_seconds: ["gauge", "The age of the newest reviewed sample, or of the artefact if there is none."],
  artefact_expiry_timestamp_seconds: ["gauge", "When the artefact expires."],
  ledger_bytes: ["gauge", "The size of a ledger shard."],
  ledger_synced_timestamp_seconds: ["gauge", "When the gate object last took entries from a shard."],
  ledger_breaks: ["gauge", "How often a shard lost or changed entries that it had reported."],
  ledger_pruned_by_size_timestamp_seconds: ["gauge", "When the size limit last pruned entries within retention."],
} as const;

type Series = [family: keyof typeof FAMILIES, labels: Record<string, string | undefined>, value: number];

function* harmSeries(doer: string, harm: MeasuredHarm): Generator<Series> {
  yield ["harm_promised_ratio", { doer }, harm.promised.alpha];
  const { ofCertified: limit, ofUnsafe } = harm.promised;
  if (limit !== undefined) yield ["harm_promised_certified_ratio", { doer }, limit];
  if (ofUnsafe !== undefined) yield ["harm_promised_unsafe_ratio", { doer }, ofUnsafe];
  yield ["harm_sampled_decisions", { doer }, harm.decisions];
  yield ["harm_unlabelled_decisions", { doer }, harm.unlabelled];
  for (const [samples, period] of Object.entries({ all: harm, newest: harm.newest ?? harm })) {
    const { ofAll: all, ofCertified: certified, risk: promised, riskOfCertified } = period;
    const rates = {
      all,
      certified,
      promised,
      promised_certified: limit === undefined ? null : riskOfCertified,
      promised_unsafe: ofUnsafe === undefined ? null : period.riskOfUnsafe,
    };
    for (const [of, rate] of Object.entries(rates)) {
      for (const [estimate, value] of Object.entries(rate ?? {}))
        yield ["harm_ratio", { doer, samples, of, estimate }, value];
    }
  }
}

function* samplesOf({ summary, report }: Awaited<ReturnType<typeof gateStatus>>): Generator<Series> {
  const seconds = (time: string) => Date.parse(time) / 1000;
  for (const [kind, count] of report.totals) {
    const [decision, verdict, status, reason] = kind.split(" ");
    yield ["checks_total", { decision, verdict, status, reason }, count];
  }
  yield ["halted", {}, Number(summary.halts.some(({ doer }) => doer === undefined))];
  for (const { name: budget, limit, used, left } of summary.budgets) {
    yield ["budget_limit", { budget }, limit];
    yield ["budget_used", { budget }, used];
    yield ["budget_left", { budget }, left];
  }
  for (const { doer, status, enforcement, halted, labels, verdicts, threshold, harm } of summary.doers) {
    yield ["doer_halted", { doer }, Number(halted)];
    for (const [verdict, count] of Object.entries(verdicts)) yield ["doer_checks_total", { doer, verdict }, count];
    for (const each of ["VALID", "DEGRADED", "VOID"]) yield ["status", { doer, status: each }, Number(each === status)];
    for (const mode of ["enforce", "rules", "observe"])
      yield ["enforcement", { doer, mode }, Number(mode === enforcement)];
    yield ["labels", { doer }, labels.have];
    if (threshold !== null) yield ["threshold", { doer }, threshold];
    if (harm) yield* harmSeries(doer, harm);
    const measuredAt = threshold === null ? undefined : (harm?.measuredAt ?? summary.artefact?.createdAt);
    if (measuredAt) yield ["harm_measure_age_seconds", { doer }, Math.max(0, Date.now() / 1000 - seconds(measuredAt))];
  }
  for (const { stratum, scores, outcomes, raisedBy } of new Set(summary.doers.flatMap(({ drift }) => drift ?? []))) {
    yield ["drift_evidence", { stratum, test: "scores" }, scores.evidence];
    yield ["drift_evidence", { stratum, test: "outcomes" }, outcomes.evidence];
    yield ["threshold_raised_by", { stratum }, raisedBy];
  }
  if (summary.artefact?.expiresAt) yield ["artefact_expiry_timestamp_seconds", {}, seconds(summary.artefact.expiresAt)];
  for (const { shard, bytes, breaks, prunedBySizeAt, syncedAt } of report.shards) {
    yield ["ledger_bytes", { shard }, bytes];
    yield ["ledger_synced_timestamp_seconds", { shard }, seconds(syncedAt)];
    yield ["ledger_breaks", { shard }, breaks.length];
    if (prunedBySizeAt) yield ["ledger_pruned_by_size_timestamp_seconds", { shard }, seconds(prunedBySizeAt)];
  }
}

async function approvalSeries(env: Env, { name }: ServedGate, reader: Principal): Promise<Series[]> {
  const { count, oldestMs } = await approvalObject(env, name).waiting(reader);
  return [
    ["approvals_pending", {}, count],
    ["approvals_oldest_age_seconds", {}, oldestMs / 1000],
  ];
}

function line([family, labels, value]: Series): string {
  const quote = (text = "") => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return `margingate_${family}{${Object.entries(labels).map(([name, text]) => `${name}=${quote(text)}`)}} ${String(value).replace("Infinity", "Inf")}\n`;
}

export const getMetrics = route({
  endpoint: "GET /metrics",
  summary: "Prometheus metrics",
  scopes: ["metrics"],
  reply: "text/plain",
  async handle({ c, fleet, principal }) {
    const byGate = fleet.all(principal).map(async (served) => {
      // One gate that is down must not hide the others.
      const skip = (error: unknown) =>
        log("error", "storage.unavailable", { gate: served.name, cause: messageOf(error) });
      const [status, approvals] = await Promise.all([
        gateStatus(invocationOf(c), served, principal).catch(skip),
        approvalSeries(c.env, served, principal).catch(skip),
      ]);
      const samples: Series[] = [
        ["gate_up", {}, status ? 1 : 0],
        ...(status ? [...samplesOf(status), ...(approvals || [])] : []),
      ];
      return samples.map(([family, labels, value]): Series => [family, { gate: served.name, ...labels }, value]);
    });
    const families = Map.groupBy((await Promise.all(byGate)).flat(), ([family]) => family);
    const text = [...families].map(([family, samples]) => {
      const [type, help] = FAMILIES[family];
      return `# HELP margingate_${family} ${help}\n# TYPE margingate_${family} ${type}\n${samples.map(line).join("")}`;
    });
    return c.body(text.join(""), 200, {
      "content-type": "text/plain; version=0.0.4; charset=utf-8",
      "cache-control": "no-store",
    });
  },
});
