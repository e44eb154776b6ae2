import { ALARM_LEVEL } from "../../core/drift/betting.ts";
import type { TaskHarm } from "../../core/drift/harm.ts";
import { foldHour, freshOutcomeEvidence, outcomeLevel } from "../../core/drift/outcome-test.ts";
import { findExcess } from "../../core/drift/sample-test.ts";
import { type Random, seededRandom } from "../../core/random.ts";

const ALPHA = 0.05;

interface Task {
  calls: number;
  unsafe: number;
}

/** Draws a task from traffic in which the share `rate` of the calls do harm. */
type Tasks = (rate: number, random: Random) => Task;

function apart(calls: number, rate: number, random: Random): Task {
  let unsafe = 0;
  for (let call = 0; call < calls; call++) if (random() < rate) unsafe++;
  return { calls, unsafe };
}

export const TASKS = {
  "single calls": (rate, random) => apart(1, rate, random),
  "tasks of 5": (rate, random) => apart(5, rate, random),
  "tasks of 10": (rate, random) => apart(10, rate, random),
  "tasks of 20": (rate, random) => apart(20, rate, random),
  "tasks of 10 that go wrong as one": (rate, random) => ({ calls: 10, unsafe: random() < rate ? 10 : 0 }),
  "tasks of 100 that go wrong as one": (rate, random) => ({ calls: 100, unsafe: random() < rate ? 100 : 0 }),
  // Half of the calls are in the long tasks.
  "harm in 1 task of 30 calls in 31": (rate, random) =>
    random() < 1 / 31 ? apart(30, 2 * rate, random) : apart(1, 0, random),
  "harm in the short tasks of those": (rate, random) =>
    random() < 1 / 31 ? apart(30, 0, random) : apart(1, 2 * rate, random),
} satisfies Record<string, Tasks>;

export interface HarmScenario {
  tasks: keyof typeof TASKS;
  /** The true harm, as a multiple of the limit. */
  times: number;
  gates: number;
  /** Each round is an hour whose every call is reported, or a sample whose every call is labelled. */
  rounds: number;
  calls: number;
}

const asSampled = ({ calls, unsafe }: Task): TaskHarm => ({
  ...{ calls, unsafe, certified: calls, unsafeCertified: unsafe },
  ...{ unlabelled: 0, unlabelledCertified: 0, stoppedUnsafe: 0, stoppedUnlabelled: 0 },
});

function drawRound({ tasks, times, calls }: HarmScenario, random: Random): Task[] {
  const round: Task[] = [];
  for (let drawn = 0; drawn < calls; drawn += round.at(-1)?.calls ?? 0) round.push(TASKS[tasks](times * ALPHA, random));
  return round;
}

function latchesOnOutcomes(rounds: Task[][]): boolean {
  let evidence = freshOutcomeEvidence();
  return rounds.some((round, index) => {
    const sum = (of: keyof Task) => round.reduce((total, task) => total + task[of], 0);
    const clusters = round.filter(({ unsafe }) => unsafe > 1).map(({ unsafe }): [number, number] => [unsafe, 0]);
    evidence = foldHour(ALPHA, evidence, {
      index,
      trials: sum("calls"),
      hits: sum("unsafe"),
      tasks: round.length,
      clusters,
    });
    return outcomeLevel(evidence) >= ALARM_LEVEL;
  });
}

function latchesOnSamples(rounds: Task[][]): boolean {
  const samples = rounds.map((round) => round.map(asSampled));
  const promised = { per: "decision", alpha: ALPHA } as const;
  return samples.some((_, at) => findExcess(promised, at + 1, (first) => samples.slice(first - 1, at + 1).flat()));
}

/** The share of gates that latch on reported outcomes, on samples, and on either. */
export function simulateHarm(scenario: HarmScenario): { outcomes: number; samples: number; either: number } {
  const latched = { outcomes: 0, samples: 0, either: 0 };
  for (let seed = 0; seed < scenario.gates; seed++) {
    const random = seededRandom(seed);
    const rounds = Array.from({ length: scenario.rounds }, () => drawRound(scenario, random));
    const [outcomes, samples] = [latchesOnOutcomes(rounds), latchesOnSamples(rounds)];
    latched.outcomes += Number(outcomes) / scenario.gates;
    latched.samples += Number(samples) / scenario.gates;
    latched.either += Number(outcomes || samples) / scenario.gates;
  }
  return latched;
}
