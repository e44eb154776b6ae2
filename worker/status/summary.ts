import type { Cause, PeriodCounts, Summary, Waits } from "../../core/api/replies.ts";
import type { Env } from "../env.ts";
import { flushShards } from "../ledger/reader.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import { WAIT_BIN_RATIO } from "../objects/approval/sums.ts";
import { gateObject } from "../objects/gate/stub.ts";
import { addSums, type Period, SUMS_KEPT_MS, type SumKey, type Sums } from "../storage/hourly-sums.ts";
import { iso } from "../time.ts";

const CAUSES_SHOWN = 100;
const NEARLY_ALWAYS = { answers: 20, share: 0.95 };

interface GateSums {
  name: string;
  decisions: Sums;
  approvals: Sums;
  summedSince?: number;
}

const parsed = (sums: Sums) => Object.entries(sums).map(([key, count]) => ({ key: JSON.parse(key) as SumKey, count }));

/** Totals for each kind of count, over all reasons, rules and actions. */
function totalsOf(sums: Sums): Record<string, number> {
  const totals: Record<string, number> = {};
  for (const { key, count } of parsed(sums)) totals[key[0]] = (totals[key[0]] ?? 0) + count;
  return totals;
}

function waitsOf(totals: Record<string, number>, answered: number): Waits | null {
  if (answered === 0) return null;
  const bins = Object.entries(totals)
    .flatMap(([what, count]) => (what.startsWith("wait ") ? { bin: Number(what.slice(5)), count } : []))
    .sort((a, b) => a.bin - b.bin);
  function quantile(share: number): number {
    let seen = 0;
    const reached = bins.find(({ count }) => {
      seen += count;
      return seen >= share * answered;
    });
    return Math.round(WAIT_BIN_RATIO ** (reached?.bin ?? 0));
  }
  return { meanMs: Math.round((totals.waitedMs ?? 0) / answered), medianMs: quantile(0.5), p90Ms: quantile(0.9) };
}

function countsOf(gates: GateSums[]): PeriodCounts {
  const [decisions, approvals] = (["decisions", "approvals"] as const).map((kind) =>
    totalsOf(gates.reduce<Sums>((all, gate) => addSums(all, gate[kind]), {})),
  ) as [Sums, Sums];
  const { call = 0, ran = 0, approved: ranApproved = 0, unenforced = 0, refused = 0, asked = 0 } = decisions;
  const { opened = 0, approved = 0, denied = 0, pending = 0 } = approvals;
  return {
    calls: call,
    // These can be negative: a refused renewal subtracts a pass that may have been counted before the period.
    ...{ ran: Math.max(0, ran), ranApproved: Math.max(0, ranApproved), ranUnenforced: Math.max(0, unenforced) },
    ...{ refused, asked },
    approvals: { opened, approved, denied, expired: Math.max(0, opened - approved - denied - pending), pending },
    waits: waitsOf(approvals, approved + denied),
    prompts: { approved: decisions["prompt approved"] ?? 0, denied: decisions["prompt denied"] ?? 0 },
  };
}

function causesOf(gates: GateSums[], what: "asked" | "refused"): Cause[] {
  const causes = gates.flatMap(({ name: gate, decisions, approvals }) =>
    parsed(decisions).flatMap(({ key: [counted, reasonCode, rule = null, action = null], count }) => {
      if (counted !== what) return [];
      const answers = (answer: string) => approvals[JSON.stringify([answer, reasonCode, rule, action])] ?? 0;
      return {
        gate,
        reasonCode,
        rule,
        action,
        count,
        approved: answers("approved"),
        denied: answers("denied"),
      } as Cause;
    }),
  );
  return causes.sort((a, b) => b.count - a.count).slice(0, CAUSES_SHOWN);
}

function nearlyAlwaysApproved({ name: gate, approvals }: GateSums): Summary["nearlyAlwaysApproved"] {
  return [...Map.groupBy(parsed(approvals), ({ key }) => key[2])].flatMap(([rule, sums]) => {
    const total = (what: string) => sums.reduce((sum, { key, count }) => sum + (key[0] === what ? count : 0), 0);
    const [approved, denied] = [total("approved"), total("denied")];
    const answers = approved + denied;
    const isSo = answers >= NEARLY_ALWAYS.answers && approved / answers >= NEARLY_ALWAYS.share;
    return rule && isSo ? { gate, rule, approved, denied } : [];
  });
}

async function readGate(env: Env, name: string, period: Period): Promise<GateSums> {
  const [{ sums, summedSince }, approvals] = await Promise.all([
    flushShards(env, name).then(() => gateObject(env, name).sums(period)),
    approvalObject(env, name).sums(period),
  ]);
  return { name, decisions: sums, approvals, summedSince };
}

export async function summarise(env: Env, names: string[], period: Period): Promise<Summary> {
  const gates = await Promise.all(names.map((name) => readGate(env, name, period)));
  return {
    ...{ since: iso(period.since), until: iso(period.until), ...countsOf(gates) },
    causes: causesOf(gates, "asked"),
    refusals: causesOf(gates, "refused"),
    nearlyAlwaysApproved: gates.flatMap(nearlyAlwaysApproved).sort((a, b) => b.approved - a.approved),
    gates: gates.map((gate) => {
      const from = Math.max(gate.summedSince ?? 0, Date.now() - SUMS_KEPT_MS);
      return { name: gate.name, ...countsOf([gate]), countedSince: from > period.since ? iso(from) : null };
    }),
  };
}
