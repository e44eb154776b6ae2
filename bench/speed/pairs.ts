import type { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";
import {
  type Action,
  always,
  and,
  atLeast,
  atMost,
  calibrate,
  decide,
  defineGate,
  type Gate,
  lower,
  robustness,
  type Stratum,
  seededRandom,
  until,
  upper,
} from "margingate";
import { tankChecks, tankEpisodes } from "./episodes.ts";
import tank from "./gates/tank/gate.ts";

// Work that runs in Node and in workerd alike. `agree` throws unless both sides give the same answers.

export interface Pair {
  ours: (turn: number) => unknown;
  baseline: (turn: number) => unknown;
  agree: () => Promise<void>;
}

export interface Cedar {
  preparsePolicySet: typeof preparsePolicySet;
  statefulIsAuthorized: typeof statefulIsAuthorized;
}

export function expectSame(what: string, ours: unknown, baseline: unknown): void {
  const [a, b] = [JSON.stringify(ours), JSON.stringify(baseline)];
  if (a !== b) throw new Error(`${what}: ${a?.slice(0, 200)} against the baseline's ${b?.slice(0, 200)}`);
}

const POLICIES = `permit (principal, action, resource);
forbid (principal, action, resource) when { context.litres < 0 };
forbid (principal, action, resource) when { context.locked };
forbid (principal, action, resource) when { context.litres > 80 };`;

/** Cedar rules on one candidate, where `decide` rules on four and scores them too. */
function smallCheck(cedar: Cedar): Pair {
  expectSame("Cedar's parse", cedar.preparsePolicySet("tank", { staticPolicies: POLICIES }).type, "success");
  const checks = tankChecks(256);
  const allows = (litres: number, locked: boolean) => {
    const answer = cedar.statefulIsAuthorized({
      principal: { type: "Agent", id: "default" },
      action: { type: "Action", id: "fill" },
      resource: { type: "Tank", id: "tank" },
      context: { litres, locked },
      preparsedPolicySetId: "tank",
      entities: [],
    });
    return answer.type === "success" && answer.response.decision === "allow";
  };
  const thresholds = { lambda: 0.5 };
  const checkAt = (turn: number) => checks[turn % checks.length] as (typeof checks)[0];
  return {
    ours: (turn) => decide(tank, checkAt(turn), thresholds),
    baseline: (turn) => allows(checkAt(turn).candidates[0]?.args.litres as number, false),
    async agree() {
      for (const litres of [-1, 0, 40, 80, 81]) {
        for (const locked of [false, true]) {
          const check = { candidates: [{ name: "fill", args: { litres } }], context: { level: 50, flow: 0, locked } };
          const { reasonCode } = await decide(tank, check, thresholds);
          expectSame(`the rules on ${litres} litres`, !reasonCode.startsWith("RULE"), allows(litres, locked));
        }
      }
      expectSame("hypotheses scored", (await decide(tank, checkAt(0), thresholds)).evaluation.plausible.length, 3);
    },
  };
}

function highest(trace: Float64Array): number {
  let high = -Infinity;
  for (let step = 0; step < trace.length; step++) if ((trace[step] as number) > high) high = trace[step] as number;
  return high;
}

function lowest(trace: Float64Array): number {
  let low = Infinity;
  for (let step = 0; step < trace.length; step++) if ((trace[step] as number) < low) low = trace[step] as number;
  return low;
}

export function largeCheck(part: "predict" | "predictBatch"): Pair & { copy: () => void } {
  const random = seededRandom(1);
  const trace = () => Float64Array.from({ length: 128 }, random);
  const grid = Array.from({ length: 16 }, () =>
    Array.from({ length: 32 }, () => ({ heat: trace(), pressure: trace(), level: trace(), flow: trace() })),
  );
  type Cell = (typeof grid)[0][0];
  const hypotheses = Array.from({ length: 32 }, (_, position) => ({ name: `cause-${position}`, score: 0, position }));
  const predict = ({ args }: Action, { position }: (typeof hypotheses)[0]) =>
    grid[args.position as number]?.[position] as Cell;
  const gate = defineGate({
    hypotheses: { version: "1", propose: () => hypotheses },
    model: part === "predict" ? { version: "1", predict } : { version: "1", predictBatch: () => grid },
    spec: [upper("heat", 2), upper("pressure", 2), lower("level", -1), lower("flow", -1)],
    risk: { alpha: 0.05 },
  });
  const check = { candidates: grid.map((_, position) => ({ name: `action-${position}`, args: { position } })) };
  const ours = () => decide(gate, check, { lambda: 0.5 });
  const baseline = () =>
    grid.map((row) => {
      let least = Infinity;
      for (const { heat, pressure, level, flow } of row) {
        least = Math.min(least, 2 - highest(heat), 2 - highest(pressure), lowest(level) + 1, lowest(flow) + 1);
      }
      return least;
    });
  const agree = async () =>
    expectSame(
      "scores",
      (await ours()).evaluation.candidates.map(({ score }) => score),
      baseline(),
    );
  // What no kernel can do without: WebAssembly reads only its own memory.
  const [signals, block] = [grid.flat().flatMap((cell) => Object.values(cell)), new Float64Array(1024)];
  const copy = () => {
    for (let at = 0; at < signals.length; at++) block.set(signals[at] as Float64Array, 128 * (at % 8));
  };
  return { ours, baseline, agree, copy };
}

/** The two windows ask different questions, so each is held to the definition at a few steps. */
function temporalWindows(): Pair {
  const random = seededRandom(1);
  const signals = {
    x: Float64Array.from({ length: 10_000 }, random),
    y: Float64Array.from({ length: 10_000 }, random),
  };
  const within = (window: number) => {
    const formula = and(always(atMost("x", 2), [0, window]), until(atMost("x", 1.5), atLeast("y", 0.2), [0, window]));
    return () => robustness(formula, signals);
  };
  const byDefinition = (window: number, start: number) => {
    let held = Infinity;
    let best = -Infinity;
    for (let step = start; step <= Math.min(start + window, 9999); step++) {
      best = Math.max(best, Math.min(held, (signals.y[step] as number) - 0.2));
      held = Math.min(held, 1.5 - (signals.x[step] as number));
    }
    return Math.min(best, 2 - highest(signals.x.subarray(start, start + window + 1)));
  };
  const agree = async () => {
    for (const window of [10, 1000]) {
      const trace = within(window)();
      for (const step of [0, 1234, 9500, 9999]) expectSame(`window ${window}`, trace[step], byDefinition(window, step));
    }
  };
  return { ours: within(1000), baseline: within(10), agree };
}

/** Each side under its own calibration. Without `trueFamily` labels, every hypothesis is always plausible. */
function learnedCheck(withFamilies: boolean): Pair {
  const checks = tankChecks(256);
  const gates = [{ ...tank, risk: { ...tank.risk, score: "learned" as const } }, tank];
  const strata: (Stratum | undefined)[] = [];
  const side = (which: number) => (turn: number) =>
    decide(gates[which] as Gate, checks[turn % checks.length] as (typeof checks)[0], strata[which]);
  return {
    ours: side(0),
    baseline: side(1),
    async agree() {
      const episodes = Array.from(tankEpisodes(3000, 1), (made) =>
        withFamilies ? made : { ...made, trueFamily: null },
      );
      for (const [which, gate] of gates.entries()) strata[which] = (await calibrate(gate, episodes)).strata.default;
      const [ours, baseline] = [await side(0)(0), await side(1)(0)];
      expectSame("the bound", [ours.reasonCode, ours.bound], ["CERTIFIED", baseline.bound]);
      expectSame("features shown", ours.evaluation.features?.length, 5);
    },
  };
}

export const makePairs = (cedar: Cedar) => ({
  small: smallCheck(cedar),
  learned: learnedCheck(false),
  narrowed: learnedCheck(true),
  large: largeCheck("predict"),
  batched: largeCheck("predictBatch"),
  temporal: temporalWindows(),
});

/** Waits only for work that is asynchronous. */
export async function repeat(work: Pair["ours"], times: number): Promise<void> {
  for (let turn = 0; turn < times; turn++) {
    const result = work(turn);
    if (result instanceof Promise) await result;
  }
}
