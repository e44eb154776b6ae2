import { calibrate, decide } from "margingate";
import { expect, test } from "vitest";
import { toJson } from "../../core/json.ts";
import { scored, scoreGate, times } from "../support/scored.ts";

const gate = scoreGate({ alpha: 0.1 }, { weight: () => 1 });
const episodes = times(100, (at) => scored(at / 100, at < 30));
const stratumOf = async () => (await calibrate(gate, episodes)).strata.default;
const check = (stratum, name = "act") =>
  decide(gate, { candidates: [{ name, score: 0.99 }], versions: { validator: "1" } }, stratum);

test("a stratum keeps its bound through JSON", async () => {
  expect((await check(JSON.parse(toJson(await stratumOf())))).bound).toMatchObject({ alpha: 0.1 });
});

test("one whose names were edited states none", async () => {
  const renamed = { ...(await stratumOf()), actions: ["wire"] };
  expect(await check(renamed, "wire")).toMatchObject({ decision: "PASS", bound: null });
});

test.each(["scores", "cumulative"])("nor does one whose weights' %s were, in a copy or in place", async (list) => {
  const stratum = await stratumOf();
  const weights = { ...stratum.weights, [list]: stratum.weights[list].map((value) => value / 2) };
  expect(await check({ ...stratum, weights })).toMatchObject({ decision: "PASS", bound: null });
  stratum.weights[list][0] /= 2;
  expect(await check(stratum)).toMatchObject({ decision: "PASS", bound: null });
});
