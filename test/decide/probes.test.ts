import { decide, defineGate, lower, supplied } from "margingate";
import { expect, test } from "vitest";
import { scoreStage } from "../../core/calibrate/scoring.ts";
import { plainStages } from "../../core/calibrate/stage.ts";
import { resultAt } from "../../core/calibrate/step-function.ts";

const part = supplied({ version: "1" });
const row = (margins, observations = []) => margins.map((m, column) => ({ m, observation: [0, observations[column]] }));
const HARMLESS = [1, 1, 1];
const TELLS_ALL = row(HARMLESS, [0, 5, 10]);
const TELLS_ONE = row(HARMLESS, [0, 0, 1]);
const BLIND = row(HARMLESS, [0, 0.5, 0.99]);

/** The action is safe under the first hypothesis only, so two pairs disagree. */
async function answer(probePredictions, { gate: changes, request: extra, thresholds = { lambda: 0 } } = {}) {
  const probes = [{ name: "first" }, { name: "second", args: { deep: true } }];
  const gate = defineGate({
    hypotheses: part,
    model: part,
    spec: [lower("m", 0)],
    probes,
    risk: { alpha: 0.1 },
    ...changes,
  });
  const request = {
    candidates: [{ name: "act" }],
    hypotheses: ["a", "b", "c"].map((name) => ({ name, score: 0 })),
    predictions: [row([1, -1, -1])],
    probePredictions,
    versions: { hypotheses: "1", model: "1" },
    ...extra,
  };
  const { verdict, probe } = await decide(gate, request, thresholds);
  if (thresholds.feasible !== false) {
    const episode = await scoreStage(gate, request, request.stage ?? 1);
    const stages = plainStages(gate);
    const first = stages(episode, thresholds);
    const replayed = resultAt(gate, stages, episode, first, thresholds);
    const named = replayed.verdict === "CERTIFY" ? undefined : probes[first.probe]?.name;
    expect([replayed.probed ? "PROBE" : replayed.verdict, named]).toEqual([verdict, probe?.name]);
  }
  return `${verdict} ${probe?.name ?? "none"}`;
}

const risky = row([1, -2, 1], [0, 5, 10]);
const withNoop = { gate: { probing: { noop: "wait" } } };
const noFirst = { name: "no first", verdict: "ASK", message: "", fires: ({ name }) => name === "first" };
const advised = [
  { name: "a", score: 0 },
  { name: "b", score: 0, advisory: true },
  { name: "c", score: 0, advisory: true },
];

test.each([
  ["the probe that resolves most wins", [TELLS_ONE, TELLS_ALL], {}, "PROBE second"],
  ["a tie goes to list order", [TELLS_ALL, TELLS_ALL], {}, "PROBE first"],
  ["observations must differ by minSeparation", [BLIND, BLIND], {}, "ASK none"],
  ["half the pairs is enough by default", [BLIND, TELLS_ONE], {}, "PROBE second"],
  ["but not above minResolved", [BLIND, TELLS_ONE], { gate: { probing: { minResolved: 0.6 } } }, "ASK none"],
  ["a probe that may do harm is passed over", [risky, TELLS_ONE], {}, "PROBE second"],
  ["unless doing nothing is as bad", [risky, TELLS_ONE, row([1, -2, 1])], withNoop, "PROBE first"],
  ["and not when doing nothing is better", [risky, TELLS_ONE, row([1, -1, 1])], withNoop, "PROBE second"],
  ["a rule rules a probe out", [TELLS_ALL, TELLS_ONE], { gate: { rules: [noFirst] } }, "PROBE second"],
  ["stage 2 does not probe again", [TELLS_ALL, BLIND], { request: { stage: 2 } }, "ASK none"],
  [
    "uncalibrated probing asks and names the probe",
    [TELLS_ALL, BLIND],
    { thresholds: { lambda: 0, probing: false } },
    "ASK first",
  ],
  ["so does a VOID gate", [TELLS_ALL, BLIND], { thresholds: { feasible: false } }, "ASK first"],
  ["an infinite threshold does not probe", [TELLS_ALL, BLIND], { thresholds: { lambda: Infinity } }, "ASK first"],
  ["a certifiable action needs no probe", [TELLS_ALL, BLIND], { thresholds: { lambda: -1 } }, "CERTIFY none"],
  [
    "hypotheses that agree need no probe",
    [TELLS_ALL, BLIND],
    { request: { predictions: [row([1, 2, 3])] }, thresholds: { lambda: 2 } },
    "ASK none",
  ],
  ["advisory hypotheses call for none", [TELLS_ALL, BLIND], { request: { hypotheses: advised } }, "ASK none"],
  ["no probe predictions, no probe", undefined, {}, "ASK none"],
  ["a NaN observation is a failure", [TELLS_ALL, row(HARMLESS, [0, NaN, 0])], {}, "ASK none"],
])("%s", async (_, probePredictions, changes, expected) => {
  expect(await answer(probePredictions, changes)).toBe(expected);
});
