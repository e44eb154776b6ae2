import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../core/index.ts";
import { ORIGINS, verifiedLedger } from "../operations/rig.ts";
import { eventually, inFlight } from "../worker.ts";
import { budgetsOf, DAY, payCheck, paySource, REGIONS, SWEPT_MS } from "./gates.ts";

const LIMIT = 20;
const CHECKS_A_POT = 50;
const CHANCE_OF_FAULT = 0.05;
const FAULTS = [
  { LEDGER: { how: "fail" } },
  { LEDGER: { how: "loseReply" } },
  { LEDGER: { how: "arriveLate", method: "append", ms: 50 } },
];
/** These strike the calls that objects make to each other. */
const INNER_FAULTS = [
  { APPROVALS: { how: "loseReply", method: "grant", once: true } },
  { APPROVALS: { how: "arriveLate", method: "grant", ms: 50, once: true } },
  { LEDGER: { how: "loseReply", method: "leftOfSlices", once: true } },
  { LEDGER: { how: "overloaded", method: "leftOfSlices", once: true } },
];

export const KILL_SOURCE = paySource(`budgets: [
  { name: "all", limit: 1e9, windowMs: ${DAY} },
  { name: "a pot", limit: ${LIMIT}, windowMs: ${DAY}, per: pot },
]`);

/** Kills the worker while checks drain one pot after another, and some lose their storage or its reply. */
export async function spendThroughKills(worker, { kills, clients, longestLifeMs }) {
  const random = seededRandom(3);
  const told = new Map();
  let isOver = false;
  const run = { sent: 0, answered: 0, failed: 0, unanswered: 0 };

  async function pay(pot, headers = {}) {
    // A pot may be charged for checks of which none is answered.
    if (!told.has(pot)) told.set(pot, 0);
    const answer = await worker.ok("harness", "POST /check", payCheck("kills", 1, pot), headers);
    told.set(pot, told.get(pot) + Number(answer.decision === "PASS"));
    return answer;
  }
  async function client(region) {
    while (!isOver) {
      const faults = random() < CHANCE_OF_FAULT ? FAULTS[Math.floor(FAULTS.length * random())] : {};
      if (random() < CHANCE_OF_FAULT)
        await worker.rig({ faults: INNER_FAULTS[Math.floor(INNER_FAULTS.length * random())] }).catch(() => {});
      const headers = { "x-faults": JSON.stringify(faults), "x-origin": JSON.stringify(ORIGINS[region]) };
      const answer = await pay(`pot-${Math.floor(run.sent++ / CHECKS_A_POT)}`, headers).catch(() => sleep(100));
      run[!answer ? "unanswered" : answer.reasonCode === "STORAGE_UNAVAILABLE" ? "failed" : "answered"]++;
    }
  }

  const working = Promise.all(Array.from({ length: clients }, (_, at) => client(REGIONS[at % 8])));
  try {
    for (let killed = 0; killed <= kills; killed++) {
      const before = run.answered;
      await eventually(() => run.answered > before + 2 * CHECKS_A_POT, 60_000);
      if (killed === kills) break;
      await sleep(longestLifeMs * random());
      await worker.kill();
    }
  } finally {
    isOver = true;
    await working;
  }
  await worker.rig({ faults: {} });

  // Whatever the ledger has no pass for must come back, and what a caller was told to spend must not.
  const recorded = (await verifiedLedger(worker, "kills")).filter(({ decision }) => decision === "PASS").length;
  const used = async () => (await budgetsOf(worker, "kills"))[0].used;
  const sum = () => [...told.values()].reduce((total, count) => total + count);
  await worker.ringAlarm("APPROVALS", "kills", SWEPT_MS);
  const report = { ...run, kills, pots: told.size, toldToPay: sum(), counted: await used(), recorded };
  assert(report.toldToPay <= report.counted && report.counted <= recorded, JSON.stringify(report));

  // What came back can be spent, and no more.
  await inFlight([...told.keys()], async (pot) => {
    while ((await pay(pot)).reasonCode !== "BUDGET_EXHAUSTED");
  });
  assert.equal(await used(), LIMIT * told.size);
  const mostFromOnePot = Math.max(...told.values());
  assert(mostFromOnePot <= LIMIT, `${mostFromOnePot} were paid from one pot`);
  return { ...report, mostFromOnePot };
}
