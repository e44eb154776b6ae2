import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { generateSigningKey } from "../../core/artefact/signing.ts";
import { sha256Hex } from "../../core/hash.ts";
import { checkOf, fillCheck, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { deployProject, eventually, inFlight } from "../../testkit/worker.ts";

// With one callId it counts once: the same score over and over is itself drift.
const SAFE = fillCheck(20, {}, { callId: "safe" });
const EPISODES = tankEpisodes(2000);
let worker;

beforeAll(async () => {
  worker = await deployProject({ "gates/tank/gate.ts": tankSource() });
});
afterAll(() => worker?.stop());

test("a gate goes from VOID to VALID, latches on drift, stays latched over a restart, and is reset", async () => {
  expect(await worker.check(SAFE)).toMatchObject({
    decision: "ASK",
    reasonCode: "CALIBRATION_VOID",
    status: "VOID",
    action: null,
    evaluation: { readiness: "INSUFFICIENT_SAMPLES", labels: { have: 0, need: 26 } },
  });

  const artefact = await worker.calibrate("tank", EPISODES);
  await worker.redeploy();
  expect(await worker.check(SAFE)).toMatchObject({
    decision: "PASS",
    verdict: "CERTIFY",
    status: "VALID",
    action: SAFE.candidates[0],
    bound: { alpha: 0.05, guarantee: "expectation", per: "decision" },
    evaluation: { readiness: "ACTIVE", artefact: artefact.id },
  });
  expect(await worker.check(fillCheck(80, { level: 90 }))).toMatchObject({
    decision: "REJECT_ACTION",
    verdict: "REJECT",
  });
  expect(await worker.check(fillCheck(90, { level: 10 }))).toMatchObject({ decision: "ASK", reasonCode: "RULE_ASK" });

  await inFlight(tankEpisodes(400, 2), (episode) => worker.check(checkOf("tank", episode)));
  const quiet = await worker.ok("admin", "GET /admin/gates/tank");
  expect(quiet).toMatchObject({
    status: "VALID",
    drift: [{ latched: null, scores: { seen: 402 }, ks: { live: 200 } }],
  });

  await inFlight(tankEpisodes(600, 3, { levels: [120, 150] }), (episode) => worker.check(checkOf("tank", episode)));
  await eventually(async () => (await worker.check(SAFE)).status === "DEGRADED");
  expect(await worker.check(SAFE)).toMatchObject({
    decision: "ASK",
    reasonCode: "DRIFT_ALARM",
    bound: null,
    evaluation: { readiness: "STALE" },
  });

  await worker.restart();
  expect((await worker.check(SAFE)).status).toBe("DEGRADED");
  const [drift] = (await worker.ok("admin", "GET /admin/gates/tank")).drift;
  expect(drift.latched.cause).toBe("scores");
  expect(drift.ks.statistic).toBeGreaterThan(drift.ks.critical);

  // A new calibration has its own latch, and a rollback finds the old one.
  await worker.calibrate("tank", tankEpisodes(2000, 4));
  await worker.redeploy();
  expect((await worker.check(SAFE)).status).toBe("VALID");
  await worker.calibrate("tank", EPISODES);
  await worker.redeploy();
  expect((await worker.check(SAFE)).status).toBe("DEGRADED");

  expect((await worker.ok("admin", "POST /admin/gates/tank/drift/reset", { reason: "sensor mended" })).status).toBe(
    "VALID",
  );
  await eventually(async () => (await worker.check(SAFE)).status === "VALID");
  expect((await worker.check(SAFE)).bound).not.toBeNull();
  expect((await worker.ok("admin", "GET /admin/gates/tank")).events).toMatchObject([
    { kind: "reset", by: "admin", detail: { reason: "sensor mended", cleared: ["default"] } },
    { kind: "latch", by: null, detail: { cause: "scores", artefact: artefact.id } },
  ]);
});

describe("never certifies", () => {
  async function expectVoid(why, request = SAFE) {
    const answer = await worker.check(request);
    expect(answer).toMatchObject({ decision: "ASK", verdict: "ASK", status: "VOID", action: null, bound: null });
    expect(answer.evaluation.whyVoid).toMatch(why);
    return answer;
  }

  test("for an unknown doer", async () => {
    await worker.calibrate("tank", EPISODES);
    await worker.redeploy();
    expect((await worker.check(SAFE)).verdict).toBe("CERTIFY");
    for (const doer of ["stranger", "__proto__", "constructor", "*"]) {
      await expectVoid(/no calibration for the doer/, { ...SAFE, doer });
    }
  });

  test("with a tampered artefact", async () => {
    const artefact = JSON.parse(worker.project.read("artefacts/tank.json"));
    artefact.strata.default.lambda = -100;
    worker.project.write("artefacts/tank.json", JSON.stringify(artefact));
    await worker.redeploy();
    expect((await expectVoid(/signature does not match/)).evaluation.readiness).toBe("STALE");
    expect(worker.logs.join()).toContain("artefact.refused");
    expect((await worker.check(fillCheck(-5))).decision).toBe("REJECT_RULE");
  });

  test("with an untrusted key", async () => {
    await worker.calibrate("tank", EPISODES, (await generateSigningKey()).privateKey);
    await worker.redeploy();
    await expectVoid(/not trusted/);
  });

  test("with an edited rule", async () => {
    await worker.calibrate("tank", EPISODES);
    worker.project.write("gates/tank/gate.ts", tankSource().replace("litres > 80", "litres > 800"));
    await worker.redeploy();
    await expectVoid(/gates\/tank\/gate.ts changed/);
    const { status, doers } = await worker.ok("admin", "GET /admin/gates/tank");
    expect([status, doers[0].mendSteps[0].command]).toEqual(["VOID", expect.stringContaining("calibrate tank")]);
  });
});

test("seeds KV, and never uses a copy there that is not the deployed one", async () => {
  worker.project.write("gates/tank/gate.ts", tankSource());
  await worker.calibrate("tank", tankEpisodes(2000, 5));
  const other = worker.project.read("artefacts/tank.json");
  const { id } = await worker.calibrate("tank", EPISODES);
  const text = worker.project.read("artefacts/tank.json");
  const hash = await sha256Hex(text);
  const kv = () => worker.local.miniflare.getKVNamespace("ARTEFACTS");
  await worker.redeploy();
  await worker.check(SAFE);
  await eventually(async () => (await (await kv()).get(hash)) === text);

  await (await kv()).put(hash, other);
  await worker.restart();
  expect((await worker.check(SAFE)).evaluation.artefact).toBe(id);
  await eventually(async () => (await (await kv()).get(hash)) === text);
  expect(worker.logs.join()).toContain('"copy":"kv"');
});
