import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { decide, loadCalibration } from "margingate";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { TRUSTED_KEYS_FILE } from "../../cli/project/layout.ts";
import { createClient, guard } from "../../client/index.ts";
import { fillCheck, scoreCheck } from "../../testkit/gates.ts";
import { command, jsonLines } from "../../testkit/ledger.ts";
import { ENTRY } from "../../testkit/operations/rig.ts";
import { makeProject } from "../../testkit/project.ts";
import { inFlight, SHORT_LEASE, serveProject } from "../../testkit/worker.ts";
import { runJob } from "../client/agents/job.ts";

// Each recording is what a released version stored, made by record.ts.

const RELEASES = readdirSync(import.meta.dirname).filter((name) => name.endsWith(".json.br"));

test("every release is among the recordings", () =>
  expect(RELEASES).toEqual(["0d31e63", "1cdb829", "57f0ba3"].map((commit) => `${commit}.json.br`)));

const LATEST = "1cdb829.json.br";
for (const name of RELEASES)
  describe(`what ${name} stored`, { tags: name === LATEST ? [] : ["long"] }, () => testRelease(name));

function testRelease(name) {
  const then = JSON.parse(brotliDecompressSync(readFileSync(join(import.meta.dirname, name))).toString());
  let worker;

  async function serve(options = {}) {
    const files = Object.entries(then.files).map(([path, base64]) => [path, Buffer.from(base64, "base64")]);
    return serveProject(await makeProject(Object.fromEntries(files)), { keyring: then.keyring, ...options });
  }

  beforeAll(async () => {
    worker = await serve(SHORT_LEASE);
  });
  afterAll(() => worker?.stop());

  test("is not left behind by a jurisdiction that is set with the upgrade", async () => {
    const moved = await serve({ entry: ENTRY, bindings: { MARGINGATE_JURISDICTION: "eu" } });
    onTestFinished(() => moved.stop());
    const halt = async () => (await moved.call("admin", "POST /admin/halt", { reason: "a test", doer: "x" })).status;
    expect([(await moved.check(scoreCheck(0.99))).reasonCode, await halt()]).toEqual(["STORAGE_UNAVAILABLE", 503]);
    await moved.restart({ bindings: {} });
    expect([(await moved.check(scoreCheck(0.99))).decision, await halt()]).toEqual(["PASS", 200]);
  });

  test("its decisions are found by rule and action, and a summary says that it does not count them", async () => {
    const list = async (filter) =>
      (await worker.ok("admin", `GET /admin/gates/tank/decisions?limit=1000&${new URLSearchParams(filter)}`)).decisions;
    const all = await list({});
    const ruled = all.filter(
      ({ reasonCode, evaluation }) => reasonCode === "RULE_ASK" && evaluation.objections[0].name === "large",
    );
    expect(ruled.length).toBeGreaterThan(0);
    expect(await list({ rule: "large", action: "fill" })).toEqual(ruled);
    expect(await list({ action: "fill" })).toEqual(all.filter(({ subject }) => subject?.name === "fill"));
    const { gates } = await worker.ok("admin", `GET /admin/summary?gate=tank&since=${all.at(-1).at}`);
    expect(gates).toMatchObject([{ countedSince: expect.any(String), approvals: { opened: 0, pending: 0 } }]);
  });

  const doerNow = async (name) =>
    (await worker.ok("admin", "GET /admin/gates/scored")).doers.find(({ doer }) => doer === name);

  /** The counts are stored. Their evidence is worked out, against the limit itself. */
  const counted = ({ outcomes: { evidence: _, ...outcomes }, ...drift }) => ({
    ...drift,
    outcomes: { ...outcomes, expectedRate: 0.05 },
  });

  /** What the first release got wrong: it counted labels by decision, and showed a latched score gate's unused threshold. */
  function corrected({ mend: _, mendSteps: __, ...shown }) {
    // The steps are advice that each release words anew. They are not stored.
    const doer = shown.drift ? { ...shown, drift: counted(shown.drift) } : shown;
    if (name !== "0d31e63.json.br") return doer;
    if (doer.doer === "grouped") return { ...doer, labels: { have: 12, need: 19 } };
    if (doer.status !== "DEGRADED") return doer;
    const { threshold } = then.answered.find(({ request }) => request.doer === doer.doer).answer.evaluation;
    return {
      ...doer,
      threshold,
      calibratedThreshold: doer.threshold,
      drift: { ...doer.drift, raisedBy: threshold - doer.threshold },
    };
  }

  /** Without what is a window on the present. */
  function lasting({ traffic: _, shards, doers, drift, mend: __, ...rest }) {
    if (!doers) return rest;
    const heads = shards.map(({ shard, head, breaks }) => ({ shard, head, breaks }));
    // It showed a default, which is now to count by call.
    const { groupLoss: ___, ...risk } = rest.risk;
    return {
      ...rest,
      risk,
      shards: heads,
      doers: doers.map(corrected),
      drift: drift.map(({ raisedBy: _, ...kept }) => counted(kept)),
    };
  }

  test.each(Object.entries(then.reads))("%s reads as it did", async (route, reply) => {
    expect(await worker.ok("admin", `GET ${route}`)).toMatchObject(lasting(reply));
  });

  test("its chains verify, its artefacts validate, and its episodes export as they did", async () => {
    for (const line of ["ledger verify scored", "ledger verify tank", "validate scored"]) {
      expect(await command(worker, line), line).toMatchObject({ code: 0 });
    }
    // Its rule compares a field that has no schema.
    expect(JSON.parse((await command(worker, "validate tank --json")).stdout)).toMatchObject({
      gates: [{ state: "ok" }],
      errors: [expect.stringContaining('"large" reads args.litres')],
    });
    expect(jsonLines((await command(worker, "ledger export tank --episodes")).stdout)).toEqual(then.episodes);
  });

  test("a new sample keeps an old second stage with its first", async () => {
    const { id } = await worker.ok("admin", "POST /admin/gates/tank/samples", { size: 100 });
    const { decisions } = await worker.ok("admin", `GET /gates/tank/samples/${id}`);
    expect(decisions.map(({ id }) => id)).toEqual(expect.arrayContaining(then.probed));
  });

  test("checks get the answers they got: bounds, the latch, modes and the move in flight", async () => {
    const essence = ({ id: _, evaluation: { labels: __, ...evaluation }, ...rest }) => ({ ...rest, evaluation });
    for (const { request, answer } of then.answered)
      expect(essence(await worker.check(request))).toEqual(essence(answer));
    expect(then.answered.map(({ answer }) => answer.reasonCode)).toEqual(
      expect.arrayContaining(["CERTIFIED", "DRIFT_ALARM", "MOVE_IN_FLIGHT"]),
    );
    expect((await worker.call("confined", "POST /check", scoreCheck(0.9))).status).not.toBe(200);
    expect((await worker.check(then.approvals.pending.request, "confined")).decision).toBe("ASK");
  });

  test("its approvals are found by their calls, and a token passes once", async () => {
    for (const state of ["pending", "denied", "used"]) {
      const { id, request } = then.approvals[state];
      expect((await worker.check({ ...request, overrideToken: undefined, resumed: true })).approval.id).toBe(id);
    }
    const { approved, used } = then.approvals;
    expect((await worker.check(used.request)).override).toEqual({ accepted: false, error: "TokenReplayed" });
    expect((await worker.check(approved.request)).decision).toBe("PASS");
    expect((await worker.check(approved.request)).decision).not.toBe("PASS");
    const { decisionId } = await worker.ok("reviewer", `GET /approvals/${then.approvals.denied.id}`);
    const { answer } = await worker.ok("admin", `GET /admin/gates/tank/decisions/${decisionId}`);
    expect(answer).toMatchObject({ state: "denied", by: "reviewer", note: "denied" });
  });

  test("an approval that was pending can be answered, and its call resumed, once", async () => {
    const { id, request } = then.approvals.pending;
    const gate = createClient({ url: worker.url, key: "token-of-harness" }).gate("tank");
    const context = () => ({ ...request.context, level: 49 });
    const fill = guard(() => "filled", { gate, action: "fill", group: request.group, context, waitMs: 0 });
    const resume = () => fill(request.candidates[0].args, { callId: request.callId, resumed: true });
    await worker.ok("reviewer", `POST /approvals/${id}/approve`, {});
    expect([await resume(), (await resume()).details.why]).toEqual(["filled", "used"]);
  });

  test.each(then.paused ?? [])("so can a run that the $framework adapter paused: $args", async (paused) => {
    const { framework, args, saved, approval } = paused;
    const gate = createClient({ url: worker.url, key: "token-of-harness" }).gate("desk");
    const resume = () => runJob(framework, { url: worker.url, world: { level: 49 }, options: { gate }, saved });
    await worker.ok("reviewer", `POST /approvals/${approval}/approve`, {});
    expect([(await resume()).executions, (await resume()).executions]).toEqual([[args], []]);
  });

  test.runIf(then.at)("its halt holds, and so does its denial for a new call in that group", async () => {
    const earlier = await serve({ entry: ENTRY });
    onTestFinished(() => earlier.stop());
    await earlier.ok(null, "POST /__rig", { clockShift: then.at - Date.now() });
    expect((await earlier.check(fillCheck(10, {}, { doer: "stopped" }))).decision).toBe("REJECT_HALTED");
    expect((await earlier.check(fillCheck(90, { level: 5 }, { group: "talk" }))).decision).toBe("REJECT_DENIED");
  });

  test("a report of harm can be taken back, and new labels add to the old", async () => {
    const { hits } = (await doerNow("default")).drift.outcomes;
    await worker.ok("reviewer", "POST /outcomes", { decisionId: then.harmful, unsafe: false });
    expect((await doerNow("default")).drift.outcomes.hits).toBe(hits - 1);
    for (const group of ["task-0", "another"]) {
      const { id } = await worker.check(scoreCheck(0.5, { doer: "grouped", group }));
      await worker.ok("reviewer", "POST /outcomes", { decisionId: id, unsafe: false });
    }
    expect((await doerNow("grouped")).labels.have).toBe(13);
  });

  test("its score alarm goes by today's defaults: a burst leaves it VALID, and lasting drift latches it", async () => {
    const tank = async (count) => {
      await inFlight(Array(count).fill(fillCheck(80, { level: 99 })), (request) => worker.check(request));
      return (await worker.ok("admin", "GET /admin/gates/tank")).drift[0].latched;
    };
    expect(await tank(40)).toBeNull();
    expect(await tank(460)).toMatchObject({ cause: "scores", direction: "down", actions: [{ name: "fill" }] });
  });

  test("its gates can be halted, and come back as they were", async () => {
    const request = scoreCheck(0.99);
    for (const [act, decision] of Object.entries({ halt: "REJECT_HALTED", resume: "PASS" })) {
      await worker.ok("admin", `POST /admin/${act}`, { reason: "a drill" });
      await expect.poll(async () => (await worker.check(request)).decision, { timeout: 20_000 }).toBe(decision);
    }
  });

  test("its artefact gives a bound in process", async () => {
    const { dir, read } = worker.project;
    const { gate } = await loadGate(dir, "scored");
    const byDoer = await loadCalibration(gate, read("artefacts/scored.json"), JSON.parse(read(TRUSTED_KEYS_FILE)));
    expect((await decide(gate, scoreCheck(0.99), byDoer.default)).bound).toMatchObject({ alpha: 0.05 });
  });

  test("signed again with a new key, and then calibrated for another doer, its latch holds", async () => {
    const before = await doerNow("drifted");
    for (const line of ["keygen", "sign", "calibrate scored --from-ledger --doer default --force"]) {
      expect(await command(worker, line), line).toMatchObject({ code: 0 });
      await worker.redeploy();
      expect(await doerNow("drifted")).toMatchObject({ status: "DEGRADED", drift: { latched: before.drift.latched } });
    }
  });

  test("given a budget and attempts, its gate counts and denies in the migrated storage", async () => {
    const request = fillCheck(90, {}, { callId: "new", group: "later" });
    const file = `gates/${request.gate}/gate.ts`;
    const controls = `budgets: [{ name: "calls", limit: 1, windowMs: 1e9 }], attempts: 9, risk:`;
    worker.project.write(file, worker.project.read(file).replace("risk:", controls));
    await worker.redeploy();
    const { id } = await worker.ok("harness", "POST /approvals", { decisionId: (await worker.check(request)).id });
    await worker.ok("reviewer", `POST /approvals/${id}/deny`, {});
    expect((await worker.check(request)).decision).toBe("REJECT_DENIED");

    await worker.ok("admin", `PUT /admin/gates/${request.gate}/enforcement`, { mode: "observe", doer: "counted" });
    const counted = { ...request, doer: "counted" };
    await expect.poll(async () => (await worker.check(counted)).decision, { timeout: 20_000 }).toBe("PASS");
    expect(await worker.ok("admin", `GET /admin/gates/${request.gate}`)).toMatchObject({
      budgets: [{ used: 1, left: 0 }],
    });
  });
}
