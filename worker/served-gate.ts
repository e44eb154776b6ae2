import { calibrationFor } from "../core/artefact/calibration-for.ts";
import type { DeployedGate, Fingerprint, TrustedKey } from "../core/artefact/deployment.ts";
import type { VerifiedArtefact } from "../core/artefact/verify.ts";
import { episodesNeeded } from "../core/calibrate/floor.ts";
import type { Calibration } from "../core/decide/types.ts";
import { onlineStep } from "../core/drift/online.ts";
import { outcomeNull } from "../core/drift/outcome-test.ts";
import type { DriftReference } from "../core/drift/reference.ts";
import { planScoreTest } from "../core/drift/score-test.ts";
import type { Gate } from "../core/gate/types.ts";
import { redactor } from "../core/ledger/redact.ts";
import { type LoadedArtefact, loadArtefact } from "./artefact-loader.ts";
import type { Invocation } from "./env.ts";
import type { WatchSpec } from "./ledger/protocol.ts";
import { LedgerWriter } from "./ledger/writer.ts";

/** The drift monitor that goes with a calibration. */
export interface WatchRef {
  key: string;
  artefact: string;
  stratum: string;
  reference: DriftReference;
  /** Slow, and needed only until a shard has it. */
  spec: () => WatchSpec;
}

/** What the deployed artefact gives one doer. */
export interface DoerCalibration {
  calibration: Calibration;
  watch: WatchRef | null;
}

function watchRef(artefact: string, stratum: string, reference: DriftReference, alpha: number): WatchRef {
  const key = `${artefact}/${stratum}`;
  const plan = (): WatchSpec => ({
    ...{ key, artefact, stratum, alpha, grouped: reference.grouped },
    test: planScoreTest(reference, artefact),
    healthyRate: outcomeNull(reference, alpha),
    step: onlineStep(reference),
  });
  let planned: WatchSpec | undefined;
  return { key, artefact, stratum, reference, spec: () => (planned ??= plan()) };
}

/** A deployed gate, with what this isolate has learnt about it. */
export class ServedGate {
  readonly name: string;
  readonly gate: Gate;
  readonly fingerprint: Fingerprint;
  readonly ledger: LedgerWriter;
  readonly redact: ReturnType<typeof redactor>;
  private readonly bundled: DeployedGate["artefact"];
  private readonly trustedKeys: TrustedKey[];
  private readonly watches = new Map<string, WatchRef>();
  private loaded?: LoadedArtefact;
  private needed?: number;

  constructor(name: string, { gate, fingerprint, artefact }: DeployedGate, trustedKeys: TrustedKey[]) {
    this.name = name;
    this.gate = gate;
    this.fingerprint = fingerprint;
    this.bundled = artefact;
    this.trustedKeys = trustedKeys;
    this.ledger = new LedgerWriter(name, gate.audit.retentionDays);
    this.redact = redactor(gate.audit.redact);
  }

  get isLoaded(): boolean {
    return this.bundled === null || this.loaded !== undefined;
  }

  /** The result is kept and the promise is not: one whose request has ended would never settle. */
  async load(invocation: Invocation): Promise<void> {
    if (this.bundled) this.loaded ??= await loadArtefact(invocation, this.name, this.bundled, this.trustedKeys);
  }

  get artefact(): VerifiedArtefact | null {
    return this.loaded && "artefact" in this.loaded ? this.loaded.artefact : null;
  }

  get labelsNeeded(): number {
    this.needed ??=
      this.artefact?.fingerprint.hash === this.fingerprint.hash
        ? this.artefact.episodesNeeded
        : episodesNeeded(this.gate);
    return this.needed;
  }

  calibrationOf(doer: string): DoerCalibration {
    const { artefact, loaded } = this;
    if (!artefact) {
      const voided: Calibration["voided"] =
        loaded && "refused" in loaded
          ? { readiness: "STALE", why: loaded.refused }
          : { readiness: "INSUFFICIENT_SAMPLES", why: "the gate has no calibration" };
      return { calibration: { thresholds: null, artefact: null, voided }, watch: null };
    }
    const { calibration, stratum } = calibrationFor(artefact, this, doer, Date.now());
    if (!stratum) return { calibration, watch: null };
    const watch =
      this.watches.get(stratum.name) ??
      watchRef(stratum.artefact, stratum.name, stratum.reference, this.gate.risk.alpha);
    this.watches.set(stratum.name, watch);
    return { calibration, watch };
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
