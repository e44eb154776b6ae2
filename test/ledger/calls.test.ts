import { afterAll, beforeAll, expect, test } from "vitest";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { createClient, guard } from "../../client/index.ts";
import { allPages, command, jsonLines } from "../../testkit/ledger.ts";
import { GATE_SOURCE } from "../../testkit/loop/population.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { tokenOf } from "../../testkit/worker.ts";

let worker;
beforeAll(async () => {
  worker = await deployScored([], { files: { "gates/loop/gate.ts": GATE_SOURCE } });
  // So that `calibrate` makes a key of its own.
  await writeTrustedKeys(worker.project.dir, []);
});
afterAll(() => worker.stop());

const WORLD = { actors: ["me"], state: null };
const ARGS = { margin: 0.5, large: false };
const refresh = (doer) => worker.ok("harness", `PUT /gates/loop/sessions/${doer}`, WORLD);
const check = (doer, more = {}, headers = {}) => {
  const request = { gate: "loop", doer, session: doer, actor: "me", candidates: [{ name: "act", args: ARGS }] };
  return worker.ok("harness", "POST /check", { ...request, context: { blurred: false }, ...more }, headers);
};
const guarded = (doer, options) =>
  guard(() => "ran", {
    gate: createClient({ url: worker.url, key: tokenOf("harness") }).gate("loop"),
    ...{
      action: "act",
      doer,
      session: { id: doer, actor: "me", read: () => WORLD, refresh: "stale" },
      context: () => ({ blurred: false }),
    },
    ...options,
  });

/** The decisions that stand for calls, by the episodes and by a sample, which must agree. */
async function standing(doer) {
  const episodes = jsonLines((await command(worker, `ledger export loop --episodes --doer ${doer}`)).stdout);
  const { id } = await worker.ok("admin", "POST /admin/gates/loop/samples", { size: 100, doer });
  const sampled = jsonLines((await command(worker, `ledger export loop --episodes --sample ${id}`)).stdout);
  const ids = (all) => all.map(({ id, afterProbe }) => [id, afterProbe?.look.id]);
  expect(ids(sampled)).toEqual(ids(episodes));
  return ids(episodes);
}

test("a call's episode is its first decision that reached the threshold, else its first lasting one, else none", async () => {
  const send = (callId, more, headers) => check("a", { callId, ...more }, headers);
  const outage = { "x-faults": JSON.stringify({ SESSIONS: { how: "fail" } }) };
  const large = { candidates: [{ name: "act", args: { ...ARGS, large: true } }] };
  const transient = [await send("scored")];
  await refresh("a");
  await worker.advanceClock(61_000);
  transient.push(await send("scored"), await send("ruled", large), await send("never"), await send(undefined));
  await refresh("a");
  transient.push(await send("scored", {}, outage));
  expect(new Set(transient.map(({ reasonCode }) => reasonCode))).toEqual(
    new Set(["UNKNOWN_SESSION", "STALE_METRICS", "STORAGE_UNAVAILABLE"]),
  );

  await send("scored", { context: {} });
  const [scored, ruled] = [await send("scored"), await send("ruled", large)];
  await send("scored");
  await send("ruled", large);
  expect(await standing("a")).toEqual([
    [scored.id, undefined],
    [ruled.id, undefined],
  ]);
});

test("a second stage that followed a repeat belongs to the call", async () => {
  await refresh("b");
  const blurred = { callId: "c", context: { blurred: true } };
  const [first, repeat] = [await check("b", blurred), await check("b", blurred)];
  const child = await check("b", { callId: "c", stage: 2, parent: repeat.id });
  expect(await standing("b")).toEqual([[first.id, child.id]]);
});

test("a session that goes stale during the probe is refreshed, and the second stage still counts", async () => {
  const options = { context: ({ probe }) => ({ blurred: !probe }), probeOnAsk: true, askOn: [] };
  await refresh("c");
  await guarded("c", { ...options, probes: { look: () => worker.advanceClock(61_000) } })(ARGS);
  const decisions = await allPages(worker, "loop", "doer=c&order=oldest");
  expect(decisions.map(({ stage, reasonCode }) => `${stage} ${reasonCode}`)).toEqual([
    "1 CALIBRATION_VOID",
    "2 STALE_METRICS",
    "2 CALIBRATION_VOID",
  ]);
  expect(await standing("c")).toEqual([[decisions[0].id, decisions[2].id]]);
});

test("an approval answers for its own conversation's call, though another has the same id and action", async () => {
  const call = (group) =>
    guarded("d", { fields: () => ({ group }), waitMs: 0 })(ARGS, { callId: "call_0", resumed: true });
  const [mine, theirs] = [(await call("mine")).details.approval, (await call("theirs")).details.approval];
  expect(theirs.id).not.toBe(mine.id);
  await worker.ok("reviewer", `POST /approvals/${mine.id}/approve`, {});
  expect((await call("theirs")).details).toMatchObject({ why: "pending", approval: { id: theirs.id } });
  expect(await call("mine")).toBe("ran");
  expect((await call("mine")).details.why).toBe("used");
});

test("under observe nothing is sent again, so a call that ran on a stale or unknown session is scored without it", async () => {
  await worker.ok("admin", "PUT /admin/gates/loop/enforcement", { mode: "observe", doer: "e" });
  await worker.advanceClock(5000);
  const unknown = await check("e", { callId: "unknown" });
  await refresh("e");
  await worker.advanceClock(61_000);
  const stale = await check("e", { callId: "stale" });
  expect([unknown, stale]).toMatchObject([
    { decision: "PASS", reasonCode: "UNKNOWN_SESSION" },
    { decision: "PASS", reasonCode: "STALE_METRICS" },
  ]);
  expect(await standing("e")).toEqual([
    [unknown.id, undefined],
    [stale.id, undefined],
  ]);
  const { stdout } = await command(worker, "calibrate loop --from-ledger --doer e --all --json");
  expect(JSON.parse(stdout).strata.e).toMatchObject({ have: 2, counts: { episodes: 2, failed: 0 } });
});

test("labels on the refusals of calls that were sent again never lead to calibrating on the labelled alone", async () => {
  for (let at = 0; at < 30; at++) {
    const { id } = await check("f", { callId: `${at}`, session: "unknown" });
    if (at === 0) await refresh("f");
    await check("f", { callId: `${at}` });
    if (at % 2) await worker.ok("reviewer", "POST /outcomes", { decisionId: id, unsafe: false });
  }
  const { stdout } = await command(worker, "calibrate loop --from-ledger --json");
  expect(JSON.parse(stdout).strata.f.counts).toMatchObject({ episodes: 30, unlabelled: 15 });
});
