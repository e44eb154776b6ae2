import type { FeasibleStratum } from "../calibrate/stratum.ts";
import { hasRemotePart } from "../decide/parts.ts";
import type { Gate } from "../gate/types.ts";
import { sha256HexSync } from "../hash.ts";
import { alarmOf } from "./calibration-for.ts";
import { areMostlyNew, type EpisodeHashes } from "./episode-hashes.ts";
import { type ArtefactBody, ID_LENGTH, type StratumAlarm } from "./format.ts";
import type { VerifiedArtefact } from "./verify.ts";

// A drift alarm says that live traffic no longer resembles the episodes. Calibrating on those episodes again cannot
// change that, whatever the gate, seed or release. So a stratum keeps its alarm until its episodes are mostly new.

/**
 * An older release recorded no episodes. Its scores can represent them, but only if the same episode would get the same
 * score again.
 */
function hasMostlyNewScores(gate: Gate, before: FeasibleStratum, after: FeasibleStratum): boolean {
  if (before.learned || hasRemotePart(gate) || before.tau !== after.tau) return false;
  const { scores, trials } = after.reference;
  const seen = new Set(scores);
  const shared = before.reference.scores.filter((score) => seen.has(score)).length;
  // A reference is only a sample of a large set's scores, so two references of one set may have few in common.
  const sampled = Math.min(1, scores.length / after.counts.episodes);
  return 2 * shared < sampled * Math.min(before.reference.scores.length, trials);
}

/** The alarms for a new artefact. `continued` lists the strata that were calibrated again and keep their alarm. */
export function assignAlarms(
  gate: Gate,
  previous: VerifiedArtefact | null,
  body: ArtefactBody,
  hashes: EpisodeHashes,
): { alarms: StratumAlarm[]; continued: string[] } {
  // A stratum that is no longer calibrated keeps its entry, in case it comes back with the same episodes.
  const alarms = new Map(previous?.alarms?.map((alarm) => [alarm.stratum, alarm]));
  for (const [stratum, before] of Object.entries(previous?.strata ?? {})) {
    if (previous && before.feasible && !alarms.has(stratum))
      alarms.set(stratum, { stratum, id: alarmOf(previous, stratum, before) });
  }
  const isSameGate = previous?.fingerprint.hash === body.fingerprint.hash;
  const continued: string[] = [];
  for (const [stratum, after] of Object.entries(body.strata)) {
    if (!after.feasible) continue;
    const [alarm, before, episodes] = [alarms.get(stratum), previous?.strata[stratum], hashes.of(stratum)];
    const labels = hashes.labelsOf(stratum);
    const isNew =
      alarm?.episodes === undefined
        ? episodes !== "" && isSameGate && before?.feasible && hasMostlyNewScores(gate, before, after)
        : labels !== alarm.labels && areMostlyNew(episodes, alarm.episodes);
    const keeps = alarm !== undefined && !isNew;
    if (keeps) continued.push(stratum);
    // The same episodes give the same id, even if the previous artefact has been deleted.
    alarms.set(stratum, {
      stratum,
      id: keeps ? alarm.id : sha256HexSync(episodes).slice(0, ID_LENGTH),
      episodes,
      labels,
    });
  }
  return { alarms: [...alarms.values()], continued };
}
