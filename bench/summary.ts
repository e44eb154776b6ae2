import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { seededRandom } from "../core/index.ts";
import { GENESIS } from "../core/ledger/entries.ts";
import { checkMonth, DAY, deployMonth, iso, liveMonth } from "../testkit/month.ts";
import { ENTRY, median, timed } from "../testkit/operations/rig.ts";

// The summary: whether it is right over a long month, what rows it costs, and how its speed depends on the ledger's size.

const { values } = parseArgs({ options: { steps: { type: "string", default: "240" } } });

/** The rig, which also counts the rows of the sums, and hands the gate object entries as a shard would. */
const entry = ENTRY.replace(
  "const cursor = exec(...args);",
  (line) => `${line} if (/ (sums|summed) /.test(args[0])) count("summed", cursor.rowsWritten);`,
)
  .replace('if (entry === "call") args[0] =', (line) => `rig.spoken = args[0]; ${line}`)
  .replace(
    "    const faults = JSON.parse(",
    (line) => `    if (request.url.endsWith("/__sync")) {
      const sent = await request.json();
      return Response.json((await env.GATES.getByName(sent.gate).call(rig.spoken, "sync", [sent, true])).accepted);
    }\n${line}`,
  );

async function month() {
  const worker = await deployMonth({ entry });
  try {
    let rows = 0;
    const kill = async () => {
      rows += (await worker.rig()).counts.summed ?? 0;
      await worker.kill();
    };
    const steps = Number(values.steps);
    const lived = await liveMonth({ ...worker, kill }, { seed: 2, steps, callsPerStep: 20, killEvery: 24 });
    rows += (await worker.rig()).counts.summed ?? 0;
    const { calls, approvals } = await checkMonth(worker, lived, 200);
    const checks = lived.records.length;
    assert.ok(rows > 0);
    console.log(
      `The summary equals the export in 203 periods: ${checks} checks, ${calls} calls, ${approvals.opened} approvals.`,
    );
    console.log(`The sums wrote ${rows} rows, or ${(rows / checks).toFixed(3)} a check.`);
  } finally {
    await worker.stop();
  }
}

/** A tenth are asks, of 40 kinds. */
async function feed(worker, gate, decisions) {
  // From this the rig learns the protocol's version.
  await worker.ok("admin", "GET /admin/halts");
  const random = seededRandom(1);
  const began = Date.now() - 30 * DAY;
  const empty = { specs: [], labelled: [], marks: [], bytes: 0, retentionDays: 90, mayHold: false };
  for (let base = GENESIS; base.seq < decisions; ) {
    const entries = Array.from({ length: 2000 }, (_, position) => {
      const seq = base.seq + position + 1;
      const kind = Math.floor(400 * random());
      const answer =
        kind < 40
          ? { decision: "ASK", verdict: "ASK", reasonCode: "RULE_ASK", rule: `rule ${kind % 4}` }
          : { decision: "PASS", verdict: "CERTIFY", reasonCode: "RULES_CLEARED" };
      const head = { kind: "decision", doer: "default", status: "VALID", action: `tool ${kind}`, ...answer };
      return { seq, at: Math.floor(began + (seq / decisions) * 30 * DAY), hash: `${seq}`, head: JSON.stringify(head) };
    });
    assert.ok(
      await worker.ok(null, "POST /__sync", { gate, shard: "enam-0", askedAt: Date.now(), base, entries, ...empty }),
    );
    base = { seq: base.seq + 2000, hash: `${base.seq + 2000}` };
  }
}

async function speed() {
  const worker = await deployMonth({ entry });
  try {
    const sizes = { scored: 10_000, shop: 1_000_000 };
    const times = { scored: [] as number[], shop: [] as number[] };
    for (const [gate, size] of Object.entries(sizes)) await feed(worker, gate, size);
    for (let round = 0; round < 300; round++) {
      for (const gate of ["scored", "shop"] as const) {
        const route = `GET /admin/summary?gate=${gate}&since=${iso(Date.now() - 30 * DAY - 600_000)}`;
        const [{ calls }, ms] = await timed(() => worker.ok("admin", route));
        assert.equal(calls, sizes[gate]);
        times[gate].push(ms);
      }
    }
    const [small, large] = [median(times.scored), median(times.shop)];
    console.log(
      `A month of 10,000 decisions: ${small.toFixed(1)} ms. Of 1,000,000: ${large.toFixed(1)} ms. Ratio ${(large / small).toFixed(2)}.`,
    );
  } finally {
    await worker.stop();
  }
}

await month();
await speed();
