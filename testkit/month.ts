import assert from "node:assert/strict";
import { seededRandom } from "../core/index.ts";
import { deployScored } from "./operations/rig.ts";
import { eventually, inFlight } from "./worker.ts";

// A month of calls at two gates and three shards, with people's answers, a change of mode, kills and pruning.

export const [HOUR, DAY] = [3_600_000, 86_400_000];
const GATES = ["scored", "shop"];
const REGIONS = ["enam", "weur", "apac"];
const BRIEF = "audit: { retentionDays: 8 }, approvals: { pendingMs: 40 * 3_600_000, tokenMs: 3_600_000 },";
const SHOP = `
import { defineRuleGate } from "margingate";
export default defineRuleGate({
  rules: [
    { name: "refunds", verdict: "ASK", message: "Ask.", fires: ({ name }) => name.startsWith("refund") },
    { name: "deletes", verdict: "ASK", message: "Ask.", fires: ({ name }) => name === "delete" },
    { name: "drops", verdict: "REJECT", message: "Never.", fires: ({ name }) => name === "drop" },
  ],
  ${BRIEF}
});`;

export const deployMonth = (options = {}) =>
  deployScored(["scored"], { more: BRIEF, files: { "gates/shop/gate.ts": SHOP }, ...options });

export async function listed(worker, gate, filter = {}) {
  const records = [];
  for (let cursor = ""; cursor !== null; ) {
    const query = new URLSearchParams({ ...filter, limit: "1000", ...(cursor && { cursor }) });
    const page = await worker.ok("admin", `GET /admin/gates/${gate}/decisions?${query}`);
    records.push(...page.decisions);
    cursor = page.next;
  }
  return records;
}

/** Gives every decision as it was exported before it was pruned, and every approval as it ended. */
export async function liveMonth(worker, { seed, steps, callsPerStep, killEvery }) {
  const random = seededRandom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const [records, approvals] = [new Map(), new Map()];
  const send = (request, region) =>
    eventually(async () => {
      const reply = await worker.send(request, region);
      return reply.reasonCode !== "STORAGE_UNAVAILABLE" && reply;
    });
  let waiting = [];
  let calls = 0;

  function plan() {
    const [gate, callId] = [pick(["scored", "shop", "shop"]), `call-${calls++}`];
    const name = pick(["look", "look", "look", "refund", "refund-all", "delete", "drop"]);
    const candidates = [gate === "shop" ? { name } : { name: "call", score: random() }];
    const versions = gate === "scored" ? { validator: "1" } : undefined;
    const request = { gate, candidates, versions, callId, group: callId, askOn: random() < 0.85 ? ["ASK"] : undefined };
    const verb = random() < (name === "delete" ? 0.5 : 0.99) ? "approve" : "deny";
    const [isRepeated, isRenewed] = [random() < 0.2, random() < 0.1];
    return {
      request,
      region: pick(REGIONS),
      verb,
      isRepeated,
      isRenewed,
      when: pick(["now", "now", "later", "never"]),
    };
  }

  async function answer({ request, region, verb, id }) {
    const { status } = await worker.call("reviewer", `POST /approvals/${id}/${verb}`);
    assert.ok([200, 409].includes(status));
    await send({ ...request, askOn: undefined, resumed: true }, region);
  }

  async function play(call) {
    const { request, region, isRepeated, isRenewed, when } = call;
    const { id, decision, approval } = await send(request, region);
    if (decision === "PASS" && isRenewed) await send({ ...request, renews: id }, region);
    if (!approval) return;
    if (isRepeated) await send({ ...request, resumed: true }, region);
    if (when === "now") await answer({ ...call, id: approval.id });
    if (when === "later") waiting.push({ ...call, id: approval.id });
  }

  async function exportAll() {
    for (const gate of GATES) for (const record of await listed(worker, gate)) records.set(record.id, record);
    for (let cursor = ""; cursor !== null; ) {
      const page = await worker.ok("admin", `GET /approvals?state=all&limit=500${cursor && `&cursor=${cursor}`}`);
      for (const approval of page.approvals) approvals.set(approval.id, approval);
      cursor = page.next;
    }
  }

  let shift = 0;
  for (let step = 0; step < steps; step++) {
    const next = Math.round(((step + random()) / steps) * 30 * DAY);
    if (Math.floor(next / (3 * DAY)) > Math.floor(shift / (3 * DAY))) await exportAll();
    shift = next;
    await worker.rig({ clockShift: shift });
    const mode = { [Math.floor(steps / 3)]: "observe", [Math.floor(steps / 2)]: "enforce" }[step];
    if (mode) await worker.ok("admin", "PUT /admin/gates/shop/enforcement", { mode });
    const late = waiting;
    waiting = [];
    await inFlight(late, answer, 4);
    await inFlight(Array.from({ length: callsPerStep }, plan), play, 4);
    if (step % killEvery === killEvery - 1) {
      // Shards and the gate object still hold entries that are not counted.
      await worker.kill();
      await worker.rig({ clockShift: shift });
    }
  }
  await exportAll();
  for (const gate of GATES) {
    await worker.ringAlarm("APPROVALS", gate, 0);
    await eventually(async () => (await listed(worker, gate, { until: iso(Date.now() + 15 * DAY) })).length === 0);
  }
  return { records: [...records.values()], approvals: [...approvals.values()], now: Date.now() + shift };
}

export const iso = (ms) => new Date(ms).toISOString();

/** What a summary should say, worked out call by call. */
export function countOf({ records, approvals }, { since, until, gate = undefined }) {
  const isIn = (at, own) => at >= since && at < until && own === (gate ?? own);
  const byCall = [...Map.groupBy(records, ({ callId }) => callId).values()];
  const firstOfEachCall = (test) =>
    byCall
      .flatMap((own) => own.toSorted((a, b) => a.at.localeCompare(b.at)).filter(test))
      .filter((record) => isIn(record.at, record.gate));
  const asked = new Map(approvals.map((approval) => [approval.callId, approval]));
  // While an approval is open, or once it is denied, its call is only being told the same again.
  const isNews = ({ callId, id, at }) => {
    const approval = asked.get(callId);
    if (!approval || id === approval.decisionId || at < approval.openedAt) return true;
    return approval.state !== "denied" && at >= approval.expiresAt;
  };
  const passes = firstOfEachCall(({ decision, renews }) => decision === "PASS" && !renews);
  const stopped = (prefix) => firstOfEachCall((record) => record.decision.startsWith(prefix) && isNews(record));
  const causeOf = ({ gate, reasonCode, evaluation, subject }) =>
    JSON.stringify([gate, reasonCode, /RULE/.test(reasonCode) ? evaluation.objections[0].name : null, subject.name]);
  const tally = (some) => Object.fromEntries([...Map.groupBy(some, causeOf)].map(([key, own]) => [key, own.length]));
  const opened = approvals.filter((approval) => isIn(approval.openedAt, approval.gate));
  const ended = (end) =>
    opened.filter(({ state, decidedAt }) => (decidedAt && state !== "denied" ? "approved" : state) === end);
  return {
    calls: firstOfEachCall((record) => isNews(record) && !record.renews && !record.override?.accepted).length,
    ran: passes.length,
    ranApproved: passes.filter(({ override }) => override?.accepted).length,
    ranUnenforced: passes.filter(({ verdict, override }) => verdict !== "CERTIFY" && !override?.accepted).length,
    refused: stopped("REJECT").length,
    asked: stopped("ASK").length,
    approvals: {
      opened: opened.length,
      ...Object.fromEntries(["approved", "denied", "expired", "pending"].map((end) => [end, ended(end).length])),
    },
    causes: tally(stopped("ASK")),
    refusals: tally(stopped("REJECT")),
    waits: opened.flatMap(({ decidedAt, openedAt }) => (decidedAt ? Date.parse(decidedAt) - Date.parse(openedAt) : [])),
  };
}

/** Holds the summary of a period against the count, and gives it. */
export async function checkPeriod(worker, month, query) {
  const summary = await worker.ok("admin", `GET /admin/summary?${new URLSearchParams(query)}`);
  const { waits, ...expected } = countOf(month, { ...query, since: summary.since, until: summary.until });
  const tally = (causes) =>
    Object.fromEntries(
      causes.map((one) => [JSON.stringify([one.gate, one.reasonCode, one.rule, one.action]), one.count]),
    );
  const given = { ...summary, causes: tally(summary.causes), refusals: tally(summary.refusals) };
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((name) => [name, given[name]])), expected);

  assert.equal(summary.waits === null, waits.length === 0);
  const sorted = waits.map((ms) => Math.max(1, ms)).sort((a, b) => a - b);
  if (!summary.waits) return summary;
  assert.equal(summary.waits.meanMs, Math.round(sorted.reduce((sum, ms) => sum + ms) / sorted.length));
  for (const [name, share] of Object.entries({ medianMs: 0.5, p90Ms: 0.9 })) {
    const exact = sorted[Math.ceil(share * sorted.length) - 1];
    assert.ok(
      Math.abs(summary.waits[name] - exact) <= 0.1 * exact + 0.5,
      `${name}: ${summary.waits[name]}, not ${exact}`,
    );
  }
  return summary;
}

/** The whole month, each gate, and periods that begin and end at any time. */
export async function checkMonth(worker, month, periods) {
  const whole = { since: iso(month.now - 31 * DAY) };
  const random = seededRandom(periods);
  for (const gate of GATES) await checkPeriod(worker, month, { ...whole, gate });
  for (let period = 0; period < periods; period++) {
    const [since, until] = [random(), random()].map((share) => iso(month.now - share * 31 * DAY)).sort();
    await checkPeriod(worker, month, { since, until });
  }
  return checkPeriod(worker, month, whole);
}
