import { meanAndError, runLoop } from "../testkit/loop/loop.ts";
import { ALPHA } from "../testkit/loop/population.ts";

// The closed-loop test at length: many more doers, each calibrated again on the traffic that it was then served.
// It is test code, and has no types.

const DOERS = 40;
const ROUNDS = [100, 100, 20];

const seeds = Number(process.argv[2] ?? 5);
if (!Number.isInteger(seeds) || seeds < 1) {
  console.error("usage: npm run bench:loop [-- SEEDS]");
  process.exit(2);
}

const percent = (share) => `${(100 * share).toFixed(2)}%`;
const risks = [[], []];
const totals = new Map();
for (let seed = 1; seed <= seeds; seed++) {
  const report = await runLoop({ seed, doers: DOERS, rounds: ROUNDS });
  for (const [round, ofRound] of risks.entries()) ofRound.push(...report.risks[round]);
  for (const [what, count] of Object.entries({ ...report.served, ...report.met })) {
    totals.set(what, (totals.get(what) ?? 0) + count);
  }
  console.error(`seed ${seed} of ${seeds}`);
}

console.log(
  `α = ${ALPHA}, ${seeds * DOERS} doers.\n\n| Calibrated on | Mean true risk | Standard error |\n|---|---|---|`,
);
for (const [round, title] of ["A VOID gate's traffic", "A calibrated gate's traffic"].entries()) {
  const { mean, error } = meanAndError(risks[round]);
  console.log(`| ${title} | ${percent(mean)} | ${percent(error)} |`);
  if (mean > ALPHA + 2 * error) process.exitCode = 1;
}
console.log(`\n${[...totals].map(([what, count]) => `${what}: ${count}`).join("\n")}`);
if (totals.get("unexpected") !== 0) process.exitCode = 1;
