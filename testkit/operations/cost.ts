import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck } from "../gates.ts";
import { eventually, inFlight } from "../worker.ts";
import { deployScored, timed } from "./rig.ts";

/** US dollars for a million, on Cloudflare's paid plan. An object that is awake counts as 128 MB. */
const PRICES = { workerRequests: 0.3, objectRequests: 0.15, rows: 1, awakeSeconds: 12.5 * 0.128 };
const DAY = 86_400_000;
const CALLS_A_TASK = 20;

const KINDS = {
  plain: "",
  budget: `budgets: [{ name: "calls", limit: 1e9, windowMs: ${DAY} }],`,
  "budget by group": `budgets: [{ name: "calls", limit: 1000, windowMs: ${DAY}, per: "group" }],`,
};

function total(counts, kind) {
  return Object.entries(counts).reduce((sum, [name, count]) => sum + (name.endsWith(kind) ? count : 0), 0);
}

export const rowsIn = (counts) => total(counts, "rows");

/** Waits until the shard's alarm is set for its next pruning. Asking keeps no object awake. */
async function rest(worker) {
  const nextAlarm = () => sleep(500).then(() => worker.inObject("LEDGER", "scored/enam-0", "alarmTime"));
  await eventually(async () => (await nextAlarm()) > Date.now() + 60_000, 60_000);
}

/** What `work` uses for each of `count`, from a shard at rest until it rests again. */
async function usedBy(worker, count, work, workerRequests = 1) {
  let ms;
  const counts = await worker.metering(async () => {
    [, ms] = await timed(work);
    await rest(worker);
  });
  const used = {
    workerRequests,
    rows: rowsIn(counts) / count,
    objectRequests: (total(counts, "calls") + total(counts, "alarms")) / count,
    awakeSeconds: total(counts, "awake ms") / 1000 / count,
  };
  const dollars = Object.entries(used).reduce((sum, [what, amount]) => sum + PRICES[what] * amount, 0);
  return { perSecond: (1000 * count) / ms, ...used, dollars };
}

async function costOf(worker, kind) {
  const random = seededRandom(1);
  let sent = 0;
  async function send() {
    const group = `task-${Math.floor(sent / CALLS_A_TASK)}`;
    const answer = await worker.send(scoreCheck(random(), { callId: `call-${sent++}`, group }));
    assert.notEqual(answer.reasonCode, "STORAGE_UNAVAILABLE", answer.evaluation.error);
  }
  const paced = (checks, everyMs) => () =>
    Promise.all(Array.from({ length: checks }, (_, turn) => sleep(turn * everyMs).then(send)));
  await inFlight(new Array(40), send);
  await rest(worker);
  const paces = {
    busy: await usedBy(worker, 20_000, () => inFlight(new Array(20_000), send, 32)),
    steady: await usedBy(worker, 600, paced(600, 100)),
    // A whole block of the drift test, so that the counting of its entries is included.
    quiet: await usedBy(worker, 20, paced(20, 8000)),
    sparse: await usedBy(worker, 4, () => inFlight(new Array(4), () => send().then(() => rest(worker)), 1)),
  };
  const ledger = async () => (await worker.ok("admin", "GET /admin/gates/scored/ledger")).shards[0];
  const { bytes, head } = await ledger();
  await worker.advanceClock(91 * DAY);
  const prune = async () => {
    await send();
    while ((await ledger()).pruned.seq < head.seq) await sleep(1000);
  };
  const pruning = await usedBy(worker, head.seq, prune, 0);
  return [
    ...Object.entries(paces).map(([pace, used]) => ({
      kind,
      pace,
      ...used,
      withPruning: used.dollars + pruning.dollars,
    })),
    { kind, pace: "pruning", ...pruning, bytesPerCheck: bytes / head.seq },
  ];
}

/** A refusal, its approval and the pass, with a person who answers at once. */
async function costOfApprovals(worker) {
  async function approve(_, call) {
    const request = scoreCheck(0.001, { group: `task-${call}`, callId: "1", askOn: ["ASK", "REJECT_ACTION"] });
    const { id } = (await worker.send(request)).approval;
    const waiting = worker.ok("harness", `GET /approvals/${id}?wait=60`);
    await worker.ok("reviewer", `POST /approvals/${id}/approve`, {});
    await waiting;
    assert.equal((await worker.send({ ...request, resumed: true })).decision, "PASS");
  }
  await worker.send(scoreCheck(0.9));
  await rest(worker);
  return [{ kind: "approval", ...(await usedBy(worker, 40, () => inFlight(new Array(40), approve, 1), 4)) }];
}

/** The rows, object requests and waking time of a check, by kind of gate and pace. They mostly wait, so they run together. */
export async function measureCost() {
  async function withWorker(more, measure) {
    const worker = await deployScored(["scored"], { more });
    return measure(worker).finally(() => worker.stop());
  }
  const checks = Object.entries(KINDS).map(([kind, more]) => withWorker(more, (worker) => costOf(worker, kind)));
  return (await Promise.all([...checks, withWorker("", costOfApprovals)])).flat();
}
