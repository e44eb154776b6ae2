import type { CalibrationResult } from "../calibrate/calibrate.ts";
import { episodesNeeded } from "../calibrate/floor.ts";
import { byName } from "../calibrate/stratum.ts";
import type { Gate } from "../gate/types.ts";
import type { Fingerprint } from "./deployment.ts";
import { type ArtefactBody, FORMAT_VERSION, SCORING_VERSION } from "./format.ts";

const DAY_MS = 86_400_000;
const LAST_FOUR_DIGIT_YEAR = Date.UTC(9999, 11, 31);

/** The body to sign. `now` is a date, or milliseconds since 1970. `origin` says where the episodes came from. */
export function buildArtefact(
  { name, gate, fingerprint }: { name: string; gate: Gate; fingerprint: Fingerprint },
  { strata, seed }: CalibrationResult,
  now: number | Date,
  origin?: string,
): ArtefactBody {
  const { validForDays } = gate.risk;
  const expiry = validForDays && Math.min(Number(now) + validForDays * DAY_MS, LAST_FOUR_DIGIT_YEAR);
  return {
    formatVersion: FORMAT_VERSION,
    scoringVersion: SCORING_VERSION,
    gate: name,
    createdAt: new Date(now).toISOString(),
    expiresAt: expiry === undefined ? null : new Date(expiry).toISOString(),
    risk: gate.risk,
    seed,
    episodesNeeded: episodesNeeded(gate),
    fingerprint,
    strata:
      origin === undefined ? strata : byName(Object.entries(strata).map(([name, one]) => [name, { ...one, origin }])),
  };
}
