import { isDrifted } from "../../core/drift/ks.ts";
import { freshEvidence, observeScore, planScoreTest, type ScoreEvidence } from "../../core/drift/score-test.ts";
import { type DriftSettings, STRICTEST } from "../../core/drift/settings.ts";
import { type Random, seededRandom, standardNormal } from "../../core/random.ts";

/** Each kind of score is a value of about unit variance seen through one of these, so a shift means the same for all. */
export const SCORE_KINDS = {
  continuous: (value: number) => value,
  "five values": (value: number) => Math.max(-2, Math.min(2, Math.round(value))),
  "20% at −∞": (value: number) => (value < -0.8416 ? -Infinity : value),
  "60% at −∞": (value: number) => (value < 0.2533 ? -Infinity : value),
};

/** Where 0.99 lies if a validator's scores are uniform. */
const STUCK_AT = 2.3263;
const DAY = 5000;
const TOOL_MEANS = [-1.2, -0.6, 0, 0.6, 1.2];
/** With those means, it makes the variance 1. */
const TOOL_DEVIATION = Math.sqrt(0.28);

/** `draw` gives a value from anywhere in the traffic, as calibration sees it, and `next` the following one in time. */
type Traffic = (random: Random) => { draw: () => number; next: () => number; lastTask?: () => string };

const pick = (random: Random) => TOOL_MEANS[Math.floor(TOOL_MEANS.length * random())] as number;

function runsOf(length: number): Traffic {
  return (random) => {
    let tool = pick(random);
    return {
      draw: () => pick(random) + TOOL_DEVIATION * standardNormal(random),
      next() {
        // Another tool, so that runs average `length` exactly.
        if (random() < 1 / length) for (const last = tool; tool === last; ) tool = pick(random);
        return tool + TOOL_DEVIATION * standardNormal(random);
      },
    };
  };
}

/** Eight tasks at a time. The share `common` of a value's variance is its task's. */
function tasksOf(length: (random: Random) => number, common: number): Traffic {
  return (random) => {
    let started = 0;
    const start = () => ({ name: `task ${started++}`, left: length(random), offset: standardNormal(random) });
    const open = Array.from({ length: 8 }, start);
    let last = "";
    return {
      draw: () => standardNormal(random),
      next() {
        const at = Math.floor(open.length * random());
        const task = open[at] as ReturnType<typeof start>;
        if (--task.left === 0) open[at] = start();
        last = task.name;
        return Math.sqrt(common) * task.offset + Math.sqrt(1 - common) * standardNormal(random);
      },
      lastTask: () => last,
    };
  };
}

export const TRAFFIC = {
  independent: (random) => ({ draw: () => standardNormal(random), next: () => standardNormal(random) }),
  "runs of 10": runsOf(10),
  "runs of 30": runsOf(30),
  "tasks of 5": tasksOf(() => 5, 0.5),
  "tasks of 1 to 100": tasksOf((random) => 1 + Math.floor(100 * random()), 0.5),
  "tasks of 100 that share one score": tasksOf(() => 100, 1),
  "daily cycle": (random) => {
    const at = (time: number) => 0.5 * Math.sin((2 * Math.PI * time) / DAY) + standardNormal(random);
    let time = DAY * random();
    return { draw: () => at(DAY * random()), next: () => at(time++) };
  },
} satisfies Record<string, Traffic>;

export interface ScoreScenario {
  kind: keyof typeof SCORE_KINDS;
  traffic?: keyof typeof TRAFFIC;
  settings?: DriftSettings;
  streams: number;
  referenceSize: number;
  quiet: number;
  /** In standard deviations, or a validator that answers 0.99 to everything. Each follows the same quiet stretch. */
  shifts: (number | "stuck")[];
}

/** A shift that is not caught within this many scores has the delay Infinity. */
export const PATIENCE = 20_000;

/** Every stream has a reference of its own. A stream with a false alarm has no delays. */
export function simulateScores(scenario: ScoreScenario): { falseAlarms: number; delays: number[][] } {
  const { kind, traffic = "independent", settings = STRICTEST, streams, referenceSize, quiet, shifts } = scenario;
  const view = SCORE_KINDS[kind];
  const delays = shifts.map((): number[] => []);
  let falseAlarms = 0;
  for (let seed = 0; seed < streams; seed++) {
    const random = seededRandom(seed);
    const { draw, next, lastTask } = (TRAFFIC[traffic] as Traffic)(random);
    const scores = Array.from({ length: referenceSize }, () => view(draw()));
    const test = planScoreTest({ scores, size: referenceSize }, `artefact ${seed}`, settings);
    const scoresUntilAlarm = (evidence: ScoreEvidence, shift: number | "stuck", limit: number) => {
      for (let seen = 1; seen <= limit; seen++) {
        const value = next();
        const score = view(shift === "stuck" ? STUCK_AT : value + shift);
        if (observeScore(test, evidence, score, random(), lastTask?.())) return seen;
      }
      return Infinity;
    };
    const evidence = freshEvidence();
    if (scoresUntilAlarm(evidence, 0, quiet) < Infinity) falseAlarms++;
    else
      for (const [at, shift] of shifts.entries()) {
        delays[at]?.push(scoresUntilAlarm(structuredClone(evidence), shift, PATIENCE));
      }
  }
  return { falseAlarms, delays };
}

/** The obvious alternative, for comparison: how many drift-free streams fail a KS test on some window of 200. */
export function windowedKsAlarms(streams: number, referenceSize: number, quiet: number): number {
  let alarms = 0;
  for (let seed = 0; seed < streams; seed++) {
    const random = seededRandom(seed);
    const reference = normals(referenceSize, random);
    let seen = 0;
    while (seen < quiet && !isDrifted(normals(200, random), reference)) seen += 200;
    if (seen < quiet) alarms++;
  }
  return alarms;
}

export function normals(length: number, random: Random): number[] {
  return Array.from({ length }, () => standardNormal(random));
}

export function quantile(values: number[], share: number): number {
  return Float64Array.from(values).sort()[Math.ceil(share * values.length) - 1] ?? NaN;
}
