import { scoreSource } from "../../testkit/gates.ts";
import { source as TANK } from "../client/tank.ts";
import { DEPOT } from "../support/depot.ts";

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

/** For the Python frameworks' own tests. */
const AIRLINE = `
import { defineRuleGate } from "margingate";
import { z } from "zod";
const passenger = z.strictObject({ name: z.string(), born: z.iso.date(), note: z.string().optional() });
const fare = z.object({ price: z.string(), paid_at: z.iso.datetime() });
export default defineRuleGate({
  actions: {
    book: { args: z.looseObject({ passengers: z.array(passenger), day: z.iso.date(), fare }) },
    "*": { args: z.looseObject({ dollars: z.number().optional(), booking: z.string().optional() }) },
  },
  context: z.looseObject({ flown: z.boolean().optional() }).nullish(),
  rules: [
    { name: "large", verdict: "ASK", message: "Ask.", fires: ({ args }) => Number(args.dollars ?? 0) > 100 },
    { name: "huge", verdict: "REJECT", message: "Too much.", fires: ({ args }) => Number(args.dollars ?? 0) > 1000 },
    { name: "flown", verdict: "REJECT", message: "It has flown.", fires: ({ args }, context) => args.booking === "flown" || context?.flown === true },
  ],
});`;

const SOURCES = {
  airline: AIRLINE,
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
