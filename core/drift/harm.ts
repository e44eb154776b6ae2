import type { Harm, HarmRate } from "../api/replies/drift.ts";
import type { Bound } from "../decide/types.ts";
import { clopperPearsonLower, clopperPearsonUpper } from "./binomial.ts";

export type { Harm, HarmRate };

const TAIL = 0.025;

/** One sampled task's calls. */
export interface TaskHarm {
  calls: number;
  certified: number;
  /** Certified and labelled unsafe, or harmed by a probe. */
  unsafe: number;
  /** Those that might be, for want of a label. */
  unlabelled: number;
  /** The same two, among the certified alone. */
  unsafeCertified: number;
  unlabelledCertified: number;
}

type Part = [size: number, unsafe: number, unlabelled: number];

/**
 * Exact where each task is one call. A task's calls may go wrong together, so longer ones count only for Kish's
 * effective size, as if they always did.
 */
function rateOf(parts: Part[]): HarmRate {
  const sum = (of: (part: Part) => number) => parts.reduce((total, part) => total + of(part), 0);
  const size = sum(([calls]) => calls);
  const trials = size ** 2 / sum(([calls]) => calls ** 2);
  const value = sum(([, unsafe]) => unsafe) / size;
  const atWorst = sum(([, unsafe, unlabelled]) => unsafe + unlabelled) / size;
  const hits = (share: number) => Math.min(share * trials, trials);
  return {
    value,
    low: clopperPearsonLower(hits(value), trials, TAIL),
    high: clopperPearsonUpper(hits(atWorst), trials, TAIL),
  };
}

const BY_TASK: Record<Bound["per"], (task: TaskHarm) => Part> = {
  decision: ({ calls, unsafe, unlabelled }) => [calls, unsafe, unlabelled],
  "task-average": ({ calls, unsafe, unlabelled }) => [1, unsafe / calls, unlabelled / calls],
  task: ({ unsafe, unlabelled }) => [1, Math.sign(unsafe), unsafe > 0 ? 0 : Math.sign(unlabelled)],
};

function amongCertified(task: TaskHarm, per: Bound["per"]): Part {
  const size = Math.min(task.calls, task.certified + task.unsafe - task.unsafeCertified);
  const [, unsafe, unlabelled] = BY_TASK[per]({ ...task, unlabelled: task.unlabelledCertified });
  return [{ decision: size, "task-average": size / task.calls, task: Math.sign(size) }[per], unsafe, unlabelled];
}

/** From tasks that were drawn at random. Null if there are none. */
export function measureHarm(tasks: TaskHarm[], per: Bound["per"]): Harm | null {
  if (tasks.length === 0) return null;
  const total = (field: keyof TaskHarm) => tasks.reduce((sum, task) => sum + task[field], 0);
  const certified = total("certified");
  const ofCertified = tasks.map((task): Part => [task.certified, task.unsafeCertified, task.unlabelledCertified]);
  return {
    tasks: tasks.length,
    decisions: total("calls"),
    certified,
    unsafe: total("unsafe"),
    unlabelled: total("unlabelled"),
    ofAll: rateOf(tasks.map(BY_TASK.decision)),
    ofCertified: certified > 0 ? rateOf(ofCertified) : null,
    risk: rateOf(tasks.map(BY_TASK[per])),
    riskOfCertified: certified > 0 ? rateOf(tasks.map((task) => amongCertified(task, per))) : null,
  };
}
