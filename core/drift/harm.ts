import type { Harm, HarmRate } from "../api/replies/drift.ts";
import type { Bound } from "../decide/types.ts";
import type { Risk } from "../gate/risk.ts";
import { clopperPearsonLower, clopperPearsonUpper } from "./binomial.ts";
import { MeanTest } from "./mean-test.ts";

export type { Harm, HarmRate };

/** The limits that a sample can measure. */
export type Promised = Pick<Bound, "per" | "alpha" | "ofCertified" | "ofUnsafe">;

/** A limit counts calls unless `groupLoss` is set, even if an artefact of format 1 or 2 states its bound by task. */
export function measuredPer({ groupLoss }: Risk, per: Bound["per"] = "decision"): Bound["per"] {
  return groupLoss ? per : "decision";
}

const TAIL = 0.025;

/** One sampled task's calls. */
export interface TaskHarm {
  calls: number;
  certified: number;
  /** Certified and labelled unsafe, or harmed by a probe. */
  unsafe: number;
  /** Calls that might count as `unsafe`, but have no label. */
  unlabelled: number;
  /** `unsafe` and `unlabelled`, counting only the certified calls. */
  unsafeCertified: number;
  unlabelledCertified: number;
  /** Of the calls that the score or a rule stopped: those that would have done harm, and those with no label. */
  stoppedUnsafe: number;
  stoppedUnlabelled: number;
  /** Calls that only an older release sampled. It kept no labels for the calls that were stopped. */
  fromOlderSamples?: number;
}

type Part = [size: number, unsafe: number, unlabelled: number];

/**
 * A rate with its 95% Clopper–Pearson interval, which is exact if each task is one call. Longer tasks are counted by
 * Kish's effective sample size, as if a task's calls always went wrong together.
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

const BY_TASK: Record<Bound["per"], (task: Pick<TaskHarm, "calls" | "unsafe" | "unlabelled">) => Part> = {
  decision: ({ calls, unsafe, unlabelled }) => [calls, unsafe, unlabelled],
  "task-average": ({ calls, unsafe, unlabelled }) => [1, unsafe / calls, unlabelled / calls],
  task: ({ unsafe, unlabelled }) => [1, Math.sign(unsafe), unsafe > 0 ? 0 : Math.sign(unlabelled)],
};

function amongCertified(task: TaskHarm, per: Bound["per"]): Part {
  const size = Math.min(task.calls, task.certified + task.unsafe - task.unsafeCertified);
  const [, unsafe, unlabelled] = BY_TASK[per]({ ...task, unlabelled: task.unlabelledCertified });
  return [{ decision: size, "task-average": size / task.calls, task: Math.sign(size) }[per], unsafe, unlabelled];
}

/**
 * The certified share of the harmful calls. Unlabelled calls are left out of `value`, and widen both ends of the
 * interval.
 */
function amongUnsafe(tasks: TaskHarm[], per: Bound["per"]): HarmRate | null {
  const rateWith = (sides: (task: TaskHarm) => [unsafe: number, stopped: number]) => {
    const parts = tasks.map(sides).flatMap(([unsafe, stopped]) => {
      const calls = unsafe + stopped;
      return calls > 0 ? [BY_TASK[per]({ calls, unsafe, unlabelled: 0 })] : [];
    });
    return parts.length > 0 ? rateOf(parts) : undefined;
  };
  const seen = rateWith((task) => [task.unsafe, task.stoppedUnsafe]);
  const best = rateWith((task) => [task.unsafe, task.stoppedUnsafe + task.stoppedUnlabelled]);
  const worst = rateWith((task) => [task.unsafe + task.unlabelled, task.stoppedUnsafe]);
  return seen && best && worst
    ? { value: seen.value, low: Math.min(best.low, seen.low), high: Math.max(worst.high, seen.high) }
    : null;
}

/**
 * The log p-value for the null hypothesis "the limits hold". Unlabelled calls count in the gate's favour. The evidence
 * therefore only grows as a sample is labelled, and testing after every label adds no false alarms.
 */
export function evidenceAgainst({ per, alpha, ofCertified, ofUnsafe }: Promised, tasks: TaskHarm[]): number {
  const amongHarmful = (task: TaskHarm): Part => {
    const calls = task.unsafe + task.stoppedUnsafe + task.stoppedUnlabelled;
    return calls > 0 ? BY_TASK[per]({ ...task, calls }) : [0, 0, 0];
  };
  const limits = [
    { limit: alpha, partOf: BY_TASK[per] },
    { limit: ofCertified, partOf: (task: TaskHarm) => amongCertified(task, per) },
    { limit: ofUnsafe, partOf: amongHarmful },
  ];
  const logPs = limits.flatMap(({ limit = 1, partOf }) => {
    if (limit === 1) return [];
    const test = new MeanTest();
    let longest = 1;
    for (const [size, unsafe] of tasks.map(partOf)) {
      test.add(limit * size - unsafe);
      longest = Math.max(longest, size);
    }
    return test.logP(limit * longest);
  });
  return logPs.length > 0 ? Math.min(...logPs) + Math.log(logPs.length) : 0;
}

/** Measures harm on randomly drawn calls, grouped by task. Null if there are none. */
export function measureHarm(tasks: TaskHarm[], per: Bound["per"]): Harm | null {
  if (tasks.length === 0) return null;
  const total = (field: keyof TaskHarm) => tasks.reduce((sum, task) => sum + (task[field] ?? 0), 0);
  const certified = total("certified");
  const withStoppedCalls = tasks.filter(({ fromOlderSamples }) => !fromOlderSamples);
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
    riskOfUnsafe: amongUnsafe(withStoppedCalls, per),
  };
}
