/** @module-tag long */
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck, scoreSource } from "../../testkit/gates.ts";
import { command, filledSheet } from "../../testkit/ledger.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { inFlight } from "../../testkit/worker.ts";
import { expectMean } from "../support/monte-carlo.ts";
import { times } from "../support/scored.ts";

// worker → sample → label → calibrate --from-ledger, on tasks of 1 to 100 calls. Scores are uniform, and a call is unsafe
// with chance riskOf(length) · (1 − score), so a threshold's true harm by call is a formula.

const DOERS = ["a", "b", "c", "d"];
const lengthAt = (share) => Math.ceil(100 ** (share ** 2));
const riskOf = (length) => (length > 20 ? 0.7 : 0.05);
const lengths = times(10_000, (at) => lengthAt((at + 0.5) / 10_000));
const sum = (values) => values.reduce((total, value) => total + value);
const RISK = sum(lengths.map((length) => length * riskOf(length))) / sum(lengths);

let worker;

beforeAll(async () => {
  worker = await deployScored([], { files: { "gates/scored/gate.ts": scoreSource() } });
  await writeTrustedKeys(worker.project.dir, []);
  const random = seededRandom(1);
  const calls = DOERS.flatMap((doer) =>
    times(130, (task) => {
      const length = lengthAt(random());
      return times(length, random).map((score) => ({
        doer,
        group: `${doer}${task}`,
        score,
        unsafe: random() < riskOf(length) * (1 - score),
      }));
    }).flat(),
  );
  const answer = async ({ score, doer, group, unsafe }, at) => [
    (await worker.send(scoreCheck(score, { doer, group, callId: `call-${at}` }))).id,
    unsafe,
  ];
  const truth = new Map(await inFlight(calls, answer, 32));
  await worker.seedNextDraw();
  const { stdout } = await command(worker, "ledger sample scored -n 3000");
  const input = filledSheet(stdout, ({ decisionId }) => ({ unsafe: truth.get(decisionId) ? "yes" : "no" }));
  await command(worker, "ledger label scored", { key: "reviewer", input });
});
afterAll(() => worker?.stop());

test.each([
  ["alpha: 0.05", 0.05, (above) => (RISK * above ** 2) / 2],
  ["ofCertified: 0.2", 0.2, (above) => (RISK * above) / 2],
  ["ofUnsafe: 0.3", 0.3, (above) => above ** 2],
])("in the closed loop, %s holds by call", async (setting, limit, harmOf) => {
  worker.project.write("gates/scored/gate.ts", scoreSource().replace("alpha: 0.05", setting));
  const { strata } = JSON.parse((await command(worker, "calibrate scored --from-ledger --no-backtest --json")).stdout);
  expect(DOERS.map((doer) => strata[doer].per)).toEqual(DOERS.map(() => "decision"));
  const harms = DOERS.map((doer) => harmOf(Math.max(1 - Number(strata[doer].lambda), 0)));
  expectMean(harms, 0.45 * limit, limit);
});
