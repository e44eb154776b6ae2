import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { WORKER_NAME } from "../../cli/local-worker.ts";
import { eventually } from "../worker.ts";
import { deployScored, median, traffic } from "./rig.ts";

const MB = 2 ** 20;

/** The isolate's heap after a full collection, and the whole process's resident size, in MiB. */
async function memoryOf(worker) {
  const socket = new WebSocket(new URL(`/core:user:${WORKER_NAME}`, await worker.local.miniflare.getInspectorURL()));
  await once(socket, "open");
  const ask = (id, method) =>
    new Promise((resolve) => {
      socket.addEventListener("message", ({ data }) => JSON.parse(data).id === id && resolve(JSON.parse(data).result));
      socket.send(JSON.stringify({ id, method }));
    });
  // V8 queues the collection, and workerd runs that queue only when it has a request to serve.
  let collected = false;
  void ask(1, "HeapProfiler.collectGarbage").then(() => {
    collected = true;
  });
  await eventually(async () => (await worker.ok(null, "GET /health")) && collected);
  const { usedSize } = await ask(2, "Runtime.getHeapUsage");
  socket.close();
  const kilobytes = Number(execFileSync("ps", ["-o", "rss=", "-p", String(worker.workerd().pid)]));
  return { heap: usedSize / MB, resident: kilobytes / 1024 };
}

/**
 * Two workers, as they ship: one serves `early` checks and the other `late`. Their latencies are then taken in turns,
 * so that whatever else the machine is doing falls on both.
 */
export async function endure({ early, late, rounds, perRound, onProgress = (_) => {} }) {
  const start = () => deployScored(["scored"], { entry: undefined, inspectorPort: 0 });
  const old = await start();
  let young;
  try {
    young = await start();
    const memory = [];
    const sendToOld = traffic(old, 1);
    let checks = 0;
    for (const until of [early, (early + late) / 2, late]) {
      await sendToOld(until - checks);
      checks = until;
      memory.push({ checks, ...(await memoryOf(old)) });
      onProgress(memory.at(-1));
    }
    const { scores, latched } = await old.drift();
    assert.deepEqual({ seen: scores.seen, latched }, { seen: late, latched: null });

    const sendToYoung = traffic(young, 1);
    await sendToYoung(early);
    // Both have had the inspector attached and their heap collected.
    await memoryOf(young);
    const pairs = [];
    for (let round = 0; round < rounds; round++) {
      // Each goes first as often as second, since a worker's sync runs on into the other's turn.
      const turns = round % 2 === 0 ? [sendToYoung, sendToOld] : [sendToOld, sendToYoung];
      const ms = new Map();
      for (const send of turns) ms.set(send, median(await send(perRound)));
      pairs.push({ early: ms.get(sendToYoung), late: ms.get(sendToOld) });
    }
    const ratios = pairs.map(({ early, late }) => late / early).sort((a, b) => a - b);
    const [earlyMs, lateMs] = ["early", "late"].map((age) => median(pairs.map((pair) => pair[age])));
    // The ranks that hold a median 95 times in 100.
    const interval = [-1, 1].map((side) => ratios[Math.round(rounds / 2 + side * Math.sqrt(rounds))]);
    return { memory, earlyMs, lateMs, ratio: median(ratios), interval };
  } finally {
    await Promise.all([old.stop(), young?.stop()]);
  }
}
