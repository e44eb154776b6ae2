import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { scoreCheck } from "../gates.ts";
import { tokenOf } from "../worker.ts";
import { YARD_SOURCE } from "../yard-worker.ts";
import { deployScored } from "./rig.ts";

const MIB = 2 ** 20;
const REMOTE_MS = 400;

const SLOW = `
import { defineScoreGate, remote } from "margingate";
import { z } from "zod";
export default defineScoreGate({
  context: z.object({ items: z.array(z.union([z.number(), z.string(), z.looseObject({})])) }),
  validator: remote({ version: "1", url: (env) => env.SLOW_URL }),
  rules: [{ name: "empty", verdict: "ASK", message: "No items.", fires: (_, { items }) => items.length === 0 }],
  timeoutMs: 30_000,
  risk: { alpha: 0.05 },
});`;

const STRICT = `
import { defineRuleGate } from "margingate";
import { z } from "zod";
const of = (items) => ({ args: z.object({ items }) });
export default defineRuleGate({
  actions: {
    objects: of(z.array(z.object({ sku: z.string(), count: z.int(), price: z.number() }))),
    bounded: of(z.array(z.number().min(1).multipleOf(2))),
    refined: of(z.array(z.number().refine((number) => number > 0))),
    named: of(z.record(z.string(), z.object({ sku: z.string(), count: z.int() }))),
    either: of(z.array(z.union([z.string(), z.boolean(), z.object({ sku: z.string() })]))),
  },
});`;

/** A worker with a Worker's heap, whose gate `slow` waits on a remote part. `options.entry` may be left undefined. */
export async function deployForFlood(options = {}) {
  const remote = createServer(async (asked, reply) => {
    await Promise.all([once(asked.resume(), "end"), sleep(REMOTE_MS)]);
    reply.end(JSON.stringify({ version: "1", scores: [0.9] }));
  });
  await once(remote.listen(0, "127.0.0.1"), "listening");
  process.env.MINIFLARE_WORKERD_V8_FLAGS = "--max-old-space-size=128";
  const worker = await deployScored(["scored"], {
    files: { "gates/slow/gate.ts": SLOW, "gates/strict/gate.ts": STRICT, "gates/yard/gate.ts": YARD_SOURCE },
    keys: ["second", "quiet"].map((name) => ({ name, scopes: ["check", "evidence"] })),
    bindings: { SLOW_URL: `http://127.0.0.1:${remote.address().port}/` },
    ...options,
  });
  const stop = async () => {
    await worker.stop();
    delete process.env.MINIFLARE_WORKERD_V8_FLAGS;
    remote.close();
  };
  return { ...worker, stop };
}

const filled = (item, bytes) => `[${`${item},`.repeat((bytes - 300) / (item.length + 1))}${item}]`;
export const checkWith = (gate, items) =>
  Buffer.from(`{"gate":"${gate}","candidates":[{"name":"call"}],"context":{"items":${items}}}`);

/** Legal checks, and how many of each are sent at once. */
export const FLOODS = [
  { name: "8 MiB of text", atOnce: 16, body: () => checkWith("slow", `["${"x".repeat(8 * MIB - 300)}€"]`) },
  { name: "8 MiB of numbers", atOnce: 16, body: () => checkWith("slow", filled("0.5", 8 * MIB)) },
  {
    name: "8 MiB of no stated length",
    atOnce: 16,
    chunked: true,
    body: () => checkWith("slow", filled('"text"', 8 * MIB)),
  },
  { name: "1 MiB of objects", atOnce: 12, body: () => checkWith("slow", filled("{}", MIB)) },
  { name: "objects keyed by number", atOnce: 12, body: () => checkWith("slow", filled('{"1000":0.5}', 90_000)) },
  { name: "1 MiB of numbers", atOnce: 12, body: () => checkWith("slow", filled("1", MIB)) },
  { name: "63 KB of objects", atOnce: 600, body: () => checkWith("slow", filled("{}", 63_000)) },
  { name: "63 KB of text", atOnce: 600, body: () => checkWith("slow", `["${"x".repeat(63_000)}"]`) },
];

/** Unlike `fetch`, this reads a reply that comes while the body is still being sent. */
export function post(worker, key, body, { chunked = false, path = "/check" } = {}) {
  const headers = { authorization: `Bearer ${tokenOf(key)}`, "content-type": "application/json" };
  return new Promise((resolve, reject) => {
    const sending = request(worker.url + path, { method: "POST", headers, agent: false }, (reply) =>
      resolve(json(reply).then((body) => ({ status: reply.statusCode, headers: reply.headers, body }))),
    );
    sending.on("error", reject);
    if (chunked) sending.write(body);
    sending.end(chunked ? undefined : body);
  });
}

/** Whether it was served. If not, it must have been told to come back. */
export function wasServed({ status, headers, body }) {
  if (status !== 200) assert.deepEqual([[429, 503].includes(status), headers["retry-after"]], [true, "1"], body.detail);
  else assert.equal(body.evaluation.error, undefined);
  return status === 200;
}

export function assertAlive(worker) {
  assert.equal(worker.workerd().signalCode ?? worker.workerd().exitCode, null, "workerd ran out of memory");
}

/**
 * Two keys send each kind of flood for `ms` in all, and retry when they are told to.
 * A third sends ordinary checks, none of which may be refused.
 */
export async function flood(worker, ms, floods = FLOODS) {
  const figures = [];
  for (const { name, atOnce, chunked, body } of floods) {
    const text = body();
    const until = Date.now() + ms / floods.length;
    const served = { harness: 0, second: 0, quiet: 0 };
    let refused = 0;
    async function sender(_, number) {
      const key = number % 2 ? "harness" : "second";
      do {
        if (wasServed(await post(worker, key, text, { chunked }))) served[key]++;
        else {
          refused++;
          if (Date.now() < until) await sleep(1000);
        }
      } while (Date.now() < until);
    }
    let isOver = false;
    const flooding = Promise.all(Array.from({ length: atOnce }, sender)).finally(() => (isOver = true));
    async function bystander() {
      for (; !isOver; await sleep(50), served.quiet++) {
        const reply = await post(worker, "quiet", JSON.stringify(scoreCheck(0.9, { callId: "same" })));
        assert.equal(reply.body.decision, "PASS", `${name}: ${reply.body.detail ?? reply.body.evaluation.error}`);
      }
    }
    await Promise.all([flooding, bystander()]);
    assertAlive(worker);
    figures.push({ name, ...served, refused });
  }
  return figures;
}
