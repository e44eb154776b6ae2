import assert from "node:assert/strict";
import { deployScored, median, timed } from "../operations/rig.ts";
import { eventually, inFlight } from "../worker.ts";
import { DAY, gateFiles, passes, payCheck, paySource, SWEPT_MS } from "./gates.ts";

const VALUES_A_FILL = 1000;
const FEW = 10;
const USUAL = paySource(`budgets: [{ name: "a pot", limit: 1e6, windowMs: ${DAY}, per: pot }]`);
// The same budget a thousand times over, so that one real check gives it a thousand values. Counts go by its name.
const FILLING = `${USUAL.replace("export default", "const gate =")}
const copy = (_, at) => ({ ...gate.budgets[0], per: (action) => pot(action) + "-" + at });
export default { ...gate, budgets: Array.from({ length: ${VALUES_A_FILL} }, copy) };`;

/** Holds a budget with `values` distinct `per` values against one with ten, and then lets their window pass. */
export async function manyValues({ values, turns }) {
  const worker = await deployScored([], { files: gateFiles({ many: FILLING, few: USUAL }) });
  const megabytes = async () => (await worker.rig()).bytes["APPROVALS many"] / 1e6;
  const fills = values / VALUES_A_FILL;
  async function pay(gate, pots, width) {
    const answers = await inFlight(pots, (pot) => worker.send(payCheck(gate, 1, pot)), width);
    assert.equal(passes(answers).length, pots.length);
  }
  try {
    await pay(
      "many",
      Array.from({ length: fills }, (_, at) => `${at}`),
      1,
    );
    worker.project.write("gates/many/gate.ts", USUAL);
    for (let swept = 0; swept < values; swept += 50_000) await worker.ringAlarm("APPROVALS", "many", SWEPT_MS);
    await worker.redeploy();

    const sides = { many: { ms: [], reads: [], rows: [], calls: [] }, few: { ms: [], reads: [], rows: [], calls: [] } };
    for (let turn = 0; turn < 2 * turns; turn++) {
      const gate = turn % 2 ? "few" : "many";
      const potOf = (at) => (gate === "few" ? `${at}` : `${(at * 7919) % fills}-${(at * 31) % VALUES_A_FILL}`);
      const pots = Array.from({ length: FEW }, (_, at) => potOf(at));
      // The slices run out and come back, so that each check goes to its account and no recall is counted with it.
      await worker.advanceClock(SWEPT_MS);
      for (const each of ["many", "few"]) await worker.ringAlarm("APPROVALS", each, 0);
      let ms;
      const counts = await worker.metering(async () => ([, ms] = await timed(() => pay(gate, pots, 1))));
      sides[gate].ms.push(ms / FEW);
      for (const what of ["reads", "rows", "calls"]) sides[gate][what].push(counts[`APPROVALS ${what}`] / FEW);
    }
    const medians = (side) => Object.fromEntries(Object.entries(side).map(([what, each]) => [what, median(each)]));
    const timeRatio = median(sides.many.ms.map((ms, turn) => ms / sides.few.ms[turn]));

    const fullMb = await megabytes();
    await worker.advanceClock(1.1 * DAY);
    await pay("many", ["late"], 1);
    await worker.ringAlarm("APPROVALS", "many", 0);
    await eventually(async () => (await megabytes()) < 0.2, 20_000 + values / 2);
    return {
      values,
      many: medians(sides.many),
      few: medians(sides.few),
      timeRatio,
      fullMb,
      lapsedMb: await megabytes(),
    };
  } finally {
    await worker.stop();
  }
}
