import { AGNOSTIC_STRATUM } from "../calibrate/load.ts";
import { byName, type Stratum } from "../calibrate/stratum.ts";
import { calibratedFor, changedPart } from "../decide/calibrated-for.ts";
import { MargingateError } from "../errors.ts";
import { refuseRuleGate } from "../gate/combinations.ts";
import type { Gate } from "../gate/types.ts";
import { toJson } from "../json.ts";
import { mismatch, sourceOf } from "./calibration-for.ts";
import type { TrustedKey } from "./deployment.ts";
import { verifyArtefact } from "./verify.ts";

/** The keys, or the file that holds them, parsed. */
export type TrustedKeys = readonly TrustedKey[] | { keys: readonly TrustedKey[] };

/**
 * Verifies an artefact, given as text or parsed, and gives its thresholds for `decide` by doer. It makes the worker's
 * checks, except that a process cannot fingerprint the gate's source: it compares the parts' versions instead.
 */
export async function loadCalibration(
  gate: Gate,
  artefact: string | object,
  trustedKeys: TrustedKeys,
): Promise<Record<string, Stratum | undefined>> {
  refuseRuleGate("loadCalibration", gate);
  const keys = Array.isArray(trustedKeys) ? trustedKeys : (trustedKeys as { keys?: unknown } | undefined)?.keys;
  if (!Array.isArray(keys)) throw new MargingateError("InvalidArgument", "trustedKeys: expected a list of keys");
  const verified = await verifyArtefact(typeof artefact === "string" ? artefact : (toJson(artefact) ?? ""), keys);
  const refuse = (why: string) =>
    new MargingateError("StaleArtefact", `the artefact does not fit this gate: ${why}. Calibrate the gate again`);
  const why = mismatch(verified, gate.risk, Date.now());
  if (why) throw refuse(why);

  const strata = byName(
    Object.entries(verified.strata).map(([doer, stratum]): [string, Stratum] => {
      if (!stratum.feasible) return [doer, stratum];
      // Format 1 records no versions.
      const stated = stratum.calibratedFor ?? calibratedFor(gate, doer, stratum);
      const changed = changedPart(stated, gate);
      if (changed) throw refuse(changed);
      return [doer, { ...stratum, calibratedFor: stated, source: sourceOf(verified, stratum) }];
    }),
  );
  if (gate.risk.mode === "policy") return strata;
  // Awaiting the result looks up `then`.
  return new Proxy(strata, { get: (_, doer) => (doer === "then" ? undefined : strata[AGNOSTIC_STRATUM]) });
}
