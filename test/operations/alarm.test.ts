import { afterAll, beforeAll, expect, test } from "vitest";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { seededRandom } from "../../core/index.ts";
import { checkOf, scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { allPages, command } from "../../testkit/ledger.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { inFlight } from "../../testkit/worker.ts";

let worker;

beforeAll(async () => {
  const files = {
    "gates/agnostic/gate.ts": scoreSource().replace("alpha:", 'mode: "agnostic", alpha:'),
    "gates/strict/gate.ts": scoreSource("drift: { block: 1, tolerance: 0 },"),
    "gates/uneven/gate.ts": scoreSource(),
    "gates/private/gate.ts": scoreSource('audit: { redact: ["candidates.name"] },'),
  };
  const episodes = Object.fromEntries(["agnostic", "strict", "private"].map((name) => [name, scoreEpisodes(2000)]));
  const keys = [
    { name: "rogue", scopes: ["check", "evidence"] },
    { name: "confined", scopes: ["admin"], doers: ["mine"] },
  ];
  worker = await deployScored(["burst", "explained"], { files, episodes, keys });
});
afterAll(() => worker?.stop());

const send = (gate, scores, { name = "call", key = "harness" } = {}) =>
  inFlight(scores, (score) => worker.check(scoreCheck(score, { gate, candidates: [{ name, score }] }), key));

test("a burst of 40 extreme scores leaves the gate VALID, and 500 latch it", async () => {
  await send("burst", Array(40).fill(0.999));
  expect(await worker.drift("burst")).toMatchObject({ latched: null, settings: { block: 20, tolerance: 0.5 } });
  await send("burst", Array(460).fill(0.999));
  expect((await worker.drift("burst")).latched).toMatchObject({ cause: "scores", direction: "up" });
});

test("a gate's own settings hold", async () => {
  await send("strict", Array(10).fill(0.999));
  expect(await worker.drift("strict")).toMatchObject({
    latched: { direction: "up" },
    settings: { block: 1, tolerance: 0 },
  });
});

test("an alarm says which way scores moved, from when, whose they were, and what the gate now does", async () => {
  const random = seededRandom(1);
  await send("explained", Array.from({ length: 400 }, random));
  await worker.advanceClock(3_600_000);
  const began = Date.now() + (await worker.rig()).clockShift;
  for (let round = 0; round < 25; round++) {
    await send("explained", Array(12).fill(0.001), { name: "drop_table", key: "rogue" });
    await send("explained", Array.from({ length: 8 }, random));
  }
  const { latched, raisedBy } = await worker.drift("explained");
  expect(latched).toMatchObject({
    cause: "scores",
    direction: "down",
    why: `Scores have moved down since ${latched.since}.`,
  });
  expect([latched.actions[0].name, latched.keys[0].name]).toEqual(["drop_table", "rogue"]);
  expect(latched.keys[0].count).toBeGreaterThan(0.9 * latched.count);
  expect(Date.parse(latched.since) - began).toBeGreaterThanOrEqual(0);
  const linked = await allPages(worker, "explained", latched.links.decisions.split("?")[1]);
  expect(linked.filter(({ key }) => key === "rogue").length).toBeGreaterThanOrEqual(latched.keys[0].count);
  expect(linked.every(({ at }) => Date.parse(at) >= began)).toBe(true);

  await worker.advanceClock(5000);
  const [{ evaluation }] = await send("explained", [0.99]);
  const [doer] = (await worker.ok("admin", "GET /admin/gates/explained")).doers;
  expect([latched.threshold, doer.threshold]).toEqual([evaluation.threshold, evaluation.threshold]);
  expect(doer.calibratedThreshold + raisedBy).toBeCloseTo(evaluation.threshold, 12);
  expect(raisedBy).toBeGreaterThan(0.2);
  expect(latched.effect).toMatch(/certifies nothing.*asks about scores from 0\.7\d+, and rejects the rest/);
  expect(await worker.ok("admin", "GET /metrics")).toContain(
    `margingate_threshold{gate="explained",doer="default"} ${evaluation.threshold}\n`,
  );
});

test("outside enforce, it says that the latch stops nothing", async () => {
  await worker.ok("admin", "PUT /admin/gates/explained/enforcement", { mode: "rules", doer: "default" });
  expect((await worker.drift("explained")).latched.effect).toMatch(
    /^In rules mode no score stops a call.*Once enforced.*asks about/,
  );
});

test("ten refusals do not shut an agnostic gate, and its alarm names nobody to a confined key", async () => {
  await send("agnostic", Array(10).fill(0.001), { key: "rogue" });
  expect((await worker.drift("agnostic")).latched).toBeNull();
  await send("agnostic", Array(200).fill(0.001), { key: "rogue" });
  expect((await worker.drift("agnostic")).latched.keys[0].name).toBe("rogue");
  const seen = await worker.ok("confined", "GET /admin/gates/agnostic");
  expect(seen.status).toBe("DEGRADED");
  expect(JSON.stringify(seen)).not.toContain("rogue");
});

test("it gives no name that the ledger redacts", async () => {
  await send("private", Array(200).fill(0.001), { name: "secret" });
  expect((await worker.drift("private")).latched.actions).toEqual([{ name: "[redacted]", count: expect.any(Number) }]);
});

test("calibrating from the ledger backtests the alarm, and names the least tolerance that stays quiet", {
  tags: ["long"],
}, async () => {
  await writeTrustedKeys(worker.project.dir, []);
  const traffic = async (doer, episodes) => {
    const answers = await inFlight(episodes, (episode, at) =>
      worker.check(checkOf("uneven", { ...episode, doer, callId: `call-${at}` })),
    );
    const outcomes = answers.map(({ id }, at) => ({ decisionId: id, unsafe: episodes[at].unsafe }));
    await worker.seedNextDraw(doer);
    const { id } = await worker.ok("admin", "POST /admin/gates/uneven/samples", { size: 400, doer });
    const drawn = new Set(
      (await command(worker, `ledger export uneven --sample ${id}`)).stdout.match(/uneven\.[\w.-]+/g),
    );
    await worker.ok(
      "reviewer",
      "POST /outcomes",
      outcomes.filter(({ decisionId }) => drawn.has(decisionId)),
    );
  };
  const scoreOf = ({ candidates }) => candidates[0].score;
  await traffic("steady", scoreEpisodes(500));
  await traffic(
    "rising",
    scoreEpisodes(2400).sort((a, b) => scoreOf(a) - scoreOf(b)),
  );
  const calibrate = async (flags = "") => (await command(worker, `calibrate uneven --from-ledger${flags}`)).stdout;

  const { backtest } = JSON.parse(await calibrate(" --json"));
  expect(backtest.steady).toEqual({
    scores: 500,
    from: expect.any(String),
    skipped: 0,
    partial: false,
    latched: null,
    tolerance: null,
  });
  expect(backtest.rising).toMatchObject({ scores: 2400, latched: { direction: "down" } });
  expect(await calibrate(" --verbose --no-backtest")).not.toContain("Backtest");
  const { tolerance } = backtest.rising;
  expect(await calibrate()).toContain(`The lowest tolerance that keeps it quiet is ${tolerance}.`);
  for (const [tried, says] of [
    [tolerance - 0.05, "would have latched"],
    [tolerance, "would not have latched"],
  ]) {
    worker.project.write("gates/uneven/gate.ts", scoreSource(`drift: { tolerance: ${tried} },`));
    expect(await calibrate(" --verbose")).toContain(`"rising", on 2,400 scores in time order: the drift alarm ${says}`);
  }
});
