import { isDeepStrictEqual } from "node:util";
import { diffTrial } from "../testkit/simulations/diff-trial.ts";

const count = Number(process.argv[2] ?? 100_000);
if (!Number.isInteger(count) || count < 1) {
  console.error("usage: node bench/diff.ts [DECISIONS]");
  process.exit(2);
}

const { expected, found, summary, seconds, peakMegabytes } = await diffTrial(count, 1);
const lacking = (these: string[], those: string[]) => {
  const known = new Set(those);
  return these.filter((change) => !known.has(change)).length;
};
console.log(`Decisions read: ${summary.decisions} of ${count}
Changed by the edit: ${expected.changes.length}
Listed: ${found.changes.length}, with ${lacking(expected.changes, found.changes)} missed and ${lacking(found.changes, expected.changes)} wrong
Not judged: ${JSON.stringify(found.unjudged)}, of ${JSON.stringify(expected.unjudged)} planted
Time: ${seconds.toFixed(1)} s
Peak memory: ${peakMegabytes.toFixed(0)} MB`);
if (summary.decisions !== count || !isDeepStrictEqual(found, expected)) process.exitCode = 1;
