import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { createClient, guard, Refusal } from "../../client/index.ts";
import { rigFor } from "./agents/rig.ts";
import { serveTank } from "./served.ts";
import { DECLINED, LITRES, PENDING, REJECTED, TOO_LARGE, UNCHECKED, USED } from "./tank.ts";

const liftSource = `
import { defineScoreGate } from "margingate";
import { z } from "zod";
export default defineScoreGate({
  actions: { climb: { contract: () => true } },
  validator: { version: "1", score: () => 1 },
  world: {
    state: z.object({ floor: z.number() }), moves: () => ["wait", "climb"], policy: () => "wait", toMove: ({ name }) => name,
    step: (state) => state, loss: ({ floor }) => (floor > 90 ? "ROOF" : null), conflicts: () => false, gamma: () => 1, gammaFloor: 0, horizon: 1,
  },
  risk: { alpha: 0.05 },
});`;
const served = serveTank({
  "gates/lift/gate.ts": liftSource,
  "gates/asking/gate.ts": liftSource.replace("contract: () => true", ""),
  "gates/brief/gate.ts": `
import { defineScoreGate, supplied } from "margingate";
export default defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.05 }, approvals: { pendingMs: 200 } });`,
});
const safe = { litres: LITRES.safe };
const night = { night: true };
const clientWith = (more = {}) => createClient({ url: served.url, key: "token-of-harness", ...more });

function guarded({ fetch = undefined, world = {}, ...options } = {}) {
  const rig = rigFor({ url: served.url, world, options: { gate: clientWith({ fetch }).gate("tank"), ...options } });
  return { record: rig.record, fill: guard(rig.fill, { ...rig.options, action: "fill" }) };
}

const approving = ({ id }) => served.answer(id, "approve");

describe("arguments", () => {
  test("changed by the caller during the check do not reach the tool", async () => {
    const { fill, record } = guarded();
    const args = { ...safe, pin: undefined };
    const pending = fill(args);
    args.litres = LITRES.overflowing;
    expect(await pending).toBe("filled");
    expect(record.executions).toStrictEqual([safe]);
  });

  test("changed by an observer after the check do not reach it either", async () => {
    function onDecision({ action }, call) {
      action.args.litres = call.action.args.litres = LITRES.overflowing;
    }
    const { fill, record } = guarded({ onDecision });
    await fill(safe);
    expect(record.executions).toEqual([safe]);
  });

  const circular = { litres: {} };
  circular.litres = circular;
  test.each(
    [NaN, Infinity, 1n, new Date(0), new Map(), [undefined], { toJSON: () => 1 }, () => 1, circular].map((value) => [
      value,
    ]),
  )("that JSON would change are never sent or run, even in a trial: %o", async (litres) => {
    const { fill, record } = guarded({ runUncheckedWhenGateIsDown: true });
    expect((await fill({ litres })).details.why).toBe("failed");
    expect(record).toMatchObject({ executions: [], decisions: [] });
  });
});

test("a refusal shows its feedback and nothing else, however it is turned into text", async () => {
  const refusal = await guarded().fill({ litres: LITRES.overflowing });
  expect(refusal).toBeInstanceOf(Refusal);
  expect(`${refusal}`).toMatch(REJECTED);
  expect(JSON.parse(JSON.stringify(refusal))).toEqual({ feedback: refusal.feedback });
  expect(inspect(refusal, { depth: null })).not.toContain("score");
  expect(refusal.details).toMatchObject({ why: "blocked", decision: { evaluation: { score: -Infinity } } });
});

describe("a probe", () => {
  const doubtful = { litres: LITRES.safeIfLeaking };

  test("is followed by a stage 2 check that names its parent and keeps the bound", async () => {
    const decisions = [];
    await guarded({ onDecision: (decision) => decisions.push(decision) }).fill(doubtful, { callId: "probed" });
    expect(decisions[1]).toMatchObject({ decision: "PASS", bound: { alpha: 0.05 } });
    const recorded = await served.ok("admin", "GET /admin/gates/tank/decisions?callId=probed&stage=2");
    expect(recorded.decisions).toMatchObject([{ id: decisions[1].id, parent: decisions[0].id }]);
  });

  test("that the harness cannot run is named to the model", async () => {
    expect((await guarded({ probes: {} }).fill(doubtful)).feedback).toContain('Run the read-only probe "readGauge"');
  });

  test("that throws runs nothing, and its message stays from the model", async () => {
    const { fill, record } = guarded({ probes: { readGauge: () => Promise.reject(new Error("password")) } });
    expect(await fill(doubtful)).toMatchObject({ feedback: UNCHECKED, details: { error: { message: "password" } } });
    expect(record.executions).toEqual([]);
  });

  test.each([
    [undefined, ["ASK"]],
    [true, ["ASK", "ASK"]],
  ])("that an ASK names is run only on request: probeOnAsk %s", async (probeOnAsk, decisions) => {
    const { fill, record } = guarded({
      doer: "uncalibrated",
      fields: () => ({ doer: undefined }),
      askOn: [],
      probeOnAsk,
    });
    await fill(doubtful);
    expect(record).toMatchObject({ decisions, probes: decisions.length - 1, executions: [] });
  });

  test("runs once, though a person has to approve what follows", async () => {
    const context = ({ probe }) => ({ level: 50, leak: probe?.result, night: probe !== undefined });
    const { fill, record } = guarded({ context, onApproval: approving });
    expect(await fill(doubtful)).toBe("filled");
    expect(record).toMatchObject({ probes: 1, decisions: ["PROBE", "ASK", "PASS"], executions: [doubtful] });
  });
});

describe("an approval", () => {
  test("shows the approver the exact action, and its token is spent before the tool starts", async () => {
    let seen = { id: "", action: null };
    async function onApproval(approval) {
      seen = await served.approval(approval.id);
      await approving(approval);
    }
    const { options } = rigFor({ url: served.url, world: night, options: { onApproval } });
    const fill = guard(async () => (await served.approval(seen.id)).used, { ...options, action: "fill" });
    expect(await fill({ ...safe, pin: "1234" })).toBe(true);
    expect(seen.action).toEqual({ name: "fill", args: { ...safe, pin: "1234" } });
  });

  test("that is denied ends the wait", async () => {
    const { fill, record } = guarded({
      world: night,
      group: "denied",
      onApproval: ({ id }) => void setTimeout(served.answer, 50, id, "deny"),
    });
    expect(await fill(safe)).toMatchObject({ feedback: DECLINED, details: { why: "denied" } });
    expect(record.executions).toEqual([]);
  });

  test("that expires ends the wait", async () => {
    const fields = () => ({ score: 1, versions: { validator: "1" } });
    const { fill } = guarded({ gate: clientWith().gate("brief"), context: undefined, fields });
    expect((await fill(safe)).details).toMatchObject({
      why: "expired",
      decision: { evaluation: { score: expect.any(Number) } },
    });
  });

  test("is asked for again if something new objects by the time it is given", async () => {
    const world = { night: true, storm: false };
    function onApproval(approval) {
      world.storm = true;
      return approving(approval);
    }
    const { fill, record } = guarded({ world, onApproval });
    await fill(safe);
    expect(record).toMatchObject({ decisions: ["ASK", "ASK", "PASS"], executions: [safe] });
  });

  test("is picked up by callId, and lets only one of several racing calls run", async () => {
    const { fill, record } = guarded({ world: night, waitMs: 0 });
    const { feedback, details } = await fill(safe);
    expect(feedback).toBe(PENDING);
    await approving(details.approval);
    const results = await Promise.all([1, 2, 3].map(() => fill(safe, { callId: details.callId, resumed: true })));
    expect(results.map(String).sort()).toEqual([USED, USED, "filled"]);
    expect(record.executions).toEqual([safe]);
  });

  test("is still awaited after an outage", async () => {
    let polls = 0;
    const flaky = (url, init) =>
      init.method === "GET" && ++polls === 1 ? Promise.reject(new Error("down")) : fetch(url, init);
    expect(await guarded({ world: night, fetch: flaky, onApproval: approving }).fill(safe)).toBe("filled");
    expect(polls).toBe(2);
  });

  test("is no longer awaited once the caller aborts", async () => {
    const controller = new AbortController();
    const { fill, record } = guarded({
      world: night,
      onApproval: () => void sleep(50).then(() => controller.abort("stop")),
    });
    await expect(fill(safe, { signal: controller.signal })).rejects.toBe("stop");
    expect(record).toMatchObject({ executions: [], errors: [] });
  });

  test("is opened for just the decisions in askOn", async () => {
    expect((await guarded({ world: night, askOn: [] }).fill(safe)).details).toMatchObject({
      why: "blocked",
      approval: undefined,
    });
    const overruled = guarded({ askOn: ["REJECT_ACTION"], onApproval: approving });
    expect(await overruled.fill({ litres: LITRES.overflowing })).toBe("filled");
  });
});

describe("with no usable answer", () => {
  const problem = (status, code) => async () => Response.json({ code, detail: "no" }, { status });

  test.each([
    ["a dropped connection", () => fetch(served.downUrl), true],
    ["a time-out", () => new Promise(() => {}), true],
    ["a 503", problem(503, "Unavailable"), true],
    ["a bare PASS", async () => Response.json({ decision: "PASS" }), true],
    ["a wrong key", problem(401, "Unauthorized"), false],
    ["a rate limit", problem(429, "RateLimited"), false],
    ["a proxy's size limit", async () => new Response("too large", { status: 413 }), false, TOO_LARGE],
  ])("%s runs nothing, and a trial only if the gate is at fault", async (_, fetch, runsInTrial, told = UNCHECKED) => {
    const gate = clientWith({ fetch, timeoutMs: 200 }).gate("tank");
    const strict = guarded({ gate });
    expect((await strict.fill(safe)).feedback).toBe(told);
    expect(strict.record).toMatchObject({ executions: [], errors: [expect.any(String)] });
    const trial = guarded({ gate, runUncheckedWhenGateIsDown: true });
    await trial.fill(safe);
    expect(trial.record.executions).toEqual(runsInTrial ? [safe] : []);
  });

  test("a trial does not run a call that the gate has already doubted", async () => {
    let sent = 0;
    const failing = (url, init) => fetch(sent++ === 0 ? url : served.downUrl, init);
    const { fill, record } = guarded({ fetch: failing, runUncheckedWhenGateIsDown: true });
    await fill({ litres: LITRES.safeIfLeaking });
    expect(record).toMatchObject({ decisions: ["PROBE"], executions: [], errors: ["Unreachable"] });
  });
});

describe("in a session", () => {
  function lift(id, tool, read, more = {}) {
    return guard(tool, {
      gate: clientWith().gate("lift"),
      action: "climb",
      session: { id, actor: "a", read },
      ...more,
    });
  }
  const atFloor = (floor) => ({ actors: ["a"], state: { floor } });

  test("a move is in flight while its tool runs, and done with the new state once it ends or throws", async () => {
    let floor = 0;
    async function tool() {
      if (++floor === 2) throw new Error("stuck");
      return (await clientWith().session("lift", "a/b")).inFlight;
    }
    const climb = lift("a/b", tool, () => atFloor(floor));
    expect(await climb({})).toMatchObject([{ actor: "a", move: "climb" }]);
    await expect(climb({})).rejects.toThrow("stuck");
    expect(await clientWith().session("lift", "a/b")).toMatchObject({ inFlight: [], state: { floor: 2 } });
  });

  test.each([
    ["stale", "up"],
    ["always", expect.objectContaining({ feedback: expect.stringContaining("Do not run") })],
  ])("a change since the last refresh counts only if it is read: refresh %s", async (refresh, second) => {
    let floor = 0;
    const session = { id: refresh, actor: "a", read: () => atFloor(floor), refresh };
    const climb = lift(refresh, () => "up", undefined, { session });
    expect(await climb({})).toBe("up");
    floor = 99;
    expect(await climb({})).toEqual(second);
  });

  test.each([
    ["fails", () => Promise.reject("no telemetry")],
    ["is missing", undefined],
  ])("nothing runs on the old state if a read that must come first %s", async (id, read) => {
    await clientWith().putSession("lift", id, atFloor(0));
    const session = { id, actor: "a", read, refresh: "always" };
    const climb = lift(id, () => "up", read, { session, onError: () => {}, runUncheckedWhenGateIsDown: true });
    expect((await climb({})).details).toMatchObject({ why: "failed", decision: undefined });
  });

  test("a denial in one session does not answer a like call in another", async () => {
    const session = ({ runtime }) => ({ id: runtime, actor: "a", read: () => atFloor(0) });
    const climb = guard(() => "up", { gate: clientWith().gate("asking"), action: "climb", session, waitMs: 0 });
    await served.answer((await climb({}, { runtime: "east" })).details.approval.id, "deny");
    const why = async (runtime) => (await climb({}, { runtime })).details.why;
    expect([await why("east"), await why("west")]).toEqual(["denied", "pending"]);
  });

  test("a slow read does not overwrite a later one", async () => {
    const climb = (read) =>
      lift("raced", () => "up", undefined, { session: { id: "raced", actor: "a", read, refresh: "always" } })({});
    async function slowRead() {
      await sleep(300);
      await climb(() => atFloor(99));
      return atFloor(0);
    }
    expect((await climb(slowRead)).details.decision.decision).toBe("REJECT_BASIN_COLLAPSE");
    expect(await climb(() => atFloor(0))).toBe("up");
  });

  test("a failure to report is passed on, and the tool's result is kept", async () => {
    await clientWith().putSession("lift", "blind", atFloor(0));
    const errors = [];
    const session = { id: "blind", actor: "a", read: () => Promise.reject("no telemetry"), refresh: "stale" };
    const climb = lift("blind", () => "up", undefined, { session, onError: (error) => errors.push(error) });
    expect(await climb({})).toBe("up");
    expect(errors).toEqual(["no telemetry"]);
    expect((await climb({})).details.decision.reasonCode).toBe("MOVE_IN_FLIGHT");
  });
});

test("the client's other calls reach the worker, and its problems keep their code and field", async () => {
  const { id } = await clientWith()
    .gate("tank")
    .check({ candidates: [{ name: "fill", args: safe }], context: { level: 50 } });
  const reviewer = clientWith({ key: "token-of-reviewer" });
  expect(await reviewer.outcomes([{ decisionId: id, unsafe: false }])).toEqual({
    recorded: 1,
    repeated: 0,
    refused: [],
  });
  await expect(clientWith().openApproval({ decisionId: id })).rejects.toMatchObject({
    code: "DecisionNotOverrideable",
    status: 409,
    field: "decisionId",
  });
});
