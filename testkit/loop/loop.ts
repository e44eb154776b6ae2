import assert from "node:assert/strict";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { createClient, guard, Refusal } from "../../client/index.ts";
import { command, filledSheet } from "../ledger.ts";
import { LEASE_MS } from "../operations/regions.ts";
import { deployScored } from "../operations/rig.ts";
import { inFlight, tokenOf } from "../worker.ts";
import { CONTROLLED_SOURCE, drawCall, GATE_SOURCE, isCertified, trueRisk } from "./population.ts";

// The whole loop as a team would run it: guard → worker → ledger → sample → label → calibrate --from-ledger → serve.
// Each doer is calibrated on its own calls, so each is one independent run.

const CHANCE = { stale: 0.6, outage: 0.06, lostReply: 0.04, askPerson: 0.2, approve: 0.7 };
const OUTAGES = [{ SESSIONS: { how: "fail" } }, { LEDGER: { how: "fail" } }, { LEDGER: { how: "loseReply" } }];
const SENT_AGAIN = ["STORAGE_UNAVAILABLE", "STALE_METRICS", "MOVE_IN_FLIGHT", "UNKNOWN_SESSION"];
const WITHHELD = ["BUDGET_EXHAUSTED", "ATTEMPTS_EXHAUSTED", "DENIED"];
const HALT_EVERY = 5;
const SAMPLED = 0.85;
const readWorld = () => ({ actors: ["me"], state: null });

/** A network and a storage layer that fail now and then. */
function unreliable(random, met) {
  return async (url, init) => {
    if (!String(url).endsWith("/check")) return fetch(url, init);
    const headers = new Headers(init.headers);
    if (random() < CHANCE.outage) headers.set("x-faults", JSON.stringify(OUTAGES[Math.floor(3 * random())]));
    const reply = await fetch(url, { ...init, headers });
    if (random() >= CHANCE.lostReply) return reply;
    await reply.text();
    met("lost reply");
    throw new TypeError("fetch failed");
  };
}

/** Sends one call until it gets a lasting answer. Gives that as `last`, and as `ran` too if the call ran on it. */
async function makeCall(worker, { doer, group }, callId, call, met) {
  const { margin, large, blurred, random } = call;
  const client = createClient({ url: worker.url, key: tokenOf("harness"), fetch: unreliable(random, met) });
  let last;
  const answer = ({ id }) =>
    worker.ok("reviewer", `POST /approvals/${id}/${random() < CHANCE.approve ? "approve" : "deny"}`, {});
  const act = guard(() => last, {
    gate: client.gate("loop"),
    action: "act",
    doer,
    fields: () => ({ group }),
    session: { id: doer, actor: "me", read: readWorld, refresh: "stale" },
    context: ({ probe }) => ({ blurred: blurred && !probe }),
    probes: { look: () => "sound" },
    probeOnAsk: true,
    askOn: random() < CHANCE.askPerson ? ["ASK"] : [],
    onApproval: answer,
    onDecision: async (decision) => {
      last = decision;
      met(decision.override?.accepted ? "pass by token" : decision.reasonCode);
      // The reply that brought it was lost.
      if (decision.approval?.state === "pending" && decision.approval.decisionId !== decision.id)
        await answer(decision.approval);
    },
    onError: () => {},
  });
  if (random() >= CHANCE.stale) await client.putSession("loop", doer, readWorld());
  for (let sent = 0; sent < 20; sent++) {
    const outcome = await act({ margin, large }, { callId, resumed: sent > 0 });
    if (!(outcome instanceof Refusal)) return { ran: outcome, last };
    const { why, decision } = outcome.details;
    if (why !== "failed" && !SENT_AGAIN.includes(decision?.reasonCode)) return { last };
    // A pass whose reply was lost has left its move in flight.
    if (["MOVE_IN_FLIGHT", "STALE_METRICS"].includes(decision?.reasonCode)) await client.deleteSession("loop", doer);
  }
  throw new Error(`the call ${callId} never got an answer`);
}

async function succeeds(worker, line, options = {}) {
  const { code, stdout, stderr } = await command(worker, line, options);
  assert.equal(code, 0, `${line}: ${stdout}${stderr}`);
  return stdout;
}

/**
 * `rounds` says how many calls each doer makes before the first calibration, then after each. Gives the true risk of
 * every doer's every calibration, what was served under them, and how often each thing happened on the way. With
 * `controls` the gate has a budget and attempts, and some turns begin under a halt.
 */
export async function runLoop({ seed, doers: count, rounds, controls = false }) {
  const worker = await deployScored([], {
    files: { "gates/loop/gate.ts": controls ? CONTROLLED_SOURCE : GATE_SOURCE },
  });
  const doers = Array.from({ length: count }, (_, at) => `doer-${at}`);
  const truth = new Map();
  const report = { risks: [], served: { calls: 0, certified: 0, unsafe: 0, unexpected: 0 }, met: {} };
  const met = (what) => {
    report.met[what] = (report.met[what] ?? 0) + 1;
  };
  let strata;

  async function everywhere(act) {
    await worker.ok("admin", `POST /admin/${act}`, { reason: "a drill" });
    await worker.advanceClock(LEASE_MS);
  }

  async function traffic(calls) {
    for (let turn = 0; turn < calls; turn++) {
      // Every session that is not refreshed is stale after this.
      await worker.advanceClock(61_000);
      const batch = doers.map((doer, at) => ({ doer, number: truth.size + at }));
      for (const { number } of batch) truth.set(`call-${number}`, drawCall(seed * 2 ** 32 + number));
      const make = ({ doer, number }) => {
        const callId = `call-${number}`;
        return makeCall(worker, { doer, group: controls ? callId : undefined }, callId, truth.get(callId), met);
      };
      if (controls && turn % HALT_EVERY === 0) {
        await everywhere("halt");
        for (const { last } of await inFlight(batch, make)) assert.equal(last.decision, "REJECT_HALTED");
        await everywhere("resume");
      }
      await inFlight(batch, async ({ doer, number }) => {
        const call = truth.get(`call-${number}`);
        const { ran, last } = await make({ doer, number });
        if (!strata) return;
        const { served } = report;
        served.calls++;
        const certified = Boolean(ran?.bound);
        served.certified += Number(certified);
        served.unsafe += Number(certified && call.unsafe);
        // The formula is the served gate's risk only if that gate certifies exactly these calls, less those that a
        // control withheld.
        // If that answer was lost, all that shows of it is the approval which it opened.
        const wasPutToAPerson = controls && last.approval && last.approval.decisionId !== last.id;
        const expected = isCertified(call, strata[doer]) && !WITHHELD.includes(last.reasonCode) && !wasPutToAPerson;
        served.unexpected += Number(ran?.status !== "DEGRADED" && certified !== expected);
      });
    }
  }

  async function calibrate(calls, since) {
    await worker.seedNextDraw(`${seed}-${since.round}`);
    const sheet = await succeeds(
      worker,
      `ledger sample loop -n ${Math.round(SAMPLED * calls * count)} --since ${since.time}`,
    );
    const input = filledSheet(sheet, ({ callId }) => ({ unsafe: truth.get(callId).unsafe ? "yes" : "no" }));
    await succeeds(worker, "ledger label loop", { key: "reviewer", input });
    // Among so many small doers, some will certify half as much as before by chance.
    await succeeds(worker, `calibrate loop --from-ledger${strata ? " --force" : ""}`);
    strata = JSON.parse(worker.project.read("artefacts/loop.json")).strata;
    report.risks.push(doers.map((doer) => trueRisk({ ...strata[doer], lambda: Number(strata[doer].lambda) })));
    const { clockShift } = await worker.rig();
    await worker.redeploy();
    await worker.rig({ clockShift });
  }

  try {
    // So that `calibrate` makes a key of its own.
    await writeTrustedKeys(worker.project.dir, []);
    for (const [round, calls] of rounds.entries()) {
      const time = new Date(Date.now() + (await worker.rig()).clockShift).toISOString();
      await traffic(calls);
      if (round < rounds.length - 1) await calibrate(calls, { round, time });
    }
    return report;
  } finally {
    await worker.stop();
  }
}

export function meanAndError(values) {
  const mean = values.reduce((sum, value) => sum + value) / values.length;
  return { mean, error: Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0)) / values.length };
}
