import { setTimeout as sleep } from "node:timers/promises";
import { timed, traffic } from "./rig.ts";

/** US dollars for a million, on Cloudflare's paid plan. */
const PRICES = { workerRequests: 0.3, objectRequests: 0.15, rows: 1 };
const DAY = 86_400_000;
/** Long enough for a shard to send what it holds. */
const SETTLING_MS = 2500;

function total(counts, kind) {
  return Object.entries(counts).reduce((sum, [name, count]) => sum + (name.endsWith(kind) ? count : 0), 0);
}

export const rowsIn = (counts) => total(counts, "rows");

async function perCheck(worker, checks, work) {
  let ms;
  const counts = await worker.metering(async () => {
    [, ms] = await timed(work);
    await sleep(SETTLING_MS);
  });
  const rows = rowsIn(counts) / checks;
  const objectRequests = (total(counts, "calls") + total(counts, "alarms")) / checks;
  const dollars = PRICES.rows * rows + PRICES.objectRequests * objectRequests;
  return { perSecond: (1000 * checks) / ms, rows, objectRequests, dollars };
}

/** The rows that a check writes and the object requests that it makes, at three paces, and then to prune it. */
export async function measureCost(worker) {
  const send = traffic(worker, 1);
  await send(50);
  await sleep(SETTLING_MS);
  const paced = (checks, everyMs) => () =>
    Promise.all(Array.from({ length: checks }, (_, turn) => sleep(turn * everyMs).then(() => send(1, { width: 1 }))));
  const paces = {
    busy: await perCheck(worker, 20_000, () => send(20_000)),
    steady: await perCheck(worker, 200, paced(200, 100)),
    // A whole block of the drift test, so that the counting of its entries is included.
    quiet: await perCheck(worker, 20, async () => {
      await paced(20, 8000)();
      await sleep(8000 - SETTLING_MS);
    }),
  };
  const ledger = async () => (await worker.ok("admin", "GET /admin/gates/scored/ledger")).shards[0];
  const { bytes, head } = await ledger();
  await worker.advanceClock(91 * DAY);
  const pruning = await perCheck(worker, head.seq, async () => {
    await send(1);
    while ((await ledger()).pruned.seq < head.seq) await sleep(SETTLING_MS);
  });
  const priced = Object.entries(paces).map(([pace, used]) => [
    pace,
    { ...used, dollarsInAll: used.dollars + pruning.dollars + PRICES.workerRequests },
  ]);
  return { ...Object.fromEntries(priced), pruning, bytesPerCheck: bytes / head.seq };
}
