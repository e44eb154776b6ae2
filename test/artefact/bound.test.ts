import { calibrate, decide, loadCalibration, supplied } from "margingate";
import { afterEach, describe, expect, test, vi } from "vitest";
import { buildArtefact } from "../../core/artefact/build.ts";
import { artefactText, generateSigningKey, signArtefact } from "../../core/artefact/signing.ts";
import { toJson } from "../../core/json.ts";
import { scoreEpisodes } from "../../testkit/gates.ts";
import { scoreGate } from "../support/scored.ts";

const RISK = { alpha: 0.05, validForDays: 1 };
const gate = scoreGate(RISK);
const episodes = [
  ...scoreEpisodes(200),
  ...scoreEpisodes(200, 2, { doer: "b" }),
  ...scoreEpisodes(3, 3, { doer: "new" }),
];
const result = await calibrate(gate, episodes);
const stratum = result.strata.default;
const BOUND = { alpha: 0.05, guarantee: "expectation", per: "decision" };

const check = (asked, thresholds, more = {}) => {
  const versions = { validator: asked.validator.version };
  return decide(asked, { candidates: [{ name: "call", score: 0.99 }], versions, ...more }, thresholds);
};
afterEach(() => vi.useRealTimers());

describe("decide", () => {
  test("states the bound for a stratum of this gate, even one that came through JSON", async () => {
    expect((await check(gate, stratum)).bound).toEqual(BOUND);
    expect((await check(scoreGate(RISK), JSON.parse(toJson(result.strata.b)), { doer: "b" })).bound).toEqual(BOUND);
  });

  test.each([
    ["hand-made thresholds", gate, { lambda: -1e9 }],
    ["a stratum of another α", scoreGate({ ...RISK, alpha: 0.01 }), stratum],
    ["a stratum of another guarantee", scoreGate({ ...RISK, guarantee: "high-probability" }), stratum],
    ["a stratum of another mode", scoreGate({ ...RISK, mode: "agnostic" }), stratum],
    ["a stratum of another validator", scoreGate(RISK, { validator: supplied({ version: "2" }) }), stratum],
    ["a stratum with no weights for a gate that has them", scoreGate(RISK, { weight: () => 1 }), stratum],
    ["a lowered threshold", gate, { ...stratum, lambda: 0 }],
    ["another unit", gate, { ...stratum, per: "task" }],
    ["a stratum without its names", gate, { ...stratum, actions: undefined }],
    ["another doer's stratum", gate, stratum, { doer: "b" }],
  ])("decides with %s, and states no bound", async (_, asked, thresholds, more) => {
    expect(await check(asked, thresholds, more)).toMatchObject({
      decision: "PASS",
      reasonCode: "CERTIFIED",
      bound: null,
    });
  });
});

describe("loadCalibration", async () => {
  const { trusted, privateKey } = await generateSigningKey();
  const fingerprint = { hash: "f", files: {} };
  const sign = (of, calibrated) =>
    signArtefact(buildArtefact({ name: "g", gate: of, fingerprint }, calibrated, Date.now()), privateKey);
  const artefact = await sign(gate, result);
  const text = artefactText(artefact);

  test.each([
    ["text and a list of keys", text, [trusted]],
    ["the two files, parsed", JSON.parse(text), { version: 1, keys: [trusted] }],
  ])("gives thresholds by doer from %s", async (_, given, keys) => {
    const byDoer = await loadCalibration(gate, given, keys);
    expect(await check(gate, byDoer.b, { doer: "b" })).toMatchObject({
      bound: BOUND,
      evaluation: { artefact: artefact.id },
    });
    for (const doer of ["new", "unknown", "constructor"]) {
      expect(await check(gate, byDoer[doer], { doer })).toMatchObject({ decision: "ASK", status: "VOID" });
    }
  });

  test("gives an agnostic gate's thresholds for any doer", async () => {
    const agnostic = scoreGate({ ...RISK, mode: "agnostic" });
    const byDoer = await loadCalibration(agnostic, await sign(agnostic, await calibrate(agnostic, episodes)), [
      trusted,
    ]);
    expect((await check(agnostic, byDoer.anyone, { doer: "anyone" })).bound).toEqual(BOUND);
  });

  test.each([
    ["an edit", gate, text.replace('"seed": 0', '"seed": 1'), [trusted], "BadSignature", /changed after signing/],
    ["an untrusted key", gate, text, [], "UntrustedKey", /not trusted/],
    ["no keys", gate, text, undefined, "InvalidArgument", /list of keys/],
    ["no artefact", gate, undefined, [trusted], "InvalidArtefact", /not JSON/],
    ["another α", scoreGate({ ...RISK, alpha: 0.01 }), text, [trusted], "StaleArtefact", /risk.alpha was 0.05/],
    [
      "another version",
      scoreGate(RISK, { validator: supplied({ version: "2" }) }),
      text,
      [trusted],
      "StaleArtefact",
      /validator/,
    ],
  ])("refuses %s", async (_, asked, given, keys, code, message) => {
    await expect(loadCalibration(asked, given, keys)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  test("thresholds that were loaded in time still expire", async () => {
    const byDoer = await loadCalibration(gate, text, [trusted]);
    vi.setSystemTime(Date.now() + 2 * 86_400_000);
    expect(await check(gate, byDoer.default)).toMatchObject({ decision: "ASK", status: "VOID" });
    await expect(loadCalibration(gate, text, [trusted])).rejects.toThrow(/expired/);
  });
});
