import { startOverNetwork } from "../testkit/console/console-setting.ts";
import { walkReview } from "../testkit/console/review-walk.ts";
import { scoreSource } from "../testkit/gates.ts";

// The tests' random walk through a review, at length and over more than one page. It is test code, and has no types.

const seeds = Number(process.argv[2] ?? 10);
if (!Number.isInteger(seeds) || seeds < 1) {
  console.error("usage: npm run bench:review -- [SEEDS]");
  process.exit(2);
}

const keys = [{ name: "other", scopes: ["label"] }];
const setting = await startOverNetwork({ "gates/scored/gate.ts": scoreSource() }, { key: "reviewer", keys });
const totals = new Map();
try {
  for (let seed = 1; seed <= seeds; seed++) {
    // A short sample is gone over many times, and a long one is read page by page.
    const decisions = seed % 2 ? 12 : 130;
    const met = await walkReview({ ...setting, gate: "scored" }, { seed, decisions, steps: 600 });
    for (const [what, count] of Object.entries(met)) totals.set(what, (totals.get(what) ?? 0) + count);
    console.error(`seed ${seed} of ${seeds}`);
  }
} finally {
  await setting.stop();
}
console.log(`The ledger held what was meant in ${seeds} walks.\n`);
console.log([...totals].map(([what, count]) => `${what}: ${count}`).join("\n"));
if (setting.problems.length > 0) throw new Error(setting.problems.join("\n"));
