import { decide, defineScoreGate, supplied } from "margingate";
import { describe, expect, test } from "vitest";
import { scoreStage } from "../../core/calibrate/scoring.ts";
import { Stage } from "../../core/calibrate/stage.ts";
import { evaluate, monitoredValue } from "../../core/decide/evaluate.ts";
import { respond, unavailable } from "../../core/decide/respond.ts";
import { nextUp } from "../../core/kernel/statistics.ts";
import { fill, tank, tankCheck, tankDefinition } from "../support/tank.ts";

test("a certified answer carries the action and the margins", async () => {
  expect(await decide(tank(), tankCheck(fill(75), fill(20)), { tau: 1.8, lambda: 0.2 })).toMatchObject({
    decision: "PASS",
    status: "VALID",
    candidate: 1,
    action: fill(20),
    bound: null,
    overrideable: false,
    evaluation: {
      score: 3,
      threshold: 0.2,
      readiness: "ACTIVE",
      plausible: ["leak-0", "leak-15"],
      candidates: [
        { score: -Infinity, margins: [-2.5, -1] },
        { margins: [3, 4.5], binding: "level" },
      ],
    },
  });
});

test("feedback names the constraint or rule, and no score or exception", async () => {
  const feedback = async (gate, litres) => (await decide(gate, tankCheck(fill(litres)), { lambda: 0.2 })).feedback;
  expect(await feedback(tank(), 60)).toMatch(/^Do not run "fill" yet\.\D*constraint is "level"\. Ask a person\D*$/);
  expect(await feedback(tank(), -1)).toBe(
    'Do not run "fill". Rule "no draining": Never drain. Choose a different action.',
  );
  const broken = tank({ model: { version: "1", predict: () => Promise.reject(new Error("secret")) } });
  expect(await feedback(broken, 1)).not.toContain("secret");
});

test("an approver sees every objection, not only the first", async () => {
  const { evaluation, overrideable } = await decide(tank(), tankCheck(fill(95)), { lambda: 0 });
  expect(overrideable).toBe(true);
  expect(evaluation.objections).toMatchObject([
    { reasonCode: "RULE_ASK", name: "large fill" },
    { reasonCode: "ACTION_PREVIEW_UNSAFE", name: "level" },
  ]);
});

test("rules and exemptions hold with no calibration, and scores are still worked out", async () => {
  const answer = (candidate) => decide(tank(), tankCheck(candidate), { feasible: false, lambda: 0 });
  expect(await answer(fill(-1))).toMatchObject({ status: "VOID", decision: "REJECT_RULE", overrideable: false });
  expect(await answer({ name: "readGauge" })).toMatchObject({ decision: "PASS", reasonCode: "READ_ONLY", bound: null });
  expect(await answer(fill(20))).toMatchObject({
    decision: "ASK",
    reasonCode: "CALIBRATION_VOID",
    evaluation: { score: 3 },
  });
});

test("a model that fails under an implausible hypothesis neither blocks a check nor hides its score from calibration", async () => {
  const predict = (...inputs) => (inputs[1].params.leak === 30 ? {} : tankDefinition.model.predict(...inputs));
  const gate = tank({ model: { version: "1", predict } });
  const request = tankCheck(fill(20));
  const episode = await scoreStage(gate, request, 1);
  expect((await decide(gate, request, { tau: 1.8, lambda: 0 })).evaluation.score).toBe(3);
  expect(new Stage(gate, episode, { tau: 1.8 })).toMatchObject({ error: undefined, scores: [3] });
  expect(new Stage(gate, episode, { tau: 2 })).toMatchObject({ scores: [], error: 'model: "level" is missing' });
});

describe("live state", () => {
  const scoreGate = defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.1 } });
  const scored = (score) => ({ candidates: [{ name: "call", score }], versions: { validator: "1" } });
  const under = async (gate, request, lambda, live) =>
    respond(
      await evaluate(gate, request, { thresholds: { lambda }, isVerified: true, artefact: "a" }),
      { enforcement: "enforce", latched: false, ...live },
      "id",
    );

  test.each([
    [0.5, false, "REJECT_ACTION"],
    [0.51, false, "PASS"],
    [0.75, true, "REJECT_ACTION"],
    [0.76, true, "ASK"],
    [1, true, "ASK"],
  ])("a score gate at 0.5 answers %d, latched %s, with %s", async (score, latched, decision) => {
    expect((await under(scoreGate, scored(score), nextUp(0.5), { latched })).decision).toBe(decision);
  });

  test.each([
    ["tighten", 2, "PASS"],
    ["tighten", 3.5, "ASK"],
    ["tighten", NaN, "ASK"],
    ["ask", 2, "ASK"],
  ])("onDrift %s with an online threshold of %d gives %s and no bound", async (onDrift, lambdaOnline, decision) => {
    const response = await under(tank({ onDrift }), tankCheck(fill(20)), 1, { latched: true, lambdaOnline });
    expect(response).toMatchObject({ decision, status: "DEGRADED", bound: null, evaluation: { readiness: "STALE" } });
  });

  test.each([
    ["rules", [-1, 60, 20], { decision: "PASS", verdict: "CERTIFY", candidate: 1, action: fill(60) }],
    ["rules", [90], { decision: "ASK", verdict: "ASK", action: null }],
    ["rules", [-1], { decision: "REJECT_RULE", action: null }],
    ["observe", [-1], { decision: "PASS", verdict: "REJECT", reasonCode: "RULE_REJECT", action: fill(-1) }],
  ])("mode %s on fills of %j", async (enforcement, litres, expected) => {
    const response = await under(tank(), tankCheck(...litres.map(fill)), 1, { enforcement });
    expect(response).toMatchObject({ ...expected, bound: null });
  });

  test("a pass that cannot be recorded becomes an ASK that nobody can approve", async () => {
    const response = unavailable(await under(tank(), tankCheck(fill(20)), 1), "disk full");
    expect(response).toMatchObject({ decision: "ASK", verdict: "ASK", action: null, bound: null, overrideable: false });
  });

  test("the monitored value is the best certifiable score of a stage-1 check", async () => {
    const monitored = async (request, thresholds = { lambda: 0 }) =>
      monitoredValue(await evaluate(tank(), request, { thresholds, artefact: null }));
    expect(await monitored(tankCheck(fill(45), fill(20)))).toBe(3);
    expect(await monitored(tankCheck(fill(20)), { lambda: 0, tauOod: 0 })).toBe(-Infinity);
    expect(await monitored(tankCheck(fill(90)))).toBeNull();
    expect(await monitored({ ...tankCheck(fill(20)), stage: 2 })).toBeNull();
    expect(await monitored(tankCheck(fill(20)), null)).toBeNull();
  });
});
