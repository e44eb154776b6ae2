import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { deployScored } from "../../testkit/operations/rig.ts";
import { eventually } from "../../testkit/worker.ts";
import { lift, yardEpisodes, yardState } from "../../testkit/yard.ts";
import { YARD_SOURCE } from "../../testkit/yard-worker.ts";

// Its model takes as long as the context says, and logs each time that it is asked.
const SOURCE = YARD_SOURCE.replace("z.object({ wind:", "z.object({ thinkMs: z.number().optional(), wind:").replace(
  "propose: () => [0, 10]",
  `propose: async ({ thinkMs }) => (thinkMs && (console.log("asked"), await scheduler.wait(thinkMs)), [0, 10])`,
);
let worker;
let sessions = 0;

beforeAll(async () => {
  worker = await deployScored([], { files: { "gates/yard/gate.ts": SOURCE }, episodes: { yard: yardEpisodes(500) } });
});
afterEach(() => worker.rig({ faults: {} }));
afterAll(() => worker?.stop());

const asked = () => worker.logs.filter((line) => line === "asked").length;

async function scene(count) {
  const session = `session-${sessions++}`;
  const actors = Array.from({ length: count }, (_, number) => `crane-${number}`);
  const refresh = (state = {}) =>
    worker.ok("harness", `PUT /gates/yard/sessions/${session}`, { actors, state: yardState(state) });
  await refresh();
  worker.logs.length = 0;
  const check = (number, bay, thinkMs, region) =>
    worker.send(
      {
        gate: "yard",
        session,
        actor: actors[number],
        candidates: [lift({ bay })],
        context: { wind: 0, thinkMs },
      },
      region,
    );
  return {
    session,
    actors,
    refresh,
    check,
    moves: async () => (await worker.ok("harness", `GET /gates/yard/sessions/${session}`)).inFlight,
  };
}

test.each([
  [32, 0],
  [64, 20],
])(
  "%i actors whose moves do not conflict all pass, with one model call each, %i ms from the session",
  async (count, ms) => {
    const { actors, check, moves } = await scene(count);
    await worker.rig({ faults: ms ? { SESSIONS: { how: "slow", ms } } : {} });
    const answers = await Promise.all(actors.map((_, number) => check(number, number + 2, 100)));
    expect(answers.map(({ decision }) => decision)).toEqual(actors.map(() => "PASS"));
    expect(await moves()).toHaveLength(count);
    await eventually(() => asked() >= count);
    expect(asked()).toBe(count);
  },
);

test("in such a crowd, one of each two that conflict passes, and its entry holds the session that it was cleared in", async () => {
  const { actors, check, moves } = await scene(32);
  const answers = await Promise.all(actors.map((_, number) => check(number, 2 + (number >> 1), 100)));
  const inFlight = await moves();
  expect(inFlight.map(({ move }) => move).sort((a, b) => a - b)).toEqual(Array.from({ length: 16 }, (_, at) => at + 2));
  expect(answers.filter(({ decision }) => decision === "REJECT_PARADOX")).toHaveLength(16);
  const last = answers[actors.indexOf(inFlight.at(-1).actor)];
  const { request } = await worker.ok("admin", `GET /admin/gates/yard/decisions/${last.id}`);
  expect(request.world.inFlight).toHaveLength(15);
});

test.each([
  ["the same state", () => ({}), "PASS"],
  ["a state that changes harmlessly", (round) => ({ slack: 3 + round }), "PASS"],
  ["a state that turns bad", () => ({ slack: 0 }), "REJECT_STATE"],
])("a slow model beside refreshes of %s", async (_, stateAt, decision) => {
  const { refresh, check } = await scene(2);
  let answer;
  const checking = check(0, 2, 600).then((given) => (answer = given));
  await eventually(asked);
  for (let round = 0; !answer; round++)
    await Promise.all([refresh(stateAt(round)), new Promise((done) => setTimeout(done, 150))]);
  expect((await checking).decision).toBe(decision);
  if (decision === "PASS") expect(asked()).toBe(1);
});

const LATE = { how: "arriveLate", once: true, ms: 300 };
const lateArrival = () => eventually(async () => (await worker.rig()).counts["late arrivals"]);

// A new shard corrects its first check, which then gives up its holds and takes them again.
test("a release that arrives late takes back no move that has passed", async () => {
  const { check, moves } = await scene(2);
  await worker.rig({ faults: { SESSIONS: { ...LATE, method: "release" } }, counts: {} });
  const { decision } = await check(0, 2, undefined, "oc");
  await lateArrival();
  expect(await moves()).toHaveLength(decision === "PASS" ? 1 : 0);
});

test("nor does it give back a token that has been spent", async () => {
  const { session, actors } = await scene(2);
  const request = {
    gate: "yard",
    session,
    actor: actors[0],
    candidates: [lift({ over: "road" })],
    context: { wind: 0 },
  };
  const { id } = await worker.ok("harness", "POST /approvals", { decisionId: (await worker.check(request)).id });
  await worker.ok("reviewer", `POST /approvals/${id}/approve`);
  const approval = () => worker.ok("harness", `GET /approvals/${id}`);
  const { overrideToken } = await approval();
  await worker.rig({ faults: { APPROVALS: { ...LATE, method: "release" } }, counts: {} });
  const { decision } = await worker.send({ ...request, overrideToken }, "afr");
  await lateArrival();
  expect((await approval()).used).toBe(decision === "PASS");
});

test("a refresh that may still be on its way is not acknowledged", async () => {
  const { refresh } = await scene(2);
  await worker.rig({ faults: { SESSIONS: { ...LATE, method: "refresh" } }, counts: {} });
  await expect(refresh()).rejects.toThrow(/503/);
  await lateArrival();
});

test("a state from before the clock stepped back is stale until the next refresh", async () => {
  const { refresh, check, moves } = await scene(2);
  expect((await check(0, 2)).decision).toBe("PASS");
  await worker.advanceClock(-60_000);
  expect((await check(1, 3)).decision).toBe("REJECT_STALE_METRICS");
  await refresh();
  expect((await check(1, 3)).decision).toBe("PASS");
  expect(await moves()).toHaveLength(2);
});

test("a session whose alarm was dropped is still deleted in the end", async () => {
  const name = JSON.stringify(["yard", (await scene(1)).session]);
  const due = await worker.inObject("SESSIONS", name, "alarmTime");
  await worker.inObject("SESSIONS", name, "dropAlarm");
  expect(await worker.inObject("SESSIONS", name, "alarmTime")).toBe(due);
});
