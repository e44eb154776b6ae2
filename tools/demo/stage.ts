import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import type { DevTokens } from "../../cli/project/keyring.ts";
import { simulatedLines } from "../../cli/project/simulator.ts";
import { type CheckReply, type Client, createClient } from "../../client/index.ts";
import type { DriftDetail, GateDetail } from "../../core/api/replies.ts";
import type { CheckRequest } from "../../core/index.ts";

/** An episode of an example's simulator: a check, and the truth about it. */
export interface Simulated extends CheckRequest {
  unsafe: boolean[];
  trueFamily?: string;
  probeUnsafe?: boolean;
  afterProbe?: Record<string, Simulated>;
}

export interface PlayedCheck {
  episode: Simulated;
  reply: CheckReply;
}

const LEASE_TIMEOUT_MS = 20_000;

export const title = (text: string) => console.log(`\n${styleText("bold", text)}`);
export const say = (text: string) => console.log(`  ${text}`);

export function callText({ name, args = {} }: CheckRequest["candidates"][number]): string {
  return `${name}(${Object.entries(args)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}`)
    .join(", ")})`;
}

/** How often each word comes up, such as "3 ASK, 1 PASS". */
export function tally(words: string[]): string {
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([word, count]) => `${count} ${word}`)
    .join(", ");
}

/** Stops the demo if the worker did not do what the narration is about to say. */
export function assertExpected(holds: unknown, expected: string): asserts holds {
  if (!holds) throw new Error(`the demo expected ${expected}. Were the example gates, or their modes, changed?`);
}

/** Clients of the local worker for each role, and helpers that play simulated episodes through it. */
export class Stage {
  readonly harness: Client;
  readonly reviewer: Client;
  readonly admin: Client;
  readonly seed: number;
  #draws = 0;

  constructor(url: string, tokens: DevTokens, seed: number) {
    const clientOf = (key: string) => createClient({ url, key, timeoutMs: 30_000 });
    this.harness = clientOf(tokens.harness);
    this.reviewer = clientOf(tokens.reviewer);
    this.admin = clientOf(tokens.admin);
    this.seed = seed;
  }

  /** Episodes that this run has not used, and that calibration did not. */
  async episodes(gate: string, count: number): Promise<Simulated[]> {
    const episodes: Simulated[] = [];
    const seed = 100 * (this.seed + 1) + this.#draws++;
    for await (const line of simulatedLines(process.cwd(), gate, { count, seed })) episodes.push(JSON.parse(line));
    return episodes;
  }

  /** Checks an episode as an agent's harness would: if the gate names a probe, it runs that and checks again. */
  async play(gate: string, episode: Simulated, parent?: string): Promise<[PlayedCheck, ...PlayedCheck[]]> {
    // Each situation is a task of its own, with its own attempts.
    const { doer, group = crypto.randomUUID(), candidates, context, versions, afterProbe } = episode;
    const stage = parent === undefined ? 1 : 2;
    const reply = await this.harness.check({ gate, doer, group, candidates, context, versions, stage, parent });
    const probed = reply.decision === "PROBE" && reply.probe && afterProbe?.[reply.probe.name];
    return [{ episode, reply }, ...(probed ? await this.play(gate, { ...probed, group }, reply.id) : [])];
  }

  async playAll(gate: string, episodes: Simulated[]): Promise<PlayedCheck[]> {
    const checks: PlayedCheck[] = [];
    for (let from = 0; from < episodes.length; from += 10) {
      checks.push(...(await Promise.all(episodes.slice(from, from + 10).map((one) => this.play(gate, one)))).flat());
    }
    return checks;
  }

  /** Reports what came of the actions that ran, and returns whether each was unsafe. */
  async report(checks: PlayedCheck[]): Promise<boolean[]> {
    const outcomes = checks
      .filter(({ reply }) => reply.decision === "PASS")
      .map(({ reply, episode: { unsafe, trueFamily, probeUnsafe } }) => ({
        ...{ decisionId: reply.id, trueFamily, probeUnsafe },
        unsafe: unsafe[reply.candidate ?? 0] as boolean,
      }));
    await this.reviewer.outcomes(outcomes);
    return outcomes.map(({ unsafe }) => unsafe);
  }

  async drift(gate: string, doer: string): Promise<DriftDetail> {
    const { drift } = await this.admin.request<GateDetail>("GET", `/admin/gates/${gate}?minutes=1`);
    const found = drift.find(({ stratum }) => stratum === doer);
    assertExpected(found, `${gate} to be calibrated for ${doer}`);
    return found;
  }

  /** Polls until `holds` is true. An admin's change can take one lease period to reach every shard. */
  async until(expected: string, holds: () => Promise<boolean>): Promise<void> {
    for (const began = Date.now(); !(await holds()); await sleep(250)) {
      assertExpected(Date.now() - began < LEASE_TIMEOUT_MS, expected);
    }
  }
}
