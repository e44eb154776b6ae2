import { calibrationFor, type MonitoredStratum } from "../core/artefact/calibration-for.ts";
import type { DeployedGate, Fingerprint, TrustedKey } from "../core/artefact/deployment.ts";
import type { VerifiedArtefact } from "../core/artefact/verify.ts";
import { episodesNeeded } from "../core/calibrate/floor.ts";
import { type Calibration, NO_CALIBRATION, type Thresholds } from "../core/decide/types.ts";
import { latchedThreshold } from "../core/drift/alarm.ts";
import { measuredPer } from "../core/drift/harm.ts";
import { onlineStep } from "../core/drift/online.ts";
import { type HealthyRate, healthyRate } from "../core/drift/outcome-test.ts";
import type { DriftReference } from "../core/drift/reference.ts";
import { planScoreTest } from "../core/drift/score-test.ts";
import type { AnyGate, Gate } from "../core/gate/types.ts";
import { wireNumber } from "../core/json.ts";
import { type Hide, hider } from "../core/ledger/conversation.ts";
import { redactor } from "../core/ledger/redact.ts";
import { maskSecrets } from "../core/ledger/secrets.ts";
import { ArtefactLoader } from "./artefact-loader.ts";
import type { Invocation } from "./env.ts";
import { LedgerWriter } from "./ledger/writer.ts";
import { type MonitorSpec, SPEC_VERSION } from "./objects/protocol.ts";

/** The default size of the weekly sample, for a calibrated gate. */
const CALLS_TO_REVIEW = 50;

/** The drift monitor that goes with a calibration. */
export interface MonitorRef {
  key: string;
  gate: Gate;
  artefact: string;
  stratum: string;
  reference: DriftReference;
  thresholds: Thresholds;
  healthy: HealthyRate;
  /** Slow to compute, and needed only until a shard has stored it. */
  spec: () => MonitorSpec;
}

/** The calibration and drift monitor that the deployed artefact gives one doer. */
export interface DoerCalibration {
  calibration: Calibration;
  monitor: MonitorRef | null;
}

function monitorRef(gate: Gate, { artefact, name, calibrated: thresholds }: MonitoredStratum): MonitorRef {
  const key = `${artefact}/${name}`;
  const { kind, onDrift, risk } = gate;
  const { reference } = thresholds;
  const healthy = healthyRate(risk, thresholds);
  const plan = (): MonitorSpec => ({
    ...{ version: SPEC_VERSION, key, artefact, stratum: name, alpha: healthy.ofAll },
    ...{ healthyRate: healthy.rate, ofCertified: healthy.of === "certified", grouped: healthy.byTask },
    firstCalls: reference.grouped,
    hasWorld: Boolean(gate.world),
    test: planScoreTest(reference, artefact, gate.drift),
    promised: {
      per: measuredPer(risk, thresholds.per),
      alpha: risk.alpha,
      ofCertified: risk.ofCertified,
      ofUnsafe: risk.ofUnsafe,
    },
    step: onlineStep(reference),
    onLatch: { kind, onDrift, threshold: wireNumber(latchedThreshold(gate, thresholds, 0)) },
  });
  let planned: MonitorSpec | undefined;
  return { key, gate, artefact, stratum: name, reference, thresholds, healthy, spec: () => (planned ??= plan()) };
}

/** A deployed gate, with what this isolate has learnt about it. */
export class ServedGate {
  readonly gate: AnyGate;
  /** Whether all doers share one calibration. */
  readonly isPooled: boolean;
  /** Whether its limits count tasks, so that a sample draws whole ones. */
  readonly byTask: boolean;
  readonly fingerprint: Fingerprint;
  readonly ledger: LedgerWriter;
  /** `redact` hides what `audit.redact` names, `mask` hides secrets, and `hide` does both. */
  readonly redact: ReturnType<typeof redactor>;
  readonly mask: typeof maskSecrets;
  readonly hide: Hide;
  /** Unset if there is no artefact. */
  private readonly loader?: ArtefactLoader;
  private readonly monitors = new Map<string, MonitorRef>();
  private needed?: number;

  constructor(
    readonly name: string,
    { gate, fingerprint, artefact }: DeployedGate,
    trustedKeys: TrustedKey[],
  ) {
    this.gate = gate;
    this.fingerprint = fingerprint;
    this.isPooled = gate.kind !== "rule" && gate.risk.mode === "agnostic";
    if (artefact && gate.kind !== "rule") this.loader = new ArtefactLoader(name, artefact, trustedKeys);
    this.byTask = gate.kind !== "rule" && Boolean(gate.risk.groupLoss);
    const size = gate.audit.review ?? (this.loader ? CALLS_TO_REVIEW : 0);
    this.ledger = new LedgerWriter(name, gate.audit, size > 0 ? { size, byTask: this.byTask } : undefined);
    this.hide = hider(gate.audit);
    this.redact = redactor(gate.audit.redact);
    this.mask = gate.audit.maskSecrets ? maskSecrets : (value) => value;
  }

  get isLoaded(): boolean {
    return !this.loader || this.loader.loaded !== undefined;
  }

  async load(invocation: Invocation): Promise<void> {
    await this.loader?.load(invocation);
  }

  get artefact(): VerifiedArtefact | null {
    const loaded = this.loader?.loaded;
    return loaded && "artefact" in loaded ? loaded.artefact : null;
  }

  get labelsNeeded(): number {
    if (this.gate.kind === "rule") return 0;
    this.needed ??=
      this.artefact?.fingerprint.hash === this.fingerprint.hash
        ? this.artefact.episodesNeeded
        : episodesNeeded(this.gate);
    return this.needed;
  }

  calibrationOf(doer: string): DoerCalibration {
    const { name, gate, fingerprint, artefact } = this;
    const loaded = this.loader?.loaded;
    if (gate.kind === "rule") return { calibration: NO_CALIBRATION, monitor: null };
    if (!artefact) {
      const voided: Calibration["voided"] =
        loaded && "refused" in loaded
          ? { readiness: "STALE", why: loaded.refused }
          : { readiness: "INSUFFICIENT_SAMPLES", why: "the gate has no calibration" };
      return { calibration: { thresholds: null, artefact: null, voided }, monitor: null };
    }
    const { calibration, stratum } = calibrationFor(artefact, { name, gate, fingerprint }, doer, Date.now());
    if (!stratum) return { calibration, monitor: null };
    const monitor = this.monitors.get(stratum.name) ?? monitorRef(gate, stratum);
    this.monitors.set(stratum.name, monitor);
    return { calibration, monitor };
  }

  /** Counts the ledger's labels towards the readiness of a doer that has no calibration yet. */
  withLabels(calibration: Calibration, labels: number): Calibration {
    const { voided } = calibration;
    if (!voided || voided.readiness === "STALE") return calibration;
    const have = Math.max(labels, voided.labels?.have ?? 0);
    const readiness = have > 0 ? "SHADOW" : "INSUFFICIENT_SAMPLES";
    return { ...calibration, voided: { ...voided, readiness, labels: { have, need: this.labelsNeeded } } };
  }
}
