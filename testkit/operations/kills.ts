import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../core/index.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { scoreCheck } from "../gates.ts";
import { eventually } from "../worker.ts";
import { deployScored, verifiedLedger } from "./rig.ts";

/** Checks and labels until it is told to stop, noting what was acknowledged. */
async function client(worker, number, run) {
  const random = seededRandom(number);
  for (let sent = 0; !run.over; sent++) {
    const score = random();
    // With a callId, a score that was counted twice would be taken for a repeat and not show.
    const answer = await worker.send(scoreCheck(score, { group: `${number}-${sent}` })).catch(() => sleep(50));
    if (!answer || answer.reasonCode === "STORAGE_UNAVAILABLE") continue;
    run.decisions.push(answer);
    if (random() > 0.25) continue;
    const outcome = { decisionId: answer.id, unsafe: random() < (1 - score) ** 2 };
    const report = () => worker.call("reviewer", "POST /outcomes", outcome).catch(() => undefined);
    await eventually(async () => (await report())?.status === 200, 90_000);
    run.labels.push({ ...outcome, harm: outcome.unsafe && answer.decision === "PASS" });
  }
}

const asItShips = () => deployScored(["scored"], { entry: undefined });

/** Kills the worker under load. Then holds the ledger and the monitor against what the clients were told. */
export async function surviveKills({ kills, clients, longestLifeMs, deploy = asItShips }) {
  const worker = await deploy();
  const run = { over: false, decisions: [], labels: [] };
  try {
    const random = seededRandom(7);
    const working = Promise.all(Array.from({ length: clients }, (_, number) => client(worker, number + 1, run)));
    for (let killed = 0; killed <= kills; killed++) {
      const before = run.decisions.length;
      await eventually(() => run.decisions.length > before + clients, 60_000);
      if (killed === kills) break;
      await sleep(longestLifeMs * random());
      await worker.kill();
    }
    run.over = true;
    await working;

    const { drift, doers } = await worker.ok("admin", "GET /admin/gates/scored");
    const entries = await verifiedLedger(worker);
    const decisions = entries.filter(({ kind }) => kind === "decision");
    const byId = new Map(decisions.map((entry) => [entry.id, entry]));
    assert.equal(new Set(decisions.map(({ group }) => group)).size, decisions.length, "a check was recorded twice");
    assert.equal(new Set(run.decisions.map(({ id }) => id)).size, run.decisions.length, "an id was given twice");
    for (const { id, decision } of run.decisions) assert.equal(byId.get(id)?.decision, decision, id);

    const stored = entries.filter(({ kind }) => kind === "label").map(({ of, label }) => `${of} ${label.unsafe}`);
    const told = run.labels.map(({ decisionId, unsafe }) => `${byId.get(decisionId).seq} ${unsafe}`);
    assert.deepEqual(stored.sort(), told.sort());

    const [{ scores, outcomes, latched }] = drift;
    const { CERTIFY, REJECT } = doers[0].verdicts;
    assert.deepEqual(
      [scores.seen, outcomes.trials, CERTIFY + REJECT],
      [decisions.length, decisions.length, decisions.length],
    );
    assert.deepEqual(
      { hits: outcomes.hits, labels: doers[0].labels.have, latched },
      { hits: run.labels.filter(({ harm }) => harm).length, labels: told.length, latched: null },
    );
    return { acknowledged: run.decisions.length, recorded: decisions.length, labels: told.length };
  } finally {
    run.over = true;
    await worker.stop();
  }
}

/** Kills a worker whose gate `scored` writes after the reply. What is lost must have been answered within a second. */
export async function loseOnlyTheLastSecond(worker, { kills, clients, lifeMs }) {
  const random = seededRandom(kills);
  const figures = { answered: 0, lost: 0, widestLossMs: 0 };
  const lives = [];
  for (let killed = 0; killed < kills; killed++) {
    const answers = [];
    let isAlive = true;
    async function client() {
      while (isAlive) {
        const sentAt = Date.now();
        const answer = await worker.send(scoreCheck(random())).catch(() => sleep(50));
        if (answer && answer.reasonCode !== "STORAGE_UNAVAILABLE")
          answers.push({ id: answer.id, sentAt, at: Date.now() });
      }
    }
    const working = Promise.all(Array.from({ length: clients }, client));
    await eventually(() => answers.some(({ id }) => parseDecisionId(id).late));
    await sleep(lifeMs * (0.5 + random() / 2));
    isAlive = false;
    await Promise.all([worker.kill(), working]);
    lives.push(answers);
  }
  await worker.drift();
  const ids = (await verifiedLedger(worker)).map(({ id }) => id);
  const recorded = new Set(ids);
  assert.equal(recorded.size, ids.length, "a check was recorded twice");
  for (const answers of lives) {
    const lost = answers.filter(({ id }) => !recorded.has(id));
    // The isolate answered each at some time between `sentAt` and `at`.
    const widthMs = Math.max(...lost.map(({ sentAt }) => sentAt)) - Math.min(...lost.map(({ at }) => at));
    assert(widthMs <= 1000, `the lost decisions span ${widthMs} ms`);
    assert(
      lost.every(({ id }) => parseDecisionId(id).late),
      "a decision that was written first is lost",
    );
    figures.answered += answers.length;
    figures.lost += lost.length;
    figures.widestLossMs = Math.max(figures.widestLossMs, widthMs);
  }
  return figures;
}
