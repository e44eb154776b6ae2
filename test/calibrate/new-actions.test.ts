import { calibrate, decide, replay } from "margingate";
import { expect, test } from "vitest";
import { scoreGate, times } from "../support/scored.ts";

const risk = { alpha: 0.05 };
const named = (nameOf, count = 400, more = {}) =>
  times(count, (at) => ({
    candidates: [{ name: nameOf(at), score: at % 5 ? 0.9 : 0.1 }],
    unsafe: [at % 5 === 0],
    ...more,
  }));
const usual = (at) => (at % 2 ? "refund" : "cancel");

async function answer(gate, episodes, ...candidates) {
  const { strata } = await calibrate(gate, episodes);
  const request = { candidates: candidates.map(([name, score]) => ({ name, score })), versions: { validator: "1" } };
  return decide(gate, request, strata.default);
}

test("a tool that no episode held is put to a person, and one that some did passes", async () => {
  expect(await answer(scoreGate(risk), named(usual), ["drop_table", 0.99])).toMatchObject({
    decision: "ASK",
    reasonCode: "UNCALIBRATED_ACTION",
    bound: null,
    overrideable: true,
    evaluation: { objections: [{ reasonCode: "UNCALIBRATED_ACTION" }] },
  });
  expect((await answer(scoreGate(risk), named(usual), ["refund", 0.99])).bound).not.toBeNull();
});

test("it only withholds: a low score is still rejected, and no later candidate takes the pass", async () => {
  const ask = (...candidates) => answer(scoreGate(risk), named(usual), ...candidates);
  expect((await ask(["new", 0.1])).reasonCode).toBe("SCORE_TOO_LOW");
  expect(await ask(["new", 0.99], ["refund", 0.99])).toMatchObject({ decision: "ASK", candidate: 0 });
  expect(await ask(["new", 0.1], ["refund", 0.99])).toMatchObject({ decision: "PASS", candidate: 1 });
});

const withRare = (count) => named((at) => (at < count ? `rare-${at}` : usual(at)));

test.each([
  ["one name in 100 is misspelt", undefined, named((at) => (at === 1 ? "refnud" : usual(at)), 100), "ASK"],
  ["most names are seen once", undefined, withRare(300), "ASK"],
  [
    "its only three episodes are unsafe",
    undefined,
    named((at) => ([0, 5, 10].includes(at) ? "new" : usual(at))),
    "ASK",
  ],
  [
    "its only three episodes are unsafe",
    "certify",
    named((at) => ([0, 5, 10].includes(at) ? "new" : usual(at))),
    "PASS",
  ],
  ["none of its episodes has a label", undefined, [...named(usual), ...named(() => "new", 3, { unsafe: null })], "ASK"],
  ["one of its episodes is safe", undefined, named((at) => ([0, 1, 5].includes(at) ? "new" : usual(at))), "PASS"],
  ["no episode names its action", undefined, named(() => "action"), "PASS"],
  ["the ledger redacts names", undefined, named(() => "[redacted]"), "PASS"],
  [
    "only another doer's episodes hold it",
    undefined,
    [...named(usual), ...named(() => "new", 99, { doer: "b" })],
    "ASK",
  ],
  ["names vary", "ask", withRare(300), "ASK"],
  ["names do not", "certify", named(usual), "PASS"],
])("if %s and onNewAction is %s, a new name gets what the manual says", async (_, onNewAction, episodes, decision) => {
  expect((await answer(scoreGate(risk, { onNewAction }), episodes, ["new", 0.99])).decision).toBe(decision);
});

test("replay asks about a held-out name that its calibration did not see", async () => {
  const episodes = named((at) => `tool-${at}`);
  const certified = async (onNewAction) =>
    (await replay(scoreGate(risk, { onNewAction }), episodes, { splits: 5 })).overall.gated.certified.mean;
  expect(await certified("ask")).toBe(0);
  expect(await certified("certify")).toBeGreaterThan(0.7);
});
