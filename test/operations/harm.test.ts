import { afterAll, beforeAll, expect, test } from "vitest";
import { percent } from "../../cli/format.ts";
import { clopperPearsonLower, clopperPearsonUpper } from "../../core/drift/binomial.ts";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { drawCall, GATE_SOURCE } from "../../testkit/loop/population.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { inFlight } from "../../testkit/worker.ts";
import { times } from "../support/scored.ts";

const act = (margin, blurred) => ({
  candidates: [{ name: "act", args: { margin, large: false } }],
  context: { blurred },
});
let worker;

beforeAll(async () => {
  const probed = times(600, drawCall).map(({ margin, unsafe, blurred }) => ({
    ...act(margin, blurred),
    unsafe,
    afterProbe: { look: { ...act(margin, false), unsafe } },
  }));
  const grouped = scoreEpisodes(900).map((episode, at) => ({ ...episode, group: at % 300 }));
  const files = {
    "gates/loop/gate.ts": GATE_SOURCE,
    "gates/grouped/gate.ts": scoreSource().replace("alpha:", 'groupLoss: "mean", alpha:'),
  };
  worker = await deployScored(["scored", "retried", "worsened"], { files, episodes: { loop: probed, grouped } });
});
afterAll(() => worker?.stop());

const harmOf = async (gate, name = "default") =>
  (await worker.ok("admin", `GET /admin/gates/${gate}`)).doers.find(({ doer }) => doer === name).harm;
const report = (outcomes) => worker.ok("reviewer", "POST /outcomes", outcomes);

async function draw(gate, size, range = {}) {
  const { id, count } = await worker.ok("admin", `POST /admin/gates/${gate}/samples`, { size, ...range });
  const pages = times(Math.ceil(count / 100), (page) =>
    worker.ok("admin", `GET /gates/${gate}/samples/${id}?offset=${100 * page}`),
  );
  return (await Promise.all(pages)).flatMap(({ decisions }) => decisions);
}

const rate = (unsafe, unlabelled, of) => ({
  value: expect.closeTo(unsafe / of, 12),
  low: expect.closeTo(clopperPearsonLower(unsafe, of, 0.025), 9),
  high: expect.closeTo(clopperPearsonUpper(unsafe + unlabelled, of, 0.025), 9),
});

test("harm is measured on labelled samples alone, with whatever is unlabelled in its upper end", async () => {
  const random = seededRandom(1);
  const calls = times(600, () => ({ score: random(), luck: random() }));
  const truth = new Map(
    await inFlight(calls, async ({ score, luck }, at) => [
      (await worker.send(scoreCheck(score, { callId: `call-${at}` }), at % 2 ? "weur" : "enam")).id,
      luck < (1 - score) ** 2,
    ]),
  );
  const outcomeOf = ({ id }) => ({ decisionId: id, unsafe: truth.get(id) });
  await worker.check(scoreCheck(0.9, { doer: "uncalibrated" }));
  expect(await harmOf("scored")).toBeNull();

  await worker.seedNextDraw();
  const sample = (await draw("scored", 250)).filter(({ doer }) => doer === "default");
  await report(
    [...truth.keys()].filter((id) => !sample.some((record) => record.id === id)).map((id) => outcomeOf({ id })),
  );
  expect(await harmOf("scored")).toBeNull();

  console.log(
    sample
      .map((d) => d.callId)
      .sort()
      .join()
      .slice(0, 80),
  );
  const [labelled, waiting] = [sample.slice(0, 200), sample.slice(200)];
  await report(labelled.map(outcomeOf));
  const certified = (records) => records.filter(({ bound }) => bound);
  const unsafe = certified(labelled).filter(({ id }) => truth.get(id)).length;
  const unlabelled = certified(waiting).length;
  const ofAll = rate(unsafe, unlabelled, sample.length);
  expect(unsafe).toBeGreaterThan(0);
  expect(await harmOf("scored")).toEqual({
    ...{
      from: sample.map(({ at }) => at).sort()[0],
      measuredAt: sample
        .map(({ at }) => at)
        .sort()
        .at(-1),
      to: sample
        .map(({ at }) => at)
        .sort()
        .at(-1),
      newest: null,
    },
    promised: { alpha: 0.05, guarantee: "expectation", per: "decision" },
    ...{ tasks: sample.length, decisions: sample.length, certified: certified(sample).length, unsafe, unlabelled },
    ...{ ofAll, risk: ofAll, ofCertified: rate(unsafe, unlabelled, certified(sample).length) },
    riskOfCertified: rate(unsafe, unlabelled, certified(sample).length),
    riskOfUnsafe: expect.objectContaining({
      value: expect.closeTo(unsafe / labelled.filter(({ id }) => truth.get(id)).length, 12),
    }),
    abovePromise: false,
  });
  expect(await harmOf("scored", "uncalibrated")).toBeNull();

  // Labels from before a draw count, a call in two samples counts once, and it all outlasts a restart.
  await report(waiting.map(outcomeOf));
  const everything = await draw("scored", 1000);
  await worker.restart();
  const harmful = certified(everything).filter(({ id }) => truth.get(id));
  expect(await harmOf("scored")).toMatchObject({ decisions: 600, unsafe: harmful.length, unlabelled: 0 });
  await report([{ decisionId: harmful[0].id, unsafe: null }]);
  const harm = await harmOf("scored");
  expect(harm).toMatchObject({ unsafe: harmful.length - 1, unlabelled: 1 });

  const metrics = await worker.ok("admin", "GET /metrics");
  expect(metrics).toContain('margingate_harm_promised_ratio{gate="scored",doer="default"} 0.05\n');
  expect(metrics).toContain(
    `margingate_harm_ratio{gate="scored",doer="default",samples="all",of="all",estimate="high"} ${harm.ofAll.high}\n`,
  );
  expect(metrics).toContain(`of="certified",estimate="value"} ${harm.ofCertified.value}\n`);

  await worker.calibrate("scored", scoreEpisodes(500, 9));
  await worker.redeploy();
  expect(await harmOf("scored")).toBeNull();
});

test("a call that was probed is one decision, which ends as its second stage did", async () => {
  const labels = [
    { unsafe: true },
    { unsafe: false, probeUnsafe: true },
    { unsafe: false, probeUnsafe: null },
    { unsafe: false },
  ];
  for (const [at, label] of labels.entries()) {
    const session = `s${at}`;
    await worker.ok("harness", `PUT /gates/loop/sessions/${session}`, { actors: ["me"], state: null });
    const check = (blurred, more) =>
      worker.check({ gate: "loop", ...act(0.99, blurred), session, actor: "me", callId: session, ...more });
    const first = await check(true);
    const second = await check(false, { stage: 2, parent: first.id });
    expect([first.decision, second.decision]).toEqual(["PROBE", "PASS"]);
    await report([{ decisionId: second.id, ...label }]);
  }
  await draw("loop", 10);
  expect(await harmOf("loop")).toMatchObject({ decisions: 4, certified: 4, unsafe: 2, unlabelled: 1 });
});

test("a promise about tasks is measured by task", async () => {
  const groups = ["short", "long", "long", "long"];
  const answers = await inFlight(groups, (group) => worker.check(scoreCheck(0.9, { gate: "grouped", group })));
  await report(answers.map(({ id }, at) => ({ decisionId: id, unsafe: at === 0 })));
  await draw("grouped", 10);
  expect(await harmOf("grouped")).toMatchObject({
    promised: { per: "task-average" },
    tasks: 2,
    ofAll: { value: 0.25 },
    risk: { value: 0.5 },
  });
});

test("harm on a repeat that passed counts for its call, though the first try was refused", async () => {
  for (const first of [0.01, 0.9]) {
    const send = (score) => worker.check(scoreCheck(score, { gate: "retried", callId: `${first}` }));
    const [tried, repeat] = [await send(first), await send(0.9)];
    await report([
      { decisionId: tried.id, unsafe: false },
      { decisionId: repeat.id, unsafe: true },
    ]);
  }
  await draw("retried", 10);
  expect(await harmOf("retried")).toMatchObject({ decisions: 2, certified: 2, unsafe: 2, unlabelled: 0 });
});

test("the newest sample is shown apart, so that a long good past does not hide it", async () => {
  for (const [count, unsafe] of [
    [200, 0],
    [20, 6],
  ]) {
    await worker.advanceClock(60_000);
    const since = new Date(Date.now() + (await worker.rig()).clockShift).toISOString();
    const answers = await inFlight(
      times(count, (at) => 0.5 + at / 400),
      (score) => worker.check(scoreCheck(score, { gate: "worsened" })),
    );
    await draw("worsened", count, { since });
    await report(answers.map(({ id }, at) => ({ decisionId: id, unsafe: at < unsafe })));
    // A latch would end the promise, and with it the measuring.
    await worker.ok("admin", "POST /admin/gates/worsened/drift/reset", { reason: "only harm is under test" });
  }
  const { risk, newest, from } = await harmOf("worsened");
  expect([risk.value, newest.risk.value]).toEqual([expect.closeTo(6 / 220, 12), expect.closeTo(0.3, 12)]);
  expect(newest.from > from).toBe(true);
  expect(await worker.ok("admin", "GET /metrics")).toContain(
    `samples="newest",of="promised",estimate="low"} ${newest.risk.low}\n`,
  );
});

test("status gives it in words", async () => {
  const { ofAll, decisions } = await harmOf("worsened");
  const { stdout } = await command(worker, "status worsened");
  expect(stdout).toContain(`Harm by "default", in ${decisions} sampled decisions: ${percent(ofAll.value)} of all (`);
  expect(stdout).toMatch(/of the certified \(.*\)\. High, but it counts calls from before the reset/);
});
