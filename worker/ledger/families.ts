import { readHypotheses } from "../../core/decide/hypotheses.ts";
import { Run } from "../../core/decide/run.ts";
import type { MarginGate } from "../../core/gate/types.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import type { ServedGate } from "../served-gate.ts";
import { within } from "../time.ts";
import { pageDecisions } from "./reader.ts";

const DECISIONS_READ = 20;
const PROPOSE_TIMEOUT_MS = 1000;

/** The ledger keeps only the names of plausible hypotheses, so the gate proposes them again. No remote part is called. */
async function familiesOf(gate: MarginGate, { request }: DecisionRecord): Promise<string[]> {
  if (!request || gate.hypotheses?.kind === "remote") return [];
  const run = new Run(gate, request, {});
  run.acceptContext(request.context);
  const proposed = await run.propose();
  return readHypotheses(proposed).flatMap(({ name, family = name, advisory }) => (advisory ? [] : family));
}

/** The choices for a reviewer's `trueFamily`. They are sorted by name, so as not to reveal what the gate believed. */
export async function recentFamilies(env: Env, { name, gate }: ServedGate, key: Confinement): Promise<string[]> {
  if (!gate.hypotheses) return [];
  const { decisions } = await pageDecisions(env, name, { order: "newest", limit: DECISIONS_READ }, key);
  const proposals = await Promise.all(
    // A redacted or invalid context may make the gate's code throw.
    decisions.map((record) => within(PROPOSE_TIMEOUT_MS, "the gate", familiesOf(gate, record)).catch(() => [])),
  );
  const labelled = decisions.flatMap(({ label }) => label?.trueFamily ?? []);
  return [...new Set([...proposals.flat(), ...labelled])].sort().slice(0, LIMITS.hypotheses);
}
