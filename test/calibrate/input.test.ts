import { calibrate, remote } from "margingate";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { nextUp } from "../../core/kernel/statistics.ts";
import { act, probed, scored, scoreGate, single, statedFits, statedGate, times } from "../support/scored.ts";

const risk = { alpha: 0.1 };
const safe = (count, more) => times(count, (at) => single(at + 1, false, more));
const only = async (gate, episodes, options) => (await calibrate(gate, episodes, options)).strata.default;

describe("a bad episode is refused with its position and cause", () => {
  test.each([
    [null, /expected object/],
    ["text", /expected object/],
    [{ unsafe: [true] }, /candidates/],
    [{ candidates: [] }, /candidates/],
    [{ candidates: [{}] }, /candidates.0.name/],
    [single(1, "no"), /unsafe: expected true, false or null/],
    [single(1, 0), /unsafe: expected true, false or null/],
    [{ candidates: [act(1), act(2)], unsafe: [false] }, /unsafe: expected 2 .* found 1/],
    [{ candidates: [act(1), act(2)], unsafe: false }, /unsafe: expected 2 .* found 1/],
    [single(1, false, { doer: "" }), /doer/],
    [single(1, false, { doer: "\ud800" }), /doer: expected well-formed/],
    [single(1, false, { stage: 2 }), /afterProbe/],
    [single(1, false, { afterProbe: { test: { candidates: 1 } } }), /afterProbe.test: candidates/],
    [single(1, false, { afterProbe: { test: single(1, false, { probeUnsafe: "yes" }) } }), /probeUnsafe/],
  ])("%j", async (episode, cause) => {
    const error = await calibrate(statedGate(risk, probed), [...safe(2), episode, ...safe(9)]).catch(
      (thrown) => thrown,
    );
    expect(error).toMatchObject({
      code: "InvalidEpisode",
      position: 3,
      message: expect.stringMatching(/^episode 3: /),
    });
    expect(error.problem).toMatch(cause);
  });

  test("before the next one is read, and the source is closed", async () => {
    const log = [];
    function* source() {
      try {
        yield scored(1, false, { versions: { validator: "0" } });
        log.push("read on");
      } finally {
        log.push("closed");
      }
    }
    await expect(calibrate(scoreGate(risk), source())).rejects.toThrow('versions.validator: the gate expects "1"');
    expect(log).toEqual(["closed"]);
  });
});

test("other fields are ignored, and a candidate with no label is unsafe", async () => {
  const extras = { note: 1, gate: 2, versions: { model: "old" }, afterProbe: { gone: 1 }, group: null };
  const episodes = [...safe(17, extras), { candidates: [{ ...act(30), why: "" }] }, single(20, null)];
  expect(await only(statedGate(risk), episodes)).toMatchObject({ lambda: nextUp(20), counts: { unlabelled: 2 } });
});

test("the seed must be whole, and no episodes give no strata", async () => {
  await expect(calibrate(statedGate(risk), [], { seed: NaN })).rejects.toThrow(/seed/);
  expect((await calibrate(statedGate(risk), [])).strata).toEqual({});
});

describe("failures", () => {
  const broken = (count) => times(count, () => single(NaN, true));

  test("up to 1% have no loss, and are reported", async () => {
    const { strata, failures } = await calibrate(statedGate(risk), [...safe(99), ...broken(1)]);
    expect(strata.default).toMatchObject({ n: 100, counts: { failed: 1 }, summary: { risk: 0, asked: 0.01 } });
    expect(failures).toEqual([
      { stratum: "default", error: expect.stringMatching(/^model: .*not a number/), episodes: 1 },
    ]);
  });

  test("more are refused unless allowed, though a large doer would hide them", async () => {
    const episodes = [...safe(98), ...broken(2), ...safe(500, { doer: "large" })];
    await expect(calibrate(statedGate(risk), episodes)).rejects.toThrow(
      /2 of the 100 episodes of "default" failed.*model:/,
    );
    expect((await only(statedGate(risk), episodes, { allowFailures: true })).feasible).toBe(true);
  });

  test("one under an implausible hypothesis is none, and excuses no loss", async () => {
    const episodes = times(100, (at) => single([at, NaN], true, { context: { fits: [0, 9] }, trueFamily: "h0" }));
    expect(await only(statedGate(risk, { ...statedFits, onNewAction: "certify" }), episodes)).toMatchObject({
      counts: { failed: 0 },
      summary: { risk: 6 / 70 },
    });
  });

  test("a remote part that is down stops the run early", async () => {
    let calls = 0;
    const fetch = async () => new Response("", { status: 503, headers: { "x-call": String(++calls) } });
    const gate = scoreGate(risk, { validator: remote({ version: "1", url: (env) => env.JUDGE }) });
    await expect(calibrate(gate, safe(1000), { env: { JUDGE: { fetch } } })).rejects.toThrow(
      /first 100 episodes all failed.*503/,
    );
    expect(calls).toBeLessThan(110);
  });
});

test("asynchronous parts overlap without changing the result", async () => {
  let open = 0;
  let mostOpen = 0;
  const score = async ({ args }) => {
    mostOpen = Math.max(mostOpen, ++open);
    await new Promise((resolve) => setTimeout(resolve, args.margins[0] % 3));
    open--;
    return args.margins[0] / 40;
  };
  const gate = scoreGate(risk, { validator: { version: "1", score } });
  const episodes = times(40, (at) => single(at, at % 3 === 0, { group: `g${at % 20}` }));
  const progress = [];
  const inTurn = await calibrate(gate, episodes, { concurrency: 1, onProgress: (count) => progress.push(count) });
  expect([mostOpen, progress]).toEqual([1, [40]]);
  expect(await calibrate(gate, episodes, { concurrency: 8 })).toEqual(inTurn);
  expect(mostOpen).toBe(8);
});

describe("entries from the ledger", () => {
  const gate = statedGate(risk, { context: z.object({ v: z.literal(2) }) });
  const context = { v: 2 };
  const renamed = { candidates: [act(1), { name: "renamed" }], unsafe: [false, false], context };

  test.each([
    ["cut", { cut: true, unsafe: [false] }, 2],
    ["context no longer valid", single(1, false, { context: { v: 1 }, wasValid: true }), 2],
    ["candidate no longer valid", { ...renamed, wasValid: { candidates: [true, true] } }, 2],
    ["candidate never valid", { ...renamed, wasValid: { candidates: [true, false] } }, 0],
    ["still valid", single(1, false, { context, wasValid: { candidates: [true] } }), 0],
  ])("%s", async (_, episode, lost) => {
    // One loss is allowed, so two close the gate.
    const stratum = await only(gate, [...safe(17, { context }), episode, episode]);
    expect(stratum).toMatchObject({ lambda: lost ? Infinity : 1, counts: { lost, failed: 0 } });
  });
});

describe("combinations with no stated guarantee are refused", () => {
  const weight = () => 1;
  test.each([
    ["high-probability", statedGate({ ...risk, guarantee: "high-probability" }, { weight }), []],
    ["probes", statedGate(risk, { ...probed, weight }), []],
    ["groups", statedGate(risk, { weight }), [single(1, false, { group: "g" })]],
    ["cut", statedGate(risk, { weight }), [{ cut: true }]],
  ])("weights and %s", async (other, gate, episodes) => {
    const { message } = await calibrate(gate, episodes).catch((error) => error);
    expect(message).toContain('"weight"');
    expect(message).toContain(other);
  });
});

test("an episode whose weight fails does not dilute the losses", async () => {
  const gate = statedGate(risk, { weight: ({ weight }) => weight });
  const episodes = [
    ...times(19, (at) => single(at, true, { context: { weight: 0.001 } })),
    single(1, false, { context: {} }),
  ];
  expect((await only(gate, episodes, { allowFailures: true })).weights.total).toBeCloseTo(0.019);
});
