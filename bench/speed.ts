import { mkdtemp, realpath, rm } from "node:fs/promises";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { calibration } from "./speed/calibration.ts";
import { formatRow, HEADER, type Row } from "./speed/compare.ts";
import { afterIdling, atADistance, countedAtADistance } from "./speed/distance.ts";
import { withHistory } from "./speed/growth.ts";
import { hookStart } from "./speed/hook.ts";
import { inNode, inWorkerd, thresholdSearch } from "./speed/in-process.ts";
import { firstCheck, overHttp } from "./speed/over-http.ts";
import { throughProxy } from "./speed/proxy.ts";
import { pythonGuard } from "./speed/python.ts";
import { pythonAdapters } from "./speed/python-adapters.ts";
import { againstOpa, countedThroughput } from "./speed/served.ts";

const PARTS = new Map<string, (scratch: string) => AsyncGenerator<Row | string>>([
  ["node", inNode],
  ["workerd", inWorkerd],
  ["threshold", thresholdSearch],
  ["calibrate", calibration],
  ["http", overHttp],
  ["serve", againstOpa],
  ["budgets", countedThroughput],
  ["far-budgets", countedAtADistance],
  ["distance", atADistance],
  ["idle", afterIdling],
  ["cold", firstCheck],
  ["python", pythonGuard],
  ["python-adapters", pythonAdapters],
  ["hook", hookStart],
  ["proxy", throughProxy],
  ["history", withHistory],
]);

const wanted = process.argv.length > 2 ? process.argv.slice(2) : [...PARTS.keys()];
if (!wanted.every((name) => PARTS.has(name))) {
  console.error(`usage: npm run bench [-- ${[...PARTS.keys()].join(" ")}]`);
  process.exit(2);
}

const scratch = await realpath(await mkdtemp(join(tmpdir(), "margingate-")));
const notes: string[] = [];
console.log(
  `${cpus()[0]?.model}, ${availableParallelism()} cores, Node ${process.version}. Medians, with quartiles.\n\n${HEADER}`,
);
try {
  for (const name of wanted) {
    for await (const found of PARTS.get(name)?.(scratch) ?? []) {
      if (typeof found === "string") notes.push(found);
      else console.log(formatRow(found));
    }
  }
  console.log(`\n${notes.join("\n")}`);
} finally {
  await rm(scratch, { recursive: true, force: true });
}
