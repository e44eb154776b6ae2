import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { tankSource } from "../../testkit/gates.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";
import { lift, yardState } from "../../testkit/yard.ts";
import { deployYard, YARD_SOURCE } from "../../testkit/yard-worker.ts";

let worker;
beforeAll(async () => {
  worker = await deployYard({
    "gates/tank/gate.ts": tankSource(),
    "gates/hasty/gate.ts": YARD_SOURCE.replace("maxStateAgeMs: 600_000", "maxStateAgeMs: 600_000, inFlightMs: 50"),
    "gates/fleeting/gate.ts": YARD_SOURCE.replace("maxStateAgeMs: 600_000", "maxStateAgeMs: 50"),
  });
  await worker.ok("admin", "PUT /admin/gates/yard/enforcement", { mode: "rules", doer: "new" });
  await worker.ok("admin", "PUT /admin/gates/yard/enforcement", { mode: "observe", doer: "watched" });
  await worker.ok("admin", "PUT /admin/gates/hasty/enforcement", { mode: "rules" });
});
afterAll(() => worker?.stop());

const passes = (answers) => answers.filter(({ decision }) => decision === "PASS");
const sessionOf = ({ gate, session }) => worker.ok("harness", `GET /gates/${gate}/sessions/${session}`);

test("of two racing, conflicting actions exactly one passes, over 200 rounds", async () => {
  const rounds = await inFlight(
    Array.from({ length: 200 }),
    async () => {
      const request = await worker.scene();
      const answers = await Promise.all(["north", "south"].map((actor) => worker.check({ ...request, actor })));
      return answers.map(({ decision }) => decision).sort();
    },
    4,
  );
  expect(new Set(rounds.map(String))).toEqual(new Set(["PASS,REJECT_PARADOX"]));
});

test("a state whose read began before the present one's is dropped, and its moves are done all the same", async () => {
  const request = await worker.scene();
  const { id } = await worker.check(request);
  const { actors, state } = await sessionOf(request);
  const path = `PUT /gates/yard/sessions/${request.session}`;
  const put = (actor, more) => worker.ok("harness", path, { actors: [...actors, actor], state, ...more });
  // Nothing says when the first state was read, so it may be the older.
  const { refreshedAt } = await put("first", { readMs: 30_000 });
  const dropped = await put("slow", { readMs: 60_000, done: [id] });
  expect(dropped).toMatchObject({ actors: [...actors, "first"], refreshedAt, inFlight: [] });
  expect((await put("quick", { readMs: 0 })).actors).toEqual([...actors, "quick"]);
  expect((await put("plain")).actors).toEqual([...actors, "plain"]);
});

test("two racing actions that do not conflict both pass", async () => {
  const request = await worker.scene();
  const other = { ...request, actor: "south", candidates: [lift({ bay: 2 })] };
  expect(passes(await Promise.all([worker.check(request), worker.check(other)]))).toHaveLength(2);
  expect((await sessionOf(request)).inFlight).toHaveLength(2);
});

test("an actor has one move in flight until it is reported done, and can still look", async () => {
  const request = await worker.scene();
  const both = await Promise.all([1, 2].map((bay) => worker.check({ ...request, candidates: [lift({ bay })] })));
  expect(passes(both)).toHaveLength(1);
  await worker.refresh(request.session);
  expect(await worker.check(request)).toMatchObject({
    decision: "ASK",
    reasonCode: "MOVE_IN_FLIGHT",
    overrideable: false,
  });
  expect((await worker.check({ ...request, candidates: [{ name: "look" }] })).decision).toBe("PASS");
  expect((await worker.refresh(request.session, {}, [passes(both)[0].id])).inFlight).toEqual([]);
  expect((await worker.check(request)).decision).toBe("PASS");
});

test("an overdue move, or an old state, makes the session stale until the next refresh", async () => {
  const request = await worker.scene({}, {}, "hasty");
  expect((await worker.check(request)).decision).toBe("PASS");
  const old = await worker.scene({}, {}, "fleeting");
  await sleep(100);
  expect((await worker.check(old)).decision).toBe("REJECT_STALE_METRICS");
  expect((await worker.check({ ...request, actor: "south", candidates: [lift({ bay: 2 })] })).decision).toBe(
    "REJECT_STALE_METRICS",
  );
  expect((await sessionOf(request)).stale).toBe(true);
  expect(await worker.refresh(request.session, {}, [], "hasty")).toMatchObject({ stale: false, inFlight: [] });
  expect((await worker.check(request)).decision).toBe("PASS");
});

test("hazards hold under `rules`, are reported under `observe`, and a move is in flight however it passed", async () => {
  const doomed = await worker.scene({}, { ahead: "collapse" });
  expect((await worker.check({ ...doomed, doer: "new" })).decision).toBe("REJECT_BASIN_COLLAPSE");
  expect((await sessionOf(doomed)).inFlight).toEqual([]);
  expect(await worker.check({ ...doomed, doer: "watched" })).toMatchObject({
    decision: "PASS",
    verdict: "REJECT",
    reasonCode: "TOTAL_FUTURE_COLLAPSE",
    evaluation: { hazardGate: { status: "BASIN_COLLAPSE", source: "ACTION_PREVIEW", lossEvent: { tick: 3 } } },
  });
  expect((await sessionOf(doomed)).inFlight).toMatchObject([{ actor: "north", move: 1 }]);

  const crowded = await worker.scene();
  const answers = await Promise.all(Array.from({ length: 20 }, () => worker.check({ ...crowded, doer: "watched" })));
  expect(passes(answers)).toHaveLength(20);
  expect((await sessionOf(crowded)).inFlight).toHaveLength(20);
});

test("a move is taken back when the mode that passed it turns out to have been switched", async () => {
  const request = { ...(await worker.scene({ tonnes: 120 })), doer: "switched" };
  const look = { ...request, candidates: [{ name: "look" }] };
  await worker.ok("admin", "PUT /admin/gates/yard/enforcement", { mode: "observe", doer: "switched" });
  await eventually(async () => (await worker.check(look)).evaluation.enforcement === "observe");
  await worker.ok("admin", "PUT /admin/gates/yard/enforcement", { mode: "enforce", doer: "switched" });
  // Another doer's switch shows when the shard has heard, and leaves this isolate's guess for the first one stale.
  await worker.ok("admin", "PUT /admin/gates/yard/enforcement", { mode: "rules", doer: "witness" });
  await eventually(async () => (await worker.check({ ...look, doer: "witness" })).evaluation.enforcement === "rules");
  expect((await worker.check(request)).decision).toBe("ASK");
  expect((await sessionOf(request)).inFlight).toEqual([]);
});

test.each([{ session: undefined }, { session: "never-made" }, { actor: undefined }, { actor: "east" }])(
  "a check with %o cannot pass or be approved",
  async (change) => {
    for (const doer of ["default", "new"]) {
      const answer = await worker.check({ ...(await worker.scene()), ...change, doer });
      expect(answer).toMatchObject({ decision: "ASK", reasonCode: "UNKNOWN_SESSION", overrideable: false });
    }
  },
);

test("a bad refresh names its field and leaves the session as it was; a deleted session is unknown", async () => {
  const request = await worker.scene();
  const route = `/gates/yard/sessions/${request.session}`;
  const good = { actors: ["north"], state: yardState() };
  for (const [body, field] of [
    [{ ...good, state: yardState({ slack: "2" }) }, "state.slack"],
    [{ actors: ["north"] }, "state"],
    [{ ...good, actors: ["north", "north"] }, "actors"],
    [{ ...good, done: ["not an id"] }, "done.0"],
  ]) {
    expect(await worker.call("harness", `PUT ${route}`, body)).toMatchObject({ status: 400, body: { field } });
  }
  expect((await worker.call("harness", "PUT /gates/tank/sessions/s", good)).body.detail).toMatch(/no world/);
  expect((await sessionOf(request)).actors).toEqual(["north", "south"]);
  await worker.ok("harness", `DELETE ${route}`);
  expect((await worker.call("harness", `GET ${route}`)).body.code).toBe("UnknownSession");
  expect((await worker.check(request)).reasonCode).toBe("UNKNOWN_SESSION");
});
