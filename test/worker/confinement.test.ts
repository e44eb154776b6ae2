import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { deployProject } from "../../testkit/worker.ts";
import { lift, yardEpisodes, yardState } from "../../testkit/yard.ts";
import { YARD_SOURCE } from "../../testkit/yard-worker.ts";

// Each key is an admin's, confined in one way.

const FOREIGN = "outsider";
const OTHER_GATE = "elsewhere";
const OTHER_DOER = "stranger";
const MINE = { gate: "yard", doer: "default", session: "mine", actor: "north" };
const KINDS = {
  gates: { key: { gates: ["yard"] }, outside: [{ gate: OTHER_GATE }] },
  doers: { key: { doers: ["default"] }, outside: [{ doer: OTHER_DOER }] },
  sessions: { key: { sessions: ["mine"] }, outside: [{ session: FOREIGN }, { gate: "plain", session: undefined }] },
  actor: { key: { actor: "north" }, outside: [{ actor: FOREIGN }, { gate: "plain", actor: undefined }] },
};
const PLAIN = `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { "*": { args: z.looseObject({ over: z.string().optional() }) } },
  rules: [{ name: "road", verdict: "ASK", message: "Close the road first.", fires: ({ args }) => args.over === "road" }],
  budgets: [{ name: "lifts", limit: 100, windowMs: 1e6 }],
});`;
const BUDGETED = YARD_SOURCE.replace("risk:", 'budgets: [{ name: "lifts", limit: 100, windowMs: 1e6 }], risk:');
const ACTORS = ["north", FOREIGN];
const ROAD = lift({ over: "road" });
const NOTE = { reason: "a test" };

let worker;

beforeAll(async () => {
  const files = {
    "gates/yard/gate.ts": BUDGETED,
    [`gates/${OTHER_GATE}/gate.ts`]: BUDGETED,
    "gates/plain/gate.ts": PLAIN,
  };
  const keys = Object.entries(KINDS).map(([name, { key }]) => ({ name, scopes: ["admin"], ...key }));
  const calibrated = [...yardEpisodes(200), ...yardEpisodes(200, OTHER_DOER)];
  worker = await deployProject(files, { keys, episodes: { yard: calibrated, [OTHER_GATE]: calibrated } });
});
afterAll(() => worker?.stop());

const sessionPath = ({ gate, session }) => `/gates/${gate}/sessions/${session}`;
const checkAt = (place, candidate) => ({ ...place, candidates: [candidate], context: { wind: 0 } });

/** A pending approval, its decision, a sample that holds that, and a move in flight, all at `place`. */
async function furnish(place, name) {
  const hasWorld = place.gate !== "plain";
  if (hasWorld) {
    await worker.call("admin", `DELETE ${sessionPath(place)}`);
    await worker.ok("admin", `PUT ${sessionPath(place)}`, { actors: ACTORS, state: yardState() });
  }
  const decision = await worker.check({ ...checkAt(place, ROAD), callId: name, group: name });
  const approval = await worker.ok("harness", "POST /approvals", { decisionId: decision.id });
  const move = await worker.check(checkAt(place, lift()));
  const sample = await worker.ok("admin", `POST /admin/gates/${place.gate}/samples`, { size: 100 });
  return {
    ...place,
    hasWorld,
    callId: name,
    decision: decision.id,
    approval: approval.id,
    move: move.id,
    sample: sample.id,
  };
}

const ofGate = (rest) => (it) => `/admin/gates/${it.gate}${rest}`;
const wholly = ({ gate, doer }) => ({ ...NOTE, gate, doer });
const ifNamed = (it, kind) => (kind === "sessions" ? it.session : kind === "actor" ? it.actor : true);
const ofSession = (it, kind) => it.hasWorld && (kind === "gates" || kind === "sessions");

/**
 * By route: how to aim it at `it`. It must be refused, unless it `reads`; then it may answer, with nothing of `it`.
 * `when` says whether `it` lies outside this kind of key for this route.
 */
const ROUTES = {
  "GET /health": { reads: true },
  "GET /openapi.json": { reads: true },
  "GET /console": { reads: true },
  "GET /me": { reads: true },
  "GET /metrics": { reads: true },
  "POST /check": {
    when: ifNamed,
    body: ({ gate, doer, session, actor }) => checkAt({ gate, doer, session, actor }, ROAD),
  },
  "POST /access/v1/evaluation": {
    when: ifNamed,
    body: ({ gate, doer, session, actor }) => ({
      subject: { type: "agent", id: doer },
      action: { name: "lift", properties: ROAD.args },
      resource: { type: "gate", id: gate, properties: { session, actor } },
      context: { wind: 0 },
    }),
  },
  "POST /outcomes": { body: (it) => ({ decisionId: it.decision, unsafe: true }) },
  "PUT /gates/{gate}/sessions/{id}": {
    when: (it) => it.hasWorld,
    path: sessionPath,
    body: (it) => ({ actors: ACTORS, state: yardState(), done: [it.move] }),
  },
  "GET /gates/{gate}/sessions/{id}": { when: ofSession, path: sessionPath },
  "DELETE /gates/{gate}/sessions/{id}": { when: (it) => it.hasWorld, path: sessionPath },
  "POST /approvals": { body: (it) => ({ decisionId: it.decision }) },
  "POST /prompt-answers": { body: (it) => ({ decisionId: it.decision, state: "approved" }) },
  "GET /halted": { reads: true, path: ({ doer }) => `/halted?doer=${doer}` },
  "GET /approvals": { reads: true, path: () => "/approvals?state=all" },
  "GET /approvals/{id}": { path: (it) => `/approvals/${it.approval}` },
  "POST /approvals/{id}/approve": { path: (it) => `/approvals/${it.approval}/approve` },
  "POST /approvals/{id}/deny": { path: (it) => `/approvals/${it.approval}/deny` },
  "GET /admin/gates": { reads: true },
  "GET /admin/gates/{gate}": { reads: true, path: ofGate("") },
  "POST /admin/gates/{gate}/drift/reset": { path: ofGate("/drift/reset"), body: ({ doer }) => ({ ...NOTE, doer }) },
  "PUT /admin/gates/{gate}/enforcement": {
    path: ofGate("/enforcement"),
    body: ({ doer }) => ({ mode: "observe", doer }),
  },
  "PUT /admin/gates/{gate}/budgets/{name}": { path: ofGate("/budgets/lifts"), body: () => ({ ...NOTE, limit: 1 }) },
  "GET /admin/halts": { reads: true },
  "GET /admin/summary": { path: ({ gate }) => `/admin/summary?gate=${gate}` },
  "POST /admin/halt": { body: wholly },
  "POST /admin/resume": { body: wholly },
  "GET /admin/gates/{gate}/decisions": { reads: true, path: ofGate("/decisions") },
  "GET /admin/gates/{gate}/decisions/{id}": { path: (it) => ofGate(`/decisions/${it.decision}`)(it) },
  "GET /admin/gates/{gate}/ledger": { reads: true, path: ofGate("/ledger") },
  "GET /admin/gates/{gate}/ledger/{shard}": { path: ofGate("/ledger/enam-0") },
  "POST /admin/gates/{gate}/samples": { path: ofGate("/samples"), body: ({ doer }) => ({ size: 10, doer }) },
  "POST /admin/gates/{gate}/imports": {
    path: ofGate("/imports"),
    body: ({ doer }) => ({
      conversations: [{ messages: [], calls: [{ id: "0".repeat(32), after: 0, check: { doer, candidates: [ROAD] } }] }],
    }),
  },
  "GET /gates/{gate}/samples": { reads: true, path: ({ gate }) => `/gates/${gate}/samples` },
  "GET /gates/{gate}/samples/{id}": { path: ({ gate, sample }) => `/gates/${gate}/samples/${sample}` },
};

test("the table has every route of the OpenAPI document", async () => {
  const { paths } = await worker.ok(null, "GET /openapi.json");
  const routes = Object.entries(paths).flatMap(([path, item]) =>
    Object.keys(item).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(Object.keys(ROUTES).sort()).toEqual(routes.sort());
});

describe.each(Object.entries(KINDS))("a key confined by %s", (kind, { outside }) => {
  test.each(outside)("neither sees nor changes what has %j", async (change) => {
    const it = await furnish({ ...MINE, ...change }, `call-${kind}-${Object.keys(change)}`);
    // Gates and doers are known by name across the gate; a session or an actor only through what they did.
    const secrets = [
      it.decision,
      it.approval,
      it.callId,
      it.sample,
      ...({ gates: [OTHER_GATE], doers: [OTHER_DOER] }[kind] ?? []),
    ];
    for (const [route, { when = () => true, path, body, reads }] of Object.entries(ROUTES)) {
      if (!when(it, kind)) continue;
      const [method, template] = route.split(" ");
      const reply = await worker.call(kind, `${method} ${path?.(it) ?? template}`, body?.(it));
      const refused = [403, 404].includes(reply.status) && reply.body.code !== "NotFound";
      const shown = refused ? [] : secrets.filter((secret) => JSON.stringify(reply.body).includes(secret));
      expect({ route, fine: refused || (reads && reply.status === 200), shown }).toEqual({
        route,
        fine: true,
        shown: [],
      });
    }
    const byCall = await worker.call(kind, "POST /outcomes", { gate: it.gate, callId: it.callId, unsafe: true });
    expect(byCall.status).toBe(404);
    expect((await worker.ok("admin", `GET /approvals/${it.approval}`)).state).toBe("pending");
    expect((await worker.ok("admin", `GET /admin/gates/${it.gate}/decisions/${it.decision}`)).label).toBeNull();
    if (it.hasWorld) expect((await worker.ok("admin", `GET ${sessionPath(it)}`)).inFlight).toHaveLength(1);
  });

  test("does its own work", async () => {
    const it = await furnish(MINE, `own-${kind}`);
    const { approvals } = await worker.ok(kind, "GET /approvals");
    expect(approvals.map(({ id }) => id)).toContain(it.approval);
    await worker.ok(kind, `POST /approvals/${it.approval}/approve`);
    expect((await worker.ok(kind, "POST /outcomes", { decisionId: it.move, unsafe: false })).recorded).toBe(1);
    const refreshed = await worker.ok(kind, `PUT ${sessionPath(it)}`, {
      actors: ACTORS,
      state: yardState(),
      done: [it.move],
    });
    expect(refreshed.inFlight).toEqual([]);
  });
});

test("one actor's key cannot clear the way for a move that conflicts with another's", async () => {
  const it = await furnish({ ...MINE, session: "shared", actor: FOREIGN }, "shared");
  expect((await worker.call("actor", `DELETE ${sessionPath(it)}`)).status).toBe(403);
  const alone = await worker.call("actor", `PUT ${sessionPath(it)}`, { actors: ["north"], state: yardState() });
  expect(alone).toMatchObject({ status: 403, body: { field: "actors" } });
  await worker.ok("actor", `PUT ${sessionPath(it)}`, { actors: ACTORS, state: yardState() });
  expect((await worker.check(checkAt({ ...MINE, session: "shared" }, lift()), "actor")).decision).toBe(
    "REJECT_PARADOX",
  );

  const own = sessionPath({ gate: "yard", session: "alone" });
  await worker.ok("actor", `PUT ${own}`, { actors: ["north"], state: yardState() });
  expect(await worker.ok("actor", `DELETE ${own}`)).toMatchObject({ deleted: true });
});
