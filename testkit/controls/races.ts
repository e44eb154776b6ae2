import assert from "node:assert/strict";
import { seededRandom } from "../../core/index.ts";
import { DAY, passes, payCheck, paySource, REGIONS } from "./gates.ts";

const RACERS = 64;
const LIMITS = { calls: 24, dollars: 1000 };

export const RACE_SOURCE = paySource(`budgets: [
  { name: "calls", limit: ${LIMITS.calls}, windowMs: ${DAY}, per: "group" },
  { name: "dollars", limit: ${LIMITS.dollars}, windowMs: ${DAY}, per: pot, amount: dollars, verdict: "REJECT" },
]`);

/** In each round 64 checks from 8 regions race for two new budgets, either of which may run out first. */
export async function race(worker, rounds) {
  const random = seededRandom(1);
  const report = { rounds, passed: 0, boundByCalls: 0, boundByDollars: 0 };
  for (let round = 0; round < rounds; round++) {
    const group = `round-${round}`;
    const send = (dollars, at, pot = group) => worker.send(payCheck("race", dollars, pot, { group }), REGIONS[at % 8]);
    const dollars = round % 2 ? 20 + Math.floor(20 * random()) : 45 + Math.floor(200 * random());
    const answers = await Promise.all(Array.from({ length: RACERS }, (_, at) => send(dollars, at)));
    const fit = Math.min(LIMITS.calls, Math.floor(LIMITS.dollars / dollars));
    assert.equal(passes(answers).length, fit, `passes of $${dollars} in round ${round}`);
    assert.equal(answers.filter(({ reasonCode }) => reasonCode === "BUDGET_EXHAUSTED").length, RACERS - fit);

    // The refused took from neither budget, so exactly the rest of the other one is left.
    const left = LIMITS.dollars - fit * dollars;
    if (fit < LIMITS.calls) {
      const rest = await Promise.all(Array.from({ length: LIMITS.calls }, (_, at) => send(1, at, `${group}-rest`)));
      assert.equal(passes(rest).length, LIMITS.calls - fit, `calls left in round ${round}`);
      report.boundByDollars++;
    } else {
      const spend = async (amount) =>
        (await worker.send(payCheck("race", amount, group, { group: `${group}-rest` }))).decision;
      assert.deepEqual([await spend(left + 1), await spend(left)], ["REJECT_BUDGET", "PASS"]);
      report.boundByCalls++;
    }
    report.passed += fit;
  }
  return report;
}
