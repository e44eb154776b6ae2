import type { DoerStatus, DriftDetail, DriftStatus, GateSummary, Latch, MeasuredHarm } from "../../core/api/replies.ts";
import { AGNOSTIC_STRATUM } from "../../core/calibrate/load.ts";
import { DEFAULT_DOER } from "../../core/decide/request.ts";
import { boundOf } from "../../core/decide/respond.ts";
import { describeAlarm, latchedThreshold } from "../../core/drift/alarm.ts";
import { measuredPer } from "../../core/drift/harm.ts";
import { ksCritical } from "../../core/drift/ks.ts";
import { ALARM_LEVEL, evidenceLevel } from "../../core/drift/score-test.ts";
import { fromWire } from "../../core/json.ts";
import { ksStatistic } from "../../core/kernel/statistics.ts";
import type { Invocation } from "../env.ts";
import { type Confinement, haltsShownTo } from "../http/confinement.ts";
import { freshMonitorState } from "../objects/gate/drift-monitor.ts";
import type { GateReport } from "../objects/gate/object.ts";
import { gateObject } from "../objects/gate/stub.ts";
import { emptyTally } from "../objects/gate/tallies.ts";
import { labelsFor, liveFor, modeOf } from "../objects/protocol.ts";
import type { MonitorRef, ServedGate } from "../served-gate.ts";
import { iso } from "../time.ts";
import { budgetStatuses } from "./budgets.ts";
import { outdatedShare } from "./outdated-inputs.ts";
import { type LedgerFindings, remediationSteps } from "./remediation.ts";
import { sampleProgress } from "./sample-progress.ts";

const QUANTILES = 200;
const URGENCY = ["DEGRADED", "VALID", "VOID"];

export function monitorsOf(served: ServedGate, { doers }: Confinement): MonitorRef[] {
  const monitors = (doers ?? Object.keys(served.artefact?.strata ?? {})).flatMap(
    (doer) => served.calibrationOf(doer).monitor ?? [],
  );
  return [...new Set(monitors)];
}

/** A confined key may not be allowed to see the actions and keys that caused a latch. */
function shownTo({ doers, sessions, actor }: Confinement, stratum: string, latch: Latch): Latch {
  const seesAll = !sessions && actor === undefined && (!doers || stratum !== AGNOSTIC_STRATUM);
  return seesAll ? latch : { ...latch, actions: undefined, keys: undefined };
}

function driftStatus(
  served: ServedGate,
  { key, gate, artefact, stratum, reference, thresholds, healthy }: MonitorRef,
  report: GateReport,
  reader: Confinement,
): DriftStatus {
  const { name } = served;
  const { latched, resetAt, scores, recent, trials, hits, outcomeLevel, raisedBy } =
    report.monitors.get(key) ?? freshMonitorState(null);
  const live = recent.map(fromWire);
  const ks = () => ({
    statistic: ksStatistic(live, reference.scores),
    critical: ksCritical(live.length, reference.size),
    live: live.length,
    reference: reference.scores.length,
  });
  const threshold = latched ? latchedThreshold(gate, thresholds, raisedBy) : thresholds.lambda;
  return {
    ...{ artefact, stratum, settings: gate.drift, alarmLevel: ALARM_LEVEL },
    latched:
      latched &&
      describeAlarm(
        name,
        stratum,
        shownTo(reader, stratum, latched),
        { ...gate, threshold },
        modeOf(report.state, stratum),
      ),
    raisedBy: gate.kind === "score" && gate.onDrift === "ask" ? threshold - thresholds.lambda || 0 : raisedBy,
    resetAt: resetAt === null ? null : iso(resetAt),
    scores: { seen: scores.observed, evidence: evidenceLevel(scores) },
    outcomes: {
      trials,
      hits,
      evidence: outcomeLevel,
      expectedRate: healthy.ofAll,
    },
    ks: live.length > 0 ? ks() : null,
  };
}

export function driftDetail(
  served: ServedGate,
  monitor: MonitorRef,
  report: GateReport,
  reader: Confinement,
): DriftDetail {
  const { recent, trail } = report.monitors.get(monitor.key) ?? freshMonitorState(null);
  const { scores } = monitor.reference;
  const count = Math.min(QUANTILES, scores.length);
  const reference = Array.from(
    { length: count },
    (_, rank) => scores[Math.floor(((rank + 0.5) * scores.length) / count)] as number,
  );
  return { ...driftStatus(served, monitor, report, reader), reference, recent: recent.map(fromWire), trail };
}

function measuredHarm({ key, gate, thresholds }: MonitorRef, doer: string, report: GateReport): MeasuredHarm | null {
  const harm = report.harm.get(key)?.get(doer);
  if (!harm) return null;
  const promised = { ...boundOf(gate, thresholds), per: measuredPer(gate.risk, thresholds.per) };
  return { promised, abovePromise: report.monitors.get(key)?.abovePromise ?? false, ...harm };
}

function doerStatus(
  served: ServedGate,
  doer: string,
  report: GateReport,
  driftOf: (monitor: MonitorRef) => DriftStatus,
  ledger: LedgerFindings,
): DoerStatus {
  const { calibration, monitor } = served.calibrationOf(doer);
  const subject = { doer, watch: monitor?.key, pooled: served.isPooled };
  const { enforcement, latched, halt } = liveFor(report.state, subject);
  const inLedger = { have: labelsFor(report.state, subject), need: served.labelsNeeded };
  const { thresholds, voided } = served.withLabels(calibration, inLedger.have);
  const drift = monitor && driftOf(monitor);
  const { ranAnyway, ...verdicts } = report.doers.get(doer) ?? emptyTally();
  return {
    doer,
    status: !thresholds && served.gate.kind !== "rule" ? "VOID" : latched ? "DEGRADED" : "VALID",
    readiness: voided?.readiness ?? (latched ? "STALE" : "ACTIVE"),
    enforcement,
    ownEnforcement: report.state.doerEnforcement.get(doer) ?? null,
    halted: halt !== undefined,
    whyVoid: voided?.why,
    mendSteps:
      voided &&
      remediationSteps(served, { doer, labels: inLedger, isStale: voided.readiness === "STALE" }, report, ledger),
    labels: voided?.labels ?? inLedger,
    threshold: drift?.latched?.threshold ?? thresholds?.lambda ?? null,
    calibratedThreshold: thresholds?.lambda ?? null,
    harm: monitor ? measuredHarm(monitor, doer, report) : null,
    verdicts,
    ranAnyway,
    drift,
  };
}

/** Combines the artefact with the gate object's state, showing only what `reader` may see. */
export async function gateStatus(
  invocation: Invocation,
  served: ServedGate,
  reader: Confinement,
): Promise<{ summary: GateSummary; report: GateReport }> {
  await served.load(invocation);
  const monitors = monitorsOf(served, reader);
  const units = new Map(monitors.map(({ key, gate, thresholds }) => [key, measuredPer(gate.risk, thresholds.per)]));
  const [report, budgets] = await Promise.all([
    gateObject(invocation.env, served.name).report(served.name, units),
    budgetStatuses(invocation.env, served, reader),
  ]);
  const drift = new Map(monitors.map((monitor) => [monitor, driftStatus(served, monitor, report, reader)]));
  const { name, gate, artefact, fingerprint } = served;
  const calibrated = served.isPooled ? [] : Object.keys(artefact?.strata ?? {});
  const risk = gate.kind === "rule" ? null : gate.risk;
  const known = new Set(
    reader.doers ?? [...calibrated, ...report.doers.keys(), ...report.state.doerEnforcement.keys()],
  );
  const names = known.size > 0 ? [...known].sort() : [DEFAULT_DOER];
  const isAnyVoid = names.some((doer) => served.calibrationOf(doer).calibration.voided) && gate.kind !== "rule";
  const [samples, outdated] = isAnyVoid
    ? await Promise.all([sampleProgress(invocation.env, served, report), outdatedShare(invocation.env, served, report)])
    : [[], 0];
  const doers = names.map((doer) =>
    doerStatus(served, doer, report, (monitor) => drift.get(monitor) as DriftStatus, { samples, outdated }),
  );
  const [{ status, readiness, whyVoid }] = doers.toSorted(
    (a, b) => URGENCY.indexOf(a.status) - URGENCY.indexOf(b.status) || b.labels.have - a.labels.have,
  ) as [DoerStatus];
  const summary: GateSummary = {
    ...{ name, kind: gate.kind, risk, fingerprint: fingerprint.hash, status, readiness, whyVoid },
    artefact: artefact && {
      id: artefact.id,
      keyId: artefact.keyId,
      createdAt: artefact.createdAt,
      expiresAt: artefact.expiresAt,
    },
    enforcement: report.state.enforcement,
    halts: haltsShownTo(reader, report.state.halts),
    budgets,
    attempts: gate.attempts ?? null,
    doers,
  };
  return { summary, report };
}
