import assert from "node:assert/strict";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { json } from "node:stream/consumers";
import { seededRandom } from "../../core/index.ts";
import { entryHash, GENESIS } from "../../core/ledger/entries.ts";
import { formatDecisionId } from "../../core/ledger/ids.ts";
import { scoreCheck, scoreEpisodes, scoreSource } from "../gates.ts";
import { deployProject, eventually, inFlight, tokenOf } from "../worker.ts";

export const ENTRY = readFileSync(new URL("entry.js", import.meta.url), "utf8");

/** Where a request must come from to land in each region. */
export const ORIGINS = {
  wnam: { continent: "NA", longitude: "-122" },
  enam: { continent: "NA", longitude: "-74" },
  sam: { continent: "SA", longitude: "-46" },
  weur: { continent: "EU", longitude: "2" },
  eeur: { continent: "EU", longitude: "21" },
  apac: { continent: "AS", longitude: "139" },
  oc: { continent: "OC", longitude: "151" },
  afr: { continent: "AF", longitude: "28" },
};

/** Runs `start`, and gives the workerd process that it spawned beside its result. */
async function spawning(start) {
  const children = [];
  const note = ({ process }) => children.push(process);
  subscribe("child_process", note);
  try {
    return [await start(), children.findLast(({ spawnfile }) => /workerd(\.exe)?$/.test(spawnfile))];
  } finally {
    unsubscribe("child_process", note);
  }
}

/** Calibrated score gates, served through entry.js unless `options.entry` is given as undefined. */
export async function deployScored(names = ["scored"], { more = "", files = {}, ...options } = {}) {
  const sources = Object.fromEntries(names.map((name) => [`gates/${name}/gate.ts`, scoreSource(more)]));
  const episodes = { ...Object.fromEntries(names.map((name) => [name, scoreEpisodes(2000)])), ...options.episodes };
  let [worker, workerd] = await spawning(() =>
    deployProject({ ...sources, ...files }, { entry: ENTRY, ...options, episodes }),
  );
  const agent = new Agent({ keepAlive: true });
  const rig = (changes = {}) => worker.ok(null, "POST /__rig", changes);
  return {
    ...worker,
    rig,
    workerd: () => workerd,
    async restart(changes = {}) {
      [, workerd] = await spawning(() => worker.restart(changes));
    },
    async redeploy() {
      [, workerd] = await spawning(() => worker.redeploy());
    },
    /** Miniflare starts another at the same address. */
    async kill() {
      [, workerd] = await spawning(async () => {
        workerd.kill("SIGKILL");
        await once(workerd, "exit");
        await eventually(() => worker.ok(null, "GET /health").catch(() => false), 60_000);
      });
    },
    /**
     * A draw ranks calls by their ids and a random salt. This fixes the next sample's id and salt, so each draw from
     * one gate needs a seed of its own.
     */
    seedNextDraw: (seed = "1") => rig({ uuids: [seed, `${seed}-salt`] }),
    async advanceClock(ms) {
      await rig({ clockShift: (await rig()).clockShift + ms });
    },
    /** Runs an object's alarm now, as if it were `aheadMs` later. */
    ringAlarm: (binding, name, aheadMs) => worker.ok(null, "POST /__alarm", { binding, name, aheadMs }),
    /** Calls one of the methods that entry.js adds to an object, such as `abort`. */
    inObject: async (binding, name, method) =>
      (await worker.ok(null, "POST /__object", { binding, name, method })).result,
    /** `check` at a fraction of the cost of `fetch`, so that the load falls on the worker. */
    send: (body, region = "enam") =>
      new Promise((resolve, reject) => {
        const headers = {
          authorization: `Bearer ${tokenOf("harness")}`,
          "content-type": "application/json",
          "x-origin": JSON.stringify(ORIGINS[region]),
        };
        const read = (reply) =>
          reply.statusCode === 200 ? resolve(json(reply)) : reject(new Error(`status ${reply.resume().statusCode}`));
        request(`${worker.url}/check`, { method: "POST", agent, headers }, read)
          .on("error", reject)
          .end(JSON.stringify(body));
      }),
    /** What the meters count while `work` runs. */
    async metering(work) {
      await rig({ counts: {} });
      await work();
      return (await rig()).counts;
    },
    drift: async (gate = "scored") => (await worker.ok("admin", `GET /admin/gates/${gate}`)).drift[0],
    stop() {
      agent.destroy();
      return worker.stop();
    },
  };
}

/** The head of every entry, once each shard's chain is seen to lead to the head that the gate object holds. */
export async function verifiedLedger(worker, gate = "scored") {
  const heads = [];
  for (const { shard, head, breaks } of (await worker.ok("admin", `GET /admin/gates/${gate}/ledger`)).shards) {
    assert.deepEqual(breaks, []);
    let last = GENESIS;
    for (let more = true; more; ) {
      const { entries } = await worker.ok("admin", `GET /admin/gates/${gate}/ledger/${shard}?after=${last.seq}`);
      for (const entry of entries) {
        last = { seq: last.seq + 1, hash: entryHash(last.hash, entry) };
        assert.deepEqual({ seq: entry.seq, hash: entry.hash }, last);
        const stored = JSON.parse(entry.head);
        heads.push({ ...stored, shard, seq: entry.seq, id: formatDecisionId({ gate, shard, ...last, ...stored }) });
      }
      more = entries.length > 0;
    }
    assert.deepEqual(last, head);
  }
  return heads;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Gives `work`'s result and how many milliseconds it took. */
export async function timed(work) {
  const began = performance.now();
  return [await work(), performance.now() - began];
}

/** Gives a function that sends `count` healthy checks, each a call of its own, and gives their latencies. */
export function traffic(worker, seed, more = {}) {
  const random = seededRandom(seed);
  let sent = 0;
  async function one(region) {
    const request = scoreCheck(random(), { callId: `${seed}-${sent++}`, ...more });
    const [answer, ms] = await timed(() => worker.send(request, region));
    assert.notEqual(answer.reasonCode, "STORAGE_UNAVAILABLE", answer.evaluation.error);
    return ms;
  }
  return (count, { width = 32, region = "enam" } = {}) => inFlight(new Array(count).fill(region), one, width);
}
