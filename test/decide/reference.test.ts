import * as fc from "fast-check";
import { defineGate, supplied } from "margingate";
import { expect, test } from "vitest";
import { z } from "zod";
import { scoreStage } from "../../core/calibrate/scoring.ts";
import { plainStages } from "../../core/calibrate/stage.ts";
import { resultAt } from "../../core/calibrate/step-function.ts";
import { evaluate } from "../../core/decide/evaluate.ts";
import { respond } from "../../core/decide/respond.ts";
import { STEPS } from "../../core/decide/steps.ts";
import { comparable, referenceAnswer } from "../reference/decide.ts";
import { marginOf } from "../reference/kernels.ts";
import { coarse, constraintOf, exactly, SEEDED, specs } from "../support/specs.ts";

const oneIn = (count) => fc.constantFrom(true, ...Array(count - 1).fill(false));
const prediction = fc.record({ x: coarse, y: exactly(2, coarse), observation: exactly(1, fc.constantFrom(0, 1, 2)) });

const cases = fc.tuple(fc.constantFrom(1, 2, 3, 4), fc.constantFrom(1, 2, 3, 4)).chain(([rows, columns]) =>
  fc.record({
    spec: specs,
    candidates: exactly(
      rows,
      fc.record({
        rule: fc.constantFrom(null, null, null, null, "ASK", "REJECT"),
        exempt: oneIn(8),
        invalid: oneIn(12),
        collapses: oneIn(12),
        unseen: oneIn(6),
        dear: oneIn(6),
      }),
    ),
    hypotheses: exactly(columns, fc.record({ name: fc.constant("h"), score: coarse, advisory: oneIn(6) })),
    predictions: exactly(rows, exactly(columns, prediction)),
    probePredictions: exactly(1, exactly(columns, prediction)),
    session: fc.record({ stale: oneIn(15), low: oneIn(15), busy: oneIn(15) }),
    modelFails: oneIn(15),
    isVoid: oneIn(10),
    latched: oneIn(6),
    onDrift: fc.constantFrom("ask", "tighten"),
    mode: fc.constantFrom("enforce", "enforce", "enforce", "rules", "observe"),
    thresholds: fc.record({
      tau: fc.constantFrom(0, 2, Infinity, Infinity),
      tauOod: fc.constantFrom(1, Infinity),
      lambda: fc.oneof(coarse, fc.constantFrom(Infinity, -Infinity)),
      probing: fc.constantFrom(true, true, false),
      actions: fc.constant(["act"]),
      byAction: exactly(
        1,
        fc.record({ name: fc.constant("act"), lambda: fc.constantFrom(-Infinity, -Infinity, 1, Infinity) }),
      ),
    }),
  }),
);

function gateFor({ spec, onDrift }) {
  const action = { args: z.looseObject({ invalid: z.literal(false) }), contract: ({ args }) => args.exempt };
  return defineGate({
    actions: { act: action, unseen: action },
    hypotheses: supplied({ version: "1" }),
    model: supplied({ version: "1" }),
    spec: spec.map(constraintOf),
    probes: [{ name: "look" }],
    rules: ["ASK", "REJECT"].map((verdict) => ({
      name: verdict,
      verdict,
      message: "",
      fires: ({ args }) => args.rule === verdict,
    })),
    world: {
      state: z.object({ lost: z.boolean(), low: z.boolean() }),
      moves: () => ["wait"],
      policy: () => "wait",
      toMove: ({ args }) => (args.collapses ? "jump" : "wait"),
      step: (state, { me }) => ({ ...state, lost: state.lost || me === "jump" }),
      loss: ({ lost }) => (lost ? "FELL" : null),
      conflicts: () => false,
      gamma: ({ low }) => (low ? 0 : 2),
      gammaFloor: 1,
      horizon: 3,
    },
    onDrift,
    stake: ({ args }) => (args.dear ? 11 : 10),
    risk: { alpha: 0.1, cost: { limit: 1, max: 10 } },
  });
}

function factsOf(given) {
  const marginsOf = (row) => row.map((cell) => Math.min(...given.spec.map((constraint) => marginOf(constraint, cell))));
  const [probed] = given.probePredictions;
  return {
    ...given,
    candidates: given.candidates.map((candidate, row) => ({
      ...candidate,
      hazard: candidate.collapses && !candidate.invalid ? "collapse" : undefined,
      margins: marginsOf(given.predictions[row]),
    })),
    probe: { margins: marginsOf(probed), shows: probed.map(({ observation }) => observation[0]) },
    thresholds: given.isVoid ? null : given.thresholds,
    askOnDrift: given.latched && given.onDrift === "ask",
  };
}

test("serving and calibration both agree with the reference, with sessions, probes, VOID, drift and modes", async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(cases, async (given) => {
      const { hypotheses, probePredictions, session, latched, mode } = given;
      const gate = gateFor(given);
      const facts = factsOf(given);
      const request = {
        candidates: given.candidates.map((args) => ({ name: args.unseen ? "unseen" : "act", args })),
        predictions: given.modelFails ? undefined : given.predictions,
        ...{ hypotheses, probePredictions, actor: "me", versions: { hypotheses: "1", model: "1" } },
      };
      const world = {
        actors: ["me"],
        state: { lost: false, low: session.low },
        ageMs: session.stale ? 1e9 : 0,
        inFlight: session.busy ? [{ actor: "me", move: "wait" }] : [],
      };
      const calibration = { thresholds: facts.thresholds, isVerified: true, artefact: null };
      const findings = await evaluate(gate, request, calibration, { session: world });
      const answer = respond(findings, { enforcement: mode, latched }, "id");
      expect(comparable(answer)).toEqual(referenceAnswer(facts));
      seen.add(answer.reasonCode);

      const { thresholds } = given;
      const valid = referenceAnswer({ ...facts, thresholds, mode: "enforce", latched: false, askOnDrift: false });
      // Only the candidate that should pass is unsafe, so the result shows which one did.
      const unsafe = given.candidates.map((_, position) => position === valid.candidate);
      const episode = await scoreStage(gate, { ...request, world, unsafe }, 1);
      const stages = plainStages(gate);
      expect(resultAt(gate, stages, episode, stages(episode, thresholds), thresholds)).toMatchObject({
        verdict: valid.verdict === "PROBE" ? "ASK" : valid.verdict,
        probed: valid.verdict === "PROBE",
        unsafe: valid.reasonCode === "CERTIFIED",
        unsafeExempt: valid.reasonCode === "CONTRACT",
      });
    }),
    { ...SEEDED, numRuns: 2500 },
  );
  // Other tests have these: they need a second actor, another kind of action or gate, a clock or storage.
  const elsewhere =
    "DUAL_ADMINISTRATOR_PARADOX READ_ONLY RULES_CLEARED SCORE_TOO_LOW SCORE_UNCERTAIN COMPONENT_TIMEOUT STORAGE_UNAVAILABLE";
  const wanted = STEPS.filter(
    ({ phase, reason }) => phase !== "input" && phase !== "control" && !elsewhere.includes(reason),
  );
  expect(seen).toEqual(new Set(wanted.map(({ reason }) => reason)));
});
