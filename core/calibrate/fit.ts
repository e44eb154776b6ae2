import type { Thresholds } from "../decide/types.ts";
import type { LimitName } from "../gate/risk.ts";
import type { Gate, Risk } from "../gate/types.ts";
import type { Random } from "../random.ts";
import { cached } from "./cached.ts";
import { firstPartSize } from "./floor.ts";
import { knownActions } from "./known-actions.ts";
import { actionThresholds } from "./limits/by-action.ts";
import { type Limits, limitsOn } from "./limits/limits.ts";
import { boundPer } from "./limits/losses.ts";
import { certifiedLimit } from "./limits/of-certified.ts";
import type { Pool } from "./pool.ts";
import type { Stages } from "./stage.ts";
import type { ActionThreshold } from "./stratum.ts";
import { Table } from "./table.ts";
import { type Settings, tuning, type Variant } from "./tuning.ts";

export type FittedThresholds = Settings &
  Omit<Thresholds, "byAction"> & { theta: number; per: NonNullable<Thresholds["per"]>; byAction?: ActionThreshold[] };

export interface Attempt {
  settings: Settings;
  /** The limits, evaluated on the episodes that set the threshold. */
  limits: Limits;
  binding: LimitName;
  /** Null if `binding` cannot be met, or no episode got as far as a score. */
  thresholds: FittedThresholds | null;
}

export interface Fit extends Attempt {
  thresholds: FittedThresholds;
}

/** Splits a stratum once, and returns a function that calibrates it for any values of the gate's limits. */
export function fitter(
  gate: Gate,
  pool: Pool,
  stages: Stages,
  random: Random,
  { training, ...variant }: Variant & { training?: Pool } = {},
): (risk: Risk) => Attempt {
  const [first, second] = pool.split(firstPartSize(gate, pool.units), random);
  const choose = tuning(gate, training ?? first, stages, random, variant);
  const actions = knownActions(gate, pool);
  const prepared = new Map<Settings, { limits: Limits; byAction: ActionThreshold[] }>();

  return (risk) => {
    const settings = choose(risk);
    const { limits, byAction } = cached(prepared, settings, () => {
      const table = new Table(gate, second, stages, settings, settings.probing, actions && new Set(actions));
      const certified = gate.risk.ofCertified ? certifiedLimit(gate, table, actions ? pool : null) : null;
      return { limits: limitsOn(gate, table, certified), byAction: actionThresholds(gate, table, stages, settings) };
    });
    const { threshold, binding } = limits.choose(risk);
    if (!threshold || limits.table.assessed === 0) return { settings, limits, binding, thresholds: null };
    const thresholds = {
      ...settings,
      ...threshold,
      per: boundPer(risk, second),
      ...(actions && { actions }),
      ...(byAction.length > 0 && { byAction }),
    };
    return { settings, limits, binding, thresholds };
  };
}
