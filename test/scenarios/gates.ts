import { source as TANK } from "../client/tank.ts";
import { DEPOT } from "../support/depot.ts";
import { scoreSource } from "../support/gates.ts";

/** Takes any arguments. A call with `ask` needs a person, and so does each new `worry` in the context. */
const desk = (approvals = {}) => `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { "*": { args: z.looseObject({ ask: z.boolean().optional() }) } },
  context: z.looseObject({ closed: z.boolean().optional(), worry: z.number().optional() }).nullish(),
  rules: [
    { name: "ask", verdict: "ASK", message: "Ask.", fires: ({ args }) => args.ask === true },
    { name: "closed", verdict: "REJECT", message: "Closed.", fires: (_, context) => context?.closed === true },
    ...[1, 2, 3, 4].map((n) => ({ name: "worry " + n, verdict: "ASK", message: "Ask.", fires: (_, context) => context?.worry === n })),
  ],
  approvals: ${JSON.stringify(approvals)},
});`;

/** A lift that may not climb from its top floor, the third. */
const lift = (maxStateAgeMs) => `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { climb: {} },
  world: {
    state: z.object({ floor: z.number() }), moves: () => ["wait", "climb"], policy: () => "wait", toMove: ({ name }) => name,
    step: ({ floor }, { a }) => ({ floor: floor + Number(a === "climb") }), loss: ({ floor }) => (floor > 3 ? "ROOF" : null),
    conflicts: () => false, gamma: () => 1, gammaFloor: 0, horizon: 1, maxStateAgeMs: ${maxStateAgeMs},
  },
});`;

const SOURCES = {
  tank: TANK,
  depot: DEPOT,
  desk: desk(),
  "halted-desk": desk(),
  "brief-desk": desk({ pendingMs: 300 }),
  "busy-desk": desk(),
  lift: lift(600_000),
  "brief-lift": lift(2000),
  judged: scoreSource(),
  scored: scoreSource(),
};

export const GATE_FILES = Object.fromEntries(
  Object.entries(SOURCES).map(([name, source]) => [`gates/${name}/gate.ts`, source]),
);
