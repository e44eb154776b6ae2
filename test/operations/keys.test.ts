import { afterAll, beforeAll, expect, test } from "vitest";
import { scoreCheck, scoreEpisodes } from "../../testkit/gates.ts";
import { expectRefusal, REFUSALS } from "../../testkit/operations/refusals.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { inFlight } from "../../testkit/worker.ts";

const OURS = { doer: "ours" };
const THEIRS = { doer: "theirs" };
let worker;

beforeAll(async () => {
  // Local workerd has no memory limit of its own.
  process.env.MINIFLARE_WORKERD_V8_FLAGS = "--max-old-space-size=128";
  worker = await deployScored(["scored", "other"], {
    entry: undefined,
    episodes: { scored: [...scoreEpisodes(500, 1, OURS), ...scoreEpisodes(500, 2, THEIRS)] },
    keys: [
      { name: "one-gate", scopes: ["admin"], gates: ["other"] },
      { name: "one-doer", scopes: ["admin"], doers: ["ours"] },
      { name: "one-session", scopes: ["admin"], sessions: ["s1"] },
      { name: "one-actor", scopes: ["admin"], actor: "ann" },
    ],
  });
});
afterAll(() => worker?.stop());

const GATE = "/admin/gates/scored";

test.each([
  ["one-gate", "POST /check", scoreCheck(0.9, OURS), "gate"],
  ["one-gate", `GET ${GATE}`, undefined, "gate"],
  ["one-gate", `GET ${GATE}/decisions`, undefined, "gate"],
  ["one-gate", `PUT ${GATE}/enforcement`, { mode: "observe" }, "gate"],
  ["one-gate", `POST ${GATE}/drift/reset`, { reason: "why not" }, "gate"],
  ["one-doer", "POST /check", scoreCheck(0.9, THEIRS), "doer"],
  ["one-doer", "POST /check", scoreCheck(0.9), "doer"],
  ["one-doer", `PUT ${GATE}/enforcement`, { mode: "observe" }, "doer"],
  ["one-doer", `PUT ${GATE}/enforcement`, { mode: "observe", ...THEIRS }, "doer"],
  ["one-doer", `POST ${GATE}/drift/reset`, { reason: "why not" }, "doer"],
  ["one-doer", `POST ${GATE}/drift/reset`, { reason: "why not", ...THEIRS }, "doer"],
  ["one-doer", `GET ${GATE}/ledger/enam-0`, undefined, "doer"],
  ["one-session", "POST /check", scoreCheck(0.9, { session: "s2" }), "session"],
  ["one-session", "GET /gates/scored/sessions/s2", undefined, "session"],
  ["one-session", `PUT ${GATE}/enforcement`, { mode: "observe", ...OURS }, "gate"],
  ["one-actor", "POST /check", scoreCheck(0.9, { actor: "bob" }), "actor"],
  ["one-actor", `POST ${GATE}/drift/reset`, { reason: "why not" }, "gate"],
])("%s is refused %s (%#)", async (key, route, body, field) => {
  expect(await worker.call(key, route, body)).toMatchObject({ status: 403, body: { code: "Forbidden", field } });
});

test("a confined key works within its reach, and learns of nothing beyond it", async () => {
  const theirs = await worker.check(scoreCheck(0.9, THEIRS));
  const ours = await worker.check(scoreCheck(0.9, OURS), "one-doer");
  await worker.ok("admin", `PUT ${GATE}/enforcement`, { mode: "enforce", ...THEIRS });
  await worker.ok("admin", `POST ${GATE}/drift/reset`, { reason: "a drill", ...THEIRS });
  await worker.ok("one-doer", `POST ${GATE}/drift/reset`, { reason: "a drill", ...OURS });
  expect(await worker.ok("one-doer", "POST /outcomes", { decisionId: ours.id, unsafe: false })).toMatchObject({
    recorded: 1,
  });

  for (const key of ["one-doer", "one-gate"]) {
    expect((await worker.call(key, "POST /outcomes", { decisionId: theirs.id, unsafe: true })).status).toBe(404);
  }
  expect((await worker.call("one-doer", `GET ${GATE}/decisions/${theirs.id}`)).status).toBe(404);
  for (const path of ["/admin/gates", GATE, `${GATE}/decisions`, "/metrics"]) {
    const seenBy = async (key) => JSON.stringify(await worker.ok(key, `GET ${path}`));
    expect(await seenBy("admin")).toContain("theirs");
    expect(await seenBy("one-doer")).toContain("ours");
    expect(await seenBy("one-doer")).not.toContain("theirs");
  }
  for (const path of ["/me", "/admin/gates", "/metrics"]) {
    const seen = JSON.stringify(await worker.ok("one-gate", `GET ${path}`));
    expect([seen.includes("other"), seen.includes("scored")]).toEqual([true, false]);
  }
});

test.each(REFUSALS)("a body is refused within 128 MB of heap: $name", async (refusal) => {
  await expectRefusal(worker, refusal, refusal.body());
  expect(worker.workerd()).toMatchObject({ exitCode: null, signalCode: null });
});

test("a key over its rate is refused and leaves no entry, while other keys go on", async () => {
  await worker.restart({ rateLimit: { limit: 5, period: 60 } });
  const request = scoreCheck(0.9, { gate: "other", callId: "again" });
  const replies = await inFlight(new Array(20), () => worker.call("harness", "POST /check", request), 1);
  const [served, refused] = [200, 429].map((wanted) => replies.filter(({ status }) => status === wanted));
  // The limiter's minute may end on the way, which allows five more.
  expect(replies.slice(0, 5)).toEqual(served.slice(0, 5));
  expect(served.length).toBeLessThanOrEqual(10);
  expect(served.length + refused.length).toBe(20);
  expect([refused[0].body.code, refused[0].headers.get("retry-after")]).toEqual(["RateLimited", "10"]);
  expect((await worker.ok("admin", "GET /admin/gates/other/decisions")).decisions).toHaveLength(served.length);
  expect((await worker.call(null, "GET /health")).status).toBe(200);
});
