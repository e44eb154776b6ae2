/** @module-tag long */
import { afterAll, beforeAll, expect, test } from "vitest";
import { createClient, guard, Refusal } from "../../client/index.ts";
import { seededRandom } from "../../core/index.ts";
import { LEASE_MS } from "../../testkit/operations/regions.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { tokenOf } from "../../testkit/worker.ts";
import { deskSource } from "../calls/gates.ts";
import { CallsModel } from "../reference/calls.ts";

// Agents with reused ids, approvers and an operator act at random. Each end must be the model's, and the three promises
// are also checked against what each agent was really doing, which neither the model nor the worker knows.

const ROUNDS = Number(process.env.MARGINGATE_WALK_ROUNDS ?? 30);
const STEPS = 40;

let worker;
beforeAll(async () => {
  worker = await deployScored([], { files: { "gates/desk/gate.ts": deskSource() } });
});
afterAll(() => worker?.stop());

async function walk(seed, met) {
  const random = seededRandom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const [model, paused, runs, customerOfNote] = [new CallsModel(), [], new Set(), new Map()];
  const client = createClient({ url: worker.url, key: tokenOf("harness") });

  async function make(agent, resumed) {
    const { group, callId, args, context } = agent;
    let decision;
    const options = { gate: client.gate("desk"), action: "refund", group, context: () => context, waitMs: 0 };
    const refund = guard(() => "ran", { ...options, onDecision: (reply) => (decision = reply) });
    const result = await refund(args, { callId, resumed });
    const call = { group, callId, args: JSON.stringify(args), context: JSON.stringify(context), asks: context.ask };
    const expected = model.check(call, resumed);
    const { why: end = "ran", approval } = result instanceof Refusal ? result.details : {};
    const id = end === "denied" ? undefined : (approval?.id ?? decision.override?.approval);
    if (expected.approval) expected.approval.id ??= id;
    const note = /"(note \d+)"/.exec(`${result} ${decision.feedback}`)?.[1];
    expect({ seed, agent, end, id, note }).toEqual({
      seed,
      agent,
      end: expected.end,
      id: expected.approval?.id,
      note: expected.note,
    });
    met(
      `${resumed ? "resumed" : "new"} ${end}${end === "ran" && id ? " by approval" : ""}${note ? " with a note" : ""}`,
    );

    if (note) expect(customerOfNote.get(note), "a note crossed a context").toBe(context.customer);
    if (end === "pending" && !paused.includes(agent)) paused.push(agent);
    if (end !== "ran") return;
    expect([model.halted, id === undefined && (context.ask || resumed)], "it ran unapproved").toEqual([false, false]);
    if (id === undefined) return;
    const shown = await worker.ok("reviewer", `GET /approvals/${id}`);
    expect([shown.action.args, shown.context.customer, runs.has(id)]).toEqual([args, context.customer, false]);
    runs.add(id);
  }

  async function setHalt(halted) {
    await worker.ok("admin", `POST /admin/${halted ? "halt" : "resume"}`, { reason: "a drill" });
    await worker.advanceClock(LEASE_MS);
    model.halted = halted;
  }

  for (let step = 0; step < STEPS; step++) {
    const [draw, waiting] = [random(), model.approvals.filter(({ state }) => state === "pending")];
    if (draw < 0.3 && paused.length > 0) {
      const agent = pick(paused);
      if (random() < 0.4) agent.context = { ...agent.context, hour: pick([1, 2]), ask: random() < 0.5 };
      await make(agent, true);
    } else if (draw < 0.55 && waiting.length > 0) {
      const [approval, approves, note] = [pick(waiting), random() < 0.7, `note ${step}`];
      await worker.ok(
        "reviewer",
        `POST /approvals/${approval.id}/${approves ? "approve" : "deny"}`,
        approves ? {} : { note },
      );
      customerOfNote.set(note, JSON.parse(approval.context).customer);
      model.answer(approval, approves ? "approved" : "denied", note);
      // No two answers share a millisecond.
      await worker.advanceClock(2);
    } else if (draw > (model.halted ? 0.8 : 0.98)) await setHalt(!model.halted);
    else if (draw > 0.96) {
      const { clockShift } = await worker.rig();
      await worker.restart();
      await worker.rig({ clockShift });
      met("restart");
    } else {
      const context = { customer: pick(["Ann", "Bob"]), hour: 1, ask: random() < 0.8 };
      const [group, callId] = [pick([undefined, "a", "b"]), pick(["call_0", "call_0", "call_1"])];
      await make({ group, callId, args: { seed, dollars: pick([5, 5, 5, 9]) }, context }, false);
    }
  }
  if (model.halted) await setHalt(false);
  // The queue has room for a hundred.
  for (const { id, state } of model.approvals)
    if (state === "pending") await worker.ok("reviewer", `POST /approvals/${id}/deny`, {});
}

test(
  "nothing runs that its own approver did not see, nothing approved runs twice, and no note crosses a context",
  async () => {
    const counts = {};
    for (let seed = 1; seed <= ROUNDS; seed++) await walk(seed, (what) => (counts[what] = (counts[what] ?? 0) + 1));
    const ends = ["pending", "ran by approval", "used", "denied", "denied with a note", "blocked"];
    const all = [...ends.flatMap((end) => [`new ${end}`, `resumed ${end}`]), "new ran", "restart"];
    expect(Object.keys(counts).sort()).toEqual(all.sort());
  },
  20_000 * ROUNDS,
);
