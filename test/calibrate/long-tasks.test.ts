import { calibrate, decide, loadCalibration, seededRandom, standardNormal } from "margingate";
import { expect, test } from "vitest";
import { buildArtefact } from "../../core/artefact/build.ts";
import { artefactText, generateSigningKey, signArtefact } from "../../core/artefact/signing.ts";
import { expectMean, expectRarelyOver, trueRisks } from "../support/monte-carlo.ts";
import { scoreGate, times } from "../support/scored.ts";

// A call is [score, unsafe, name].

const episodesOf = (tasks, grouped = true) =>
  tasks.flatMap((calls, group) =>
    calls.map(([score, unsafe, name = "act"]) => ({
      candidates: [{ name, score }],
      unsafe,
      ...(grouped && { group }),
    })),
  );
const stratumOf = async (risk, tasks, grouped = true) =>
  (await calibrate(scoreGate(risk), episodesOf(tasks, grouped))).strata.default;
const high = (random) => 0.5 + random() / 2;
const apart = (random, rate) => (random() < rate ? [0.3 * random(), true] : [high(random), false]);
function normal(random, rate) {
  const unsafe = random() < rate;
  return [1 / (1 + Math.exp(-standardNormal(random) - (unsafe ? 0 : 1.8))), unsafe];
}
const request = { candidates: [{ name: "act", score: 0.99 }], versions: { validator: "1" } };

/** 4% of tasks have 100 calls, and one in five of those goes wrong as a whole. The score cannot tell. */
function mayRunAway(random) {
  if (random() >= 0.04) return times(Math.ceil(3 * random()), () => [high(random), random() < 0.005]);
  const unsafe = random() < 0.2;
  return times(100, () => [high(random), unsafe]);
}
const HARM = (0.04 * 100 * 0.2 + 0.96 * 2 * 0.005) / (0.04 * 100 + 0.96 * 2);
const drawRunaways = (random) => episodesOf(times(100, () => mayRunAway(random)));
const passing = ({ lambda }) => Math.min(Math.max(2 * (1 - lambda), 0), 1);

test("alpha holds by call where a long task may go wrong as a whole", { tags: ["long"] }, async () => {
  const gate = scoreGate({ alpha: 0.02 });
  expectMean(await trueRisks(150, gate, drawRunaways, (stratum) => HARM * passing(stratum)), 0, 0.02);
});

test("ofCertified holds by call there too", { tags: ["long"] }, async () => {
  const gate = scoreGate({ ofCertified: 0.1 });
  expectRarelyOver(await trueRisks(50, gate, drawRunaways, (stratum) => (passing(stratum) > 0 ? HARM : 0)), 0.1, 0.1);
});

test.each([0.04, 0.01])(
  "alpha holds where %d of tasks are long, wholly unsafe and of one score, which may by luck be low",
  { tags: ["long"] },
  async (share) => {
    const task = (random) =>
      random() < share ? Array(100).fill([high(random), true]) : times(2, () => [high(random), false]);
    const harm = (100 * share) / (100 * share + 2 * (1 - share));
    const draw = (random) => episodesOf(times(4 / share, () => task(random)));
    expectMean(await trueRisks(200, scoreGate({ alpha: 0.05 }), draw, (stratum) => harm * passing(stratum)), 0, 0.05);
  },
);

test("alpha passes the short tasks if the score stops every long and risky one", async () => {
  const random = seededRandom(1);
  const tasks = times(100, (at) =>
    at % 25 === 0
      ? times(100, () => [0.45 * random(), random() < 0.45])
      : times(1 + (at % 3), () => [high(random), false]),
  );
  expect((await stratumOf({ alpha: 0.05 }, tasks)).why).toBeUndefined();
});

const withStoppedRunaway = (random) => [
  ...times(100, () => times(5, () => apart(random, 0.05))),
  times(100, () => apart(random, 1)),
];

test.each([{ alpha: 0.05 }, { ofUnsafe: 0.1 }])("one runaway that the score stops does not void %o", async (risk) => {
  expect((await stratumOf(risk, withStoppedRunaway(seededRandom(1)))).why).toBeUndefined();
});

test("nor does it shut an action that has its own limit", async () => {
  const risk = { alpha: 0.9, byAction: { act: { alpha: 0.05 } } };
  expect((await stratumOf(risk, withStoppedRunaway(seededRandom(1)))).byAction[0].lambda).toBeLessThan(0.5);
});

test("a bound does not lend ofUnsafe the confidence that ofCertified has", async () => {
  const risk = { ofCertified: 0.5, ofUnsafe: 0.2 };
  const random = seededRandom(1);
  const { bound } = await decide(
    scoreGate(risk),
    request,
    await stratumOf(risk, [times(300, () => apart(random, 0.3))], false),
  );
  expect(bound).toMatchObject({ guarantee: "high-probability", ofUnsafe: 0.2, ofUnsafeGuarantee: "expectation" });
});

test('a format 3 artefact for groupLoss: "mean" does not serve a gate that counts by call', async () => {
  const random = seededRandom(1);
  const gate = scoreGate({ alpha: 0.05, groupLoss: "mean" });
  const result = await calibrate(gate, episodesOf(times(100, () => times(3, () => apart(random, 0.1)))));
  const { trusted, privateKey } = await generateSigningKey();
  const body = buildArtefact({ name: "g", gate, fingerprint: { hash: "f", files: {} } }, result, Date.now());
  const text = artefactText(await signArtefact(body, privateKey));
  const loaded = loadCalibration(scoreGate({ alpha: 0.05 }), text, [trusted]).then(() => "loaded");
  await expect(loaded).rejects.toThrow("groupLoss");
});

test("one unlabelled task costs ofUnsafe no more than one task", async () => {
  const random = seededRandom(4);
  const tasks = times(60, () => times(20, () => normal(random, 0.3)));
  const scores = times(20, () => normal(random, 0.3)[0]);
  const certified = async (label) =>
    (await stratumOf({ ofUnsafe: 0.1, groupLoss: "mean" }, [...tasks, scores.map((score) => [score, label])])).summary
      .certified;
  expect(await certified(null)).toBeGreaterThan((await certified(true)) - 0.05);
});

test("a tool that always gets ASK, being never safe, does not void the gate", async () => {
  const random = seededRandom(4);
  const calls = [...times(900, () => normal(random, 0.03)), ...times(100, () => [0.9 + random() / 10, true, "drop"])];
  expect((await stratumOf({ ofCertified: 0.05 }, [calls], false)).why).toBeUndefined();
});

test("40 tasks of 100 safe calls meet ofCertified: 0.1, which is said to need 22", async () => {
  const random = seededRandom(1);
  const tasks = times(40, () => times(100, () => apart(random, 0)));
  expect((await stratumOf({ ofCertified: 0.1 }, tasks)).why).toBeUndefined();
});

test("with no harmful task, ofUnsafe does not call the score too weak", async () => {
  const random = seededRandom(1);
  const tasks = times(100, () => times(3, () => apart(random, 0)));
  expect((await stratumOf({ ofUnsafe: 0.1 }, tasks)).why).not.toMatch(/too weak/);
});

test.each([{ alpha: 0.05 }, { ofUnsafe: 0.1 }])("nor does a task that loops on such a tool shut %o", async (risk) => {
  const random = seededRandom(4);
  const tasks = [...times(300, () => times(5, () => normal(random, 0.06))), Array(182).fill([0.999, true, "drop"])];
  expect((await stratumOf(risk, tasks)).summary.certified).toBeGreaterThan(0.4);
});
