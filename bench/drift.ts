// Prints the tables behind docs/figures.md. Everything is seeded, so they are the same on every run.
import { join } from "node:path";
import { type DriftSettings, GATE_DEFAULTS, STRICTEST } from "../core/drift/settings.ts";
import { messageOf } from "../core/errors.ts";
import { simulateHarm, TASKS } from "../testkit/simulations/drift-harm.ts";
import { type OutcomeScenario, REPORTING, simulateOutcomes } from "../testkit/simulations/drift-outcomes.ts";
import {
  PATIENCE,
  quantile,
  SCORE_KINDS,
  type ScoreScenario,
  simulateScores,
  TRAFFIC,
  windowedKsAlarms,
} from "../testkit/simulations/drift-scores.ts";
import { runSeries } from "../testkit/simulations/drift-series.ts";

const RUNS = 200;
const QUIET = 100_000;
const DAY = 24;

const count = (value: number) => (value < Infinity ? value.toLocaleString("en-US") : "none");
const spread = (delays: number[]) => `${count(quantile(delays, 0.5))} (${count(quantile(delays, 0.9))})`;
const row = (...cells: (string | number)[]) => console.log(`| ${cells.join(" | ")} |`);

function heading(title: string, ...columns: string[]): void {
  console.log(`\n${title}\n`);
  row(...columns);
  console.log(`|${"---|".repeat(columns.length)}`);
}

function printSeries(dataFolder: string): void {
  heading(
    "Server metrics and labels from the Numenta Anomaly Benchmark (Ahmad, Lavin, Purdy and Agha, 2017; MIT licence).",
    ...["Series", "Quiet rows", "Labelled rows", "Alarm row", "With block 1, tolerance 0"],
  );
  for (const { name, quiet, labelRows, alarm, strictAlarm } of runSeries(join(dataFolder, "nab-drift"))) {
    const alarms = [alarm, strictAlarm].map((at) => `${count(at)}${at < quiet ? " (early)" : ""}`);
    row(name, count(quiet), labelRows.map(count).join("; ") || "none", ...alarms);
  }
}

function printScores(): void {
  const usual = {
    kind: "continuous" as const,
    referenceSize: 500,
    streams: RUNS,
    quiet: QUIET,
    settings: GATE_DEFAULTS,
  };
  heading(`Streams of ${RUNS} that latch with no drift.`, "Traffic", "Defaults", "With block 1, tolerance 0");
  for (const traffic of Object.keys(TRAFFIC) as (keyof typeof TRAFFIC)[]) {
    const latched = (settings: DriftSettings) =>
      simulateScores({ ...usual, traffic, settings, shifts: [] }).falseAlarms;
    row(traffic, latched(GATE_DEFAULTS), latched(STRICTEST));
  }
  console.log(`\nA KS test on every window of 200 raises ${windowedKsAlarms(RUNS, 500, QUIET)} false alarms.`);

  heading(
    `Scores until the alarm, median (90th percentile), of ${RUNS} streams; "none" is over ${count(PATIENCE)}.`,
    ...["Scores", "Reference", "False alarms", "−2 SD", "+2 SD", "−1 SD", "+1 SD", "Stuck at 0.99"],
  );
  const cases: [string, Partial<ScoreScenario>][] = [
    ...(Object.keys(SCORE_KINDS) as ScoreScenario["kind"][]).map((kind): [string, Partial<ScoreScenario>] => [
      kind,
      { kind },
    ]),
    ["in runs of 30", { traffic: "runs of 30" }],
    ["in tasks of 5", { traffic: "tasks of 5" }],
    ["in tasks of 1 to 100", { traffic: "tasks of 1 to 100" }],
    ["continuous", { referenceSize: 100 }],
    ["continuous", { referenceSize: 5000 }],
    ["continuous; block 1, tolerance 0", { settings: STRICTEST }],
  ];
  for (const [title, changes] of cases) {
    const scenario: ScoreScenario = { ...usual, shifts: [-2, 2, -1, 1, "stuck"], ...changes };
    const { falseAlarms, delays } = simulateScores(scenario);
    row(title, count(scenario.referenceSize), falseAlarms, ...delays.map(spread));
  }
}

function printOutcomes(): void {
  heading(
    `Hours until the alarm, median (90th percentile), of ${RUNS} gates; "none" is over 30 days.`,
    ...["Harm is reported", "Decisions an hour", "False alarms", "Hours to the alarm"],
  );
  const habits = Object.keys(REPORTING) as OutcomeScenario["reporting"][];
  const cases = [
    ...[10, 1000].map((perHour) => ({ reporting: "at once" as const, perHour })),
    ...habits.map((reporting) => ({ reporting, perHour: 100 })),
  ];
  for (const { reporting, perHour } of cases) {
    // Whole weeks, so that harm rises just after a weekly batch: the longest wait.
    const scenario = { reporting, perHour, gates: RUNS, quietHours: 91 * DAY, harmfulHours: 30 * DAY };
    const { falseAlarms, delays } = simulateOutcomes(scenario);
    row(reporting, count(perHour), falseAlarms, spread(delays));
  }
}

function printHarm(): void {
  heading(
    "Of 2,000 gates at α = 5%, those that latch on outcomes / on samples / on either.",
    ...["Traffic", "At the limit, 50 rounds of 300", "At 1.25 times the limit", "At 3 times the limit, 300 calls"],
  );
  for (const tasks of Object.keys(TASKS) as (keyof typeof TASKS)[]) {
    const latched = (times: number, rounds: number) =>
      Object.values(simulateHarm({ tasks, times, rounds, gates: 2000, calls: 300 }))
        .map((share) => `${(100 * share).toFixed(1)}%`)
        .join(" / ");
    row(tasks, latched(1, 50), latched(1.25, 50), latched(3, 1));
  }
}

const [dataFolder] = process.argv.slice(2);
try {
  if (dataFolder) printSeries(dataFolder);
  else console.error("For the real series too: npm run bench:drift -- <the folder that holds nab-drift/>");
  printScores();
  printOutcomes();
  printHarm();
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
