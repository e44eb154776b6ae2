import type { SampleSummary } from "../../core/api/replies.ts";
import type { Env } from "../env.ts";
import { countAnswered } from "../ledger/sample.ts";
import type { GateReport } from "../objects/gate/object.ts";
import { gateObject } from "../objects/gate/stub.ts";
import type { ServedGate } from "../served-gate.ts";
import { isRecent, MINUTE } from "../time.ts";

const SAMPLES_READ = 5;

export type SampleProgress = SampleSummary & { answered: number };

/** Status is polled, and counting reads every decision of a sample, so the result is cached until the labels change. */
const lastRead = new WeakMap<ServedGate, { labelled: number; at: number; samples: SampleProgress[] }>();

/** The newest samples. Returns none if they cannot be read, so that the status request still succeeds. */
export async function sampleProgress(env: Env, served: ServedGate, report: GateReport): Promise<SampleProgress[]> {
  const labelled = [...report.labelled.values()].reduce((sum, count) => sum + count, 0);
  if (labelled < served.labelsNeeded) return [];
  const last = lastRead.get(served);
  if (last?.labelled === labelled && isRecent(last.at, 5 * MINUTE)) return last.samples;
  try {
    const newest = (await gateObject(env, served.name).samples()).slice(0, SAMPLES_READ);
    const samples = await Promise.all(
      newest.map(async (sample) => ({ ...sample, answered: await countAnswered(env, served.name, sample.id) })),
    );
    lastRead.set(served, { labelled, at: Date.now(), samples });
    return samples;
  } catch {
    return [];
  }
}
