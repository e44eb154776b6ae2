import type { Thresholds } from "../decide/types.ts";
import type { LimitName } from "../gate/risk.ts";
import type { Gate, Risk } from "../gate/types.ts";
import type { Random } from "../random.ts";
import { firstPartSize } from "./floor.ts";
import { knownActions } from "./known-actions.ts";
import { actionThresholds } from "./limits/by-action.ts";
import { Limits } from "./limits/limits.ts";
import { boundPer } from "./limits/losses.ts";
import { CertifiedLimit } from "./limits/of-certified.ts";
import type { Pool } from "./pool.ts";
import type { Stages } from "./stage.ts";
import type { ActionThreshold } from "./stratum.ts";
import { Table } from "./table.ts";
import { type Settings, Tuning } from "./tuning.ts";

export type FittedThresholds = Settings &
  Omit<Thresholds, "byAction"> & { theta: number; per: NonNullable<Thresholds["per"]>; byAction?: ActionThreshold[] };

export interface Attempt {
  settings: Settings;
  /** On the second part. */
  limits: Limits;
  binding: LimitName;
  /** Null if `binding` cannot be met, or no episode got as far as a score. */
  thresholds: FittedThresholds | null;
}

export interface Fit extends Attempt {
  thresholds: FittedThresholds;
}

/** One split of one stratum, which can be calibrated for several values of the gate's limits. */
export class Fitter {
  private readonly gate: Gate;
  private readonly stages: Stages;
  private readonly second: Pool;
  private readonly tuning: Tuning;
  private readonly actions: string[] | undefined;
  private readonly seed: number;
  private readonly prepared = new Map<Settings, { limits: Limits; byAction: ActionThreshold[] }>();

  constructor(gate: Gate, pool: Pool, stages: Stages, random: Random, mayProbe = true) {
    const [first, second] = pool.split(firstPartSize(gate, pool.units), random);
    this.gate = gate;
    this.stages = stages;
    this.second = second;
    this.tuning = new Tuning(gate, first, stages, random, mayProbe);
    this.actions = knownActions(gate, pool);
    this.seed = gate.risk.ofCertified === undefined ? 0 : Math.floor(random() * 2 ** 32);
  }

  fit(risk: Risk = this.gate.risk): Attempt {
    const { actions } = this;
    const settings = this.tuning.choose(risk);
    const prepared = this.prepared.get(settings) ?? this.prepare(settings);
    this.prepared.set(settings, prepared);
    const { limits, byAction } = prepared;
    const { threshold, binding } = limits.choose(risk);
    if (!threshold || limits.table.assessed === 0) return { settings, limits, binding, thresholds: null };
    const thresholds = {
      ...settings,
      ...threshold,
      per: boundPer(risk, this.second),
      ...(actions && { actions }),
      ...(byAction.length > 0 && { byAction }),
    };
    return { settings, limits, binding, thresholds };
  }

  private prepare(settings: Settings): { limits: Limits; byAction: ActionThreshold[] } {
    const { gate, stages } = this;
    const table = new Table(gate, this.second, stages, settings, settings.probing);
    const certified =
      gate.risk.ofCertified === undefined
        ? null
        : new CertifiedLimit(gate, this.tuning.trialOf(settings).table, table, this.actions !== undefined, this.seed);
    return { limits: new Limits(gate, table, certified), byAction: actionThresholds(gate, table, stages, settings) };
  }
}
