// Compiled by `npm run typecheck`, which fails if a marked line stops being an error.
import {
  always,
  and,
  atLeast,
  atMost,
  defineGate,
  defineScoreGate,
  envelope,
  type Gate,
  predicate,
  type Risk,
  type Rule,
  type ScoreGate,
  stl,
  supplied,
  upper,
} from "margingate";
import { type GateHandle, guard } from "margingate/client";
import { z } from "zod";

const context = z.object({ level: z.number(), flow: z.number() });
const risk = { alpha: 0.05 };

defineGate({
  context,
  actions: {
    fill: { args: z.object({ litres: z.number() }), contract: (action, { level }) => level + action.args.litres < 20 },
    // @ts-expect-error a misspelt argument in a contract
    drain: { args: z.object({ litres: z.number() }), contract: (action) => action.args.liters === 0 },
    readGauge: { readOnly: true },
  },
  hypotheses: {
    version: "1",
    propose: ({ flow }) => [0, 15].map((leak) => ({ name: `leak-${leak}`, params: { leak }, score: flow - leak })),
  },
  model: {
    version: "1",
    predict: (action, hypothesis, { level }) => ({
      level: level + (action.name === "fill" ? action.args.litres : 0) - hypothesis.params.leak,
      // @ts-expect-error a misspelt hypothesis parameter
      loss: hypothesis.params.laek,
      observation: [action.name === "dipstick" ? 1 : 0],
    }),
  },
  spec: [envelope("level", 10, 100, { scale: 10 })],
  probes: [{ name: "readGauge" }, { name: "dipstick" }],
  rules: [
    // @ts-expect-error a misspelt argument
    { name: "a", verdict: "ASK", message: "", fires: (action) => action.name === "fill" && action.args.liters > 80 },
    // @ts-expect-error a misspelt action
    { name: "b", verdict: "ASK", message: "", fires: (action) => action.name === "fil" },
    // @ts-expect-error a misspelt context field
    { name: "c", verdict: "ASK", message: "", fires: (_, situation) => situation.levle > 80 },
    // @ts-expect-error a rule must give a boolean
    { name: "d", verdict: "ASK", message: "", fires: (_, { level }) => level },
  ],
  risk,
});

// @ts-expect-error a misspelt spec key
defineGate({ model: { version: "1", predict: () => ({ level: 1 }) }, spec: [upper("levle", 1)], risk });

const band = stl("band", always(and(atMost("heat", 1), atLeast("flow", 0))));
defineGate({ model: { version: "1", predict: async () => ({ heat: [1], flow: [1] }) }, spec: [band], risk });
// @ts-expect-error a formula's key that the model does not predict
defineGate({ model: { version: "1", predict: () => ({ heat: [1] }) }, spec: [band], risk });

const dry = predicate("dry", (prediction: { leaks: boolean }) => !prediction.leaks);
defineGate({ model: { version: "1", predict: () => ({ leaks: false, x: 1 }) }, spec: [dry, upper("x", 1)], risk });
// @ts-expect-error a predicate's field that the model does not predict
defineGate({ model: { version: "1", predict: () => ({ x: 1 }) }, spec: [dry, upper("x", 1)], risk });

defineGate({
  hypotheses: supplied({ version: "1" }),
  model: supplied({ version: "1" }),
  spec: [predicate("ok", (p) => p.ok === true)],
  risk,
});

defineScoreGate({
  context,
  actions: { pay: { args: z.object({ cents: z.number() }) } },
  // @ts-expect-error a misspelt argument in a validator
  validator: { version: "1", score: (action, { level }) => level / action.args.cent },
  risk,
});

type Step = { way: "up" | "down" } | { way: "stay" };
const counter = {
  state: z.number(),
  moves: (): Step[] => [{ way: "stay" }],
  policy: (): Step => ({ way: "stay" }),
  step: (count: number, moves: Record<string, Step>) => count + Object.keys(moves).length,
  loss: () => null,
  conflicts: (a: Step, b: Step) => a.way !== b.way,
  gamma: () => 1,
  gammaFloor: 0,
  horizon: 1,
};
const validator = supplied({ version: "1" });
// A move written in place keeps its literal type.
defineScoreGate({ validator, risk, world: { ...counter, toMove: ({ name }) => ({ way: name ? "up" : "stay" }) } });
// @ts-expect-error a misspelt move
defineScoreGate({ validator, risk, world: { ...counter, toMove: ({ name }) => ({ way: name ? "pu" : "stay" }) } });
// Moves with no annotation are not held to the literals that `moves` happens to list.
defineScoreGate({
  validator,
  risk,
  actions: { add: { args: z.object({ by: z.number() }) } },
  world: {
    ...counter,
    moves: () => [{ by: 0 }, { by: 1 }],
    policy: (count) => ({ by: count > 0 ? 0 : 1 }),
    toMove: ({ args }) => ({ by: args.by }),
    step: (count, moves) => Object.values(moves).reduce((sum, { by }) => sum + by, count),
    conflicts: (a, b) => a.by * b.by < 0,
  },
});

// Beside "*", a listed name still gives its own arguments.
const rule = { name: "", verdict: "ASK", message: "" } as const;
export const open = defineScoreGate({
  validator,
  risk,
  actions: { pay: { args: z.object({ cents: z.number() }) }, "*": {} },
  rules: [
    { ...rule, fires: (action) => action.name === "pay" && action.args.cents > 100 },
    { ...rule, fires: ({ name, args }) => name === "pay" && args.cents > 100 },
    { ...rule, fires: ({ name, args }) => name === "wipe" || JSON.stringify(args).includes("wipe") },
    // @ts-expect-error a misspelt argument
    { ...rule, fires: (action) => action.name === "pay" && action.args.cent > 100 },
    // @ts-expect-error another tool's argument may be anything
    { ...rule, fires: ({ args }) => args.cents > 100 },
  ],
});
defineScoreGate({
  validator,
  risk,
  actions: {
    pay: { args: z.object({ cents: z.number() }) },
    "*": { args: z.looseObject({ path: z.string().optional() }) },
  },
  rules: [
    {
      ...rule,
      fires: (action) =>
        action.name === "pay" ? action.args.cents > 1 : "path" in action.args && !!action.args.path?.endsWith("/"),
    },
  ],
});
declare const handle: GateHandle<typeof open>;
guard(({ cents }) => cents.toFixed(), { gate: handle, action: "pay" });
guard(({ path }: { path: string }) => path, { gate: handle, action: "read" });
// @ts-expect-error a misspelt argument of a listed tool
guard(({ cent }) => cent, { gate: handle, action: "pay" });

// One gate's rules and risk can go into another.
declare const other: Gate;
declare const someRisk: Partial<Risk> & { alpha: number };
const staged: Rule = { name: "stage", verdict: "ASK", message: "", fires: (_, __, { stage }) => !stage };
export const copy: ScoreGate = {
  ...defineScoreGate({ validator, risk: someRisk, rules: [staged, ...other.rules] }),
  timeoutMs: 3,
};
