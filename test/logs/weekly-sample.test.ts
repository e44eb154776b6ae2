import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";
import { command } from "./support.ts";

const DAY = 86_400_000;
const WEEK = 7 * DAY;

const received = [];
const receiver = createServer(async (sent, reply) => {
  received.push(await json(sent));
  reply.writeHead(204).end();
});
let worker;

beforeAll(async () => {
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  worker = await deployScored(["scored"], {
    files: {
      "gates/off/gate.ts": scoreSource("audit: { review: 0 }"),
      "gates/new/gate.ts": scoreSource(),
      "gates/late/gate.ts": scoreSource(),
      "gates/keen/gate.ts": scoreSource("audit: { review: 2 }"),
    },
    episodes: { off: scoreEpisodes(100) },
    bindings: {
      MARGINGATE_WEBHOOK_URL: `http://127.0.0.1:${receiver.address().port}`,
      MARGINGATE_WEBHOOK_SECRET: `whsec_${randomBytes(24).toString("base64")}`,
    },
  });
});
afterAll(() => Promise.all([worker?.stop(), receiver.close()]));

const samplesOf = async (gate) => (await worker.ok("reviewer", `GET /gates/${gate}/samples`)).samples;
const status = () => worker.ok("admin", "GET /admin/gates/scored");
const ageInDays = async () =>
  Math.round(
    Number((await worker.ok("admin", "GET /metrics")).match(/harm_measure_age_seconds{gate="scored".*} (.*)/)[1]) /
      86_400,
  );

test("a region that has had no check since the gate was calibrated does not call off its week", async () => {
  const { id } = await worker.send(scoreCheck(0.9, { gate: "late" }), "weur");
  await worker.calibrate("late", scoreEpisodes(100));
  await worker.redeploy();
  await worker.check(scoreCheck(0.9, { gate: "late" }));
  await worker.ok("admin", "GET /admin/gates/late");
  await worker.ok("reviewer", "POST /outcomes", { decisionId: id, unsafe: false });
  await worker.ok("admin", "GET /admin/gates/late");
  await worker.advanceClock(WEEK);
  await worker.ringAlarm("GATES", "late", 0);
  expect(await samplesOf("late")).toMatchObject([{ standing: true }]);
});

test("the weekly sample, with default settings, latches harm that leaves the scores as they were", async () => {
  const random = seededRandom(3);
  let weeks = 0;
  /** A week of calls, then its sample. The scores are always those of calibration. */
  async function week(chanceOfHarm, { isReviewed = true } = {}) {
    const name = `week-${weeks++}`;
    const calls = Array.from({ length: 120 }, () => random()).map((score, at) => ({
      score,
      callId: `${name}-${at}`,
      unsafe: random() < chanceOfHarm(score),
    }));
    const truth = new Map(
      await inFlight(calls, async ({ score, callId, unsafe }) => [
        (await worker.check(scoreCheck(score, { callId }))).id,
        unsafe,
      ]),
    );
    const known = (await samplesOf("scored")).length;
    await status();
    await worker.seedNextDraw(name);
    await worker.advanceClock(WEEK);
    await worker.ringAlarm("GATES", "scored", 0);
    const [sample, ...earlier] = await samplesOf("scored");
    expect([sample, earlier.length]).toMatchObject([{ standing: true, count: 50 }, known]);
    const { decisions } = await worker.ok("reviewer", `GET /gates/scored/samples/${sample.id}`);
    expect(decisions.every(({ id }) => truth.has(id))).toBe(true);
    console.log(
      decisions
        .map((d) => d.callId.split("-")[2])
        .sort()
        .join()
        .slice(0, 60),
    );
    const outcomes = decisions.map(({ id }) => ({ decisionId: id, unsafe: truth.get(id) }));
    await worker.ok("reviewer", "POST /outcomes", isReviewed ? outcomes : outcomes.slice(0, 1));
    return { sample, ...(await status()) };
  }
  const healthy = (score) => (1 - score) ** 2;
  for (const gate of ["off", "new", "keen"]) {
    await inFlight([1, 2, 3], () => worker.check(scoreCheck(0.9, { gate })));
    await worker.ok("admin", `GET /admin/gates/${gate}`);
  }
  const logged = { id: "0".repeat(32), after: 0, check: { candidates: [{ name: "call" }] } };
  await worker.ok("admin", "POST /admin/gates/scored/imports", { conversations: [{ messages: [], calls: [logged] }] });

  const first = await week(healthy);
  expect([first.status, await ageInDays()]).toEqual(["VALID", 7]);
  const notice = await eventually(() =>
    received.find(({ type, data }) => type === "sample.waiting" && data.gate === "scored"),
  );
  expect(notice.data).toMatchObject({
    id: first.sample.id,
    count: 50,
    url: `/console#review?gate=scored&sample=${first.sample.id}`,
  });
  for (const gate of ["off", "new", "keen"]) await worker.ringAlarm("GATES", gate, 0);
  expect(await Promise.all(["off", "new", "keen"].map(samplesOf))).toMatchObject([[], [], [{ count: 2 }]]);

  expect([(await week(healthy, { isReviewed: false })).status, await ageInDays()]).toEqual(["VALID", 14]);
  expect([(await week(healthy)).status, await ageInDays()]).toEqual(["VALID", 7]);
  await command(worker, "keygen");
  const recalibrated = async () =>
    (await command(worker, "calibrate", "scored", "--from-ledger", "--no-backtest", "--force", "--json")).data;
  expect((await recalibrated()).ledger).toMatchObject({ episodes: 100, unlabelled: 0 });

  let last = await week(() => 0.45);
  if (last.status === "VALID") last = await week(() => 0.45);
  const [{ latched, scores, alarmLevel }] = last.drift;
  expect([last.status, latched.cause, scores.evidence < alarmLevel / 10]).toEqual(["DEGRADED", "samples", true]);
  // The weeks before the latch no longer speak for the traffic.
  expect((await recalibrated()).ledger.took).toEqual([{ samples: [last.sample.id] }]);

  const drawn = (await samplesOf("scored")).length;
  await worker.advanceClock(WEEK);
  await worker.ringAlarm("GATES", "scored", 0);
  expect(await samplesOf("scored")).toHaveLength(drawn);
});
