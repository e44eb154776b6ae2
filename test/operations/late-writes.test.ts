import { afterAll, beforeAll, describe, test } from "vitest";
import { scoreCheck } from "../../testkit/gates.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { eventually } from "../../testkit/worker.ts";
import { yardState } from "../../testkit/yard.ts";
import { YARD_SOURCE } from "../../testkit/yard-worker.ts";

const BUDGETED = 'budgets: [{ name: "calls", limit: 1, windowMs: 1e6 }],';
const DELAYS = { soon: 1000, late: 3500 };
const reason = "a test";

let worker;
beforeAll(async () => {
  worker = await deployScored(Object.keys(DELAYS), { more: BUDGETED, files: { "gates/yard/gate.ts": YARD_SOURCE } });
});
afterAll(() => worker?.stop());

const status = (gate) => worker.ok("admin", `GET /admin/gates/${gate}`);
const session = (id, ahead) => [`PUT /gates/yard/sessions/${id}`, { actors: ["north"], state: yardState({ ahead }) }];
const aheadIn = async (id) => (await worker.ok("admin", `GET /gates/yard/sessions/${id}`)).state.ahead;

/** By the object's method: a write that fails, the one that its caller sends next, and what must then be read. */
const WRITES = {
  "SESSIONS refresh": (id) => [session(id, "nothing"), session(id, "collapse"), () => aheadIn(id), "collapse"],
  "SESSIONS remove": (name) => {
    const id = `${name}-removed`;
    return [[`DELETE /gates/yard/sessions/${id}`], session(id, "collapse"), () => aheadIn(id), "collapse"];
  },
  "GATES change": (gate) => {
    const act = (kind) => [`POST /admin/${kind}`, { reason, gate, doer: "halted" }];
    return [act("resume"), act("halt"), async () => (await status(gate)).halts.length, 1];
  },
  "GATES setEnforcement": (gate) => {
    const set = (mode) => [`PUT /admin/gates/${gate}/enforcement`, { mode }];
    return [set("observe"), set("enforce"), async () => (await status(gate)).enforcement, "enforce"];
  },
  "GATES reset": (gate) => {
    const reset = (reason) => [`POST /admin/gates/${gate}/drift/reset`, { reason }];
    const newest = async () => (await status(gate)).events.find(({ kind }) => kind === "reset").detail.reason;
    return [reset("first"), reset("second"), newest, "second"];
  },
  "APPROVALS setLimit": (gate) => {
    const set = (limit) => [`PUT /admin/gates/${gate}/budgets/calls`, { limit, reason }];
    return [set(100), set(0), async () => (await status(gate)).budgets[0].limit, 0];
  },
  "LEDGER label": async (gate) => {
    const { id } = await worker.check(scoreCheck(0.9, { gate }));
    const report = (unsafe) => ["POST /outcomes", { decisionId: id, unsafe }];
    const label = async () => (await worker.ok("admin", `GET /admin/gates/${gate}/decisions/${id}`)).label.unsafe;
    return [report(false), report(true), label, [true]];
  },
};

describe("a write that was answered with 503 never undoes the next", () => {
  test.concurrent.for(Object.keys(WRITES))("%s", async (name, { expect }) => {
    const [binding, method] = name.split(" ");
    const tries = Object.entries(DELAYS).map(async ([gate, ms]) => {
      const [[route, body], next, read, expected] = await WRITES[name](gate);
      const counter = `${name} ${gate}`;
      const faults = JSON.stringify({ [binding]: { how: "arriveLate", method, ms, counter } });
      expect((await worker.call("admin", route, body, { "x-faults": faults })).status).toBe(503);
      await worker.ok("admin", ...next);
      await eventually(async () => (await worker.rig()).counts[counter]);
      expect(await read()).toEqual(expected);
    });
    await Promise.all(tries);
  });
});
