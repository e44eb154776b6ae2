import { ALARM_LEVEL } from "../../core/drift/betting.ts";
import {
  foldHour,
  freshOutcomeEvidence,
  type OutcomeEvidence,
  type OutcomeHour,
  outcomeLevel,
} from "../../core/drift/outcome-test.ts";
import { type Random, seededRandom } from "../../core/random.ts";

const WEEK = 7 * 24;
const ALPHA = 0.05;
const CALIBRATION = { hits: 24, trials: 500 };

/** The hour in which harm done in `hour` is reported. Safe outcomes need no model: the test never reads them. */
export const REPORTING = {
  "at once": (hour: number) => hour,
  "up to 3 days late": (hour: number, random: Random) => hour + Math.floor(random() * 73),
  "in weekly batches": (hour: number) => hour - (hour % WEEK) + WEEK - 1,
  "3 incidents in 4": (hour: number, random: Random) => (random() < 0.75 ? hour : Infinity),
  "1 incident in 3": (hour: number, random: Random) => (random() < 1 / 3 ? hour : Infinity),
};

export interface OutcomeScenario {
  reporting: keyof typeof REPORTING;
  gates: number;
  perHour: number;
  quietHours: number;
  /** The hours of tripled harm that follow. An alarm that they do not raise has the delay Infinity. */
  harmfulHours: number;
}

/** Delays are in hours, from the rise in harm to the report that raises the alarm. */
export function simulateOutcomes(scenario: OutcomeScenario) {
  const alarms = Array.from({ length: scenario.gates }, (_, seed) => alarmHour(scenario, seededRandom(seed)));
  const delays = alarms.filter((hour) => hour >= scenario.quietHours).map((hour) => hour + 1 - scenario.quietHours);
  return { falseAlarms: alarms.length - delays.length, delays };
}

/** A calibrated gate's true risk is not α: it varies from one calibration to the next, as this order statistic does. */
function drawTrueRisk(random: Random): number {
  return Float64Array.from({ length: CALIBRATION.trials }, random).sort()[CALIBRATION.hits] as number;
}

function alarmHour({ reporting, perHour, quietHours, harmfulHours }: OutcomeScenario, random: Random): number {
  const risk = drawTrueRisk(random);
  const hours: OutcomeHour[] = [];
  const checkpoints = [freshOutcomeEvidence()];
  const reportsDue = new Map<number, OutcomeHour[]>();
  for (let now = 0; now < quietHours + harmfulHours; now++) {
    const hour = { index: now, trials: perHour, hits: 0 };
    hours.push(hour);
    for (let trial = 0; trial < perHour; trial++) {
      if (random() >= (now < quietHours ? risk : 3 * risk)) continue;
      const due = REPORTING[reporting](now, random);
      if (!reportsDue.has(due)) reportsDue.set(due, []);
      reportsDue.get(due)?.push(hour);
    }
    let earliest = now;
    for (const reported of reportsDue.get(now) ?? []) {
      reported.hits++;
      earliest = Math.min(earliest, reported.index);
    }
    for (const changed of hours.slice(earliest)) {
      const evidence = foldHour(ALPHA, checkpoints[changed.index] as OutcomeEvidence, changed);
      if (outcomeLevel(evidence) >= ALARM_LEVEL) return now;
      checkpoints[changed.index + 1] = evidence;
    }
  }
  return Infinity;
}
