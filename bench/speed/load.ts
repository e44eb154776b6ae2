import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { tankChecks } from "./episodes.ts";
import { token } from "./project.ts";

const BODIES = tankChecks(50_000).map((check) => JSON.stringify({ gate: "tank", ...check }));
const HEADERS = { authorization: `Bearer ${token}`, "content-type": "application/json" };

// Shared, since one check sent over and over would latch the drift alarm.
let sent = 0;

export interface Target {
  path: string;
  wrap(check: string, connection: number): string;
  /** A refusal or a fail-closed answer would be quick for the wrong reason. */
  isGood(reply: string): boolean;
}

export const WORKER_TARGET: Target = {
  path: "/check",
  wrap: (check) => check,
  isGood: (reply) => reply.includes('"status":"VALID"') && !reply.includes("STORAGE_UNAVAILABLE"),
};

/** Sends checks over open connections, each the next as soon as the last is answered. */
export class Load {
  answered = 0;
  private readonly pool: Pool;
  private readonly target: Target;

  constructor(url: string, target = WORKER_TARGET) {
    this.target = target;
    this.pool = new Pool(url, { connections: 64 });
  }

  /** Milliseconds to its answer. */
  async check(connection = 0): Promise<number> {
    const began = performance.now();
    const { path, wrap, isGood } = this.target;
    const body = wrap(BODIES[sent++ % BODIES.length] as string, connection);
    const reply = await this.pool.request({ method: "POST", path, headers: HEADERS, body });
    const text = await reply.body.text();
    if (reply.statusCode !== 200 || !isGood(text)) throw new Error(`${path} answered ${reply.statusCode}: ${text}`);
    this.answered++;
    return performance.now() - began;
  }

  async run(connections: number, ms: number): Promise<{ perSecond: number; latencies: number[] }> {
    const latencies: number[] = [];
    const began = performance.now();
    const connection = async (_: unknown, position: number) => {
      while (performance.now() - began < ms) latencies.push(await this.check(position));
    };
    await Promise.all(Array.from({ length: connections }, connection));
    return { perSecond: (1000 * latencies.length) / (performance.now() - began), latencies };
  }

  /** Sends at a steady rate whatever comes back, so that a pause delays every check that falls within it. */
  async paced(perSecond: number, ms: number): Promise<number[]> {
    const latencies: Promise<number>[] = [];
    for (const began = performance.now(); performance.now() - began < ms; await sleep(1)) {
      while (latencies.length < (perSecond * (performance.now() - began)) / 1000) latencies.push(this.check());
    }
    return Promise.all(latencies);
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
