/** A gate of rules alone, with every control. A fill of 50 litres needs a person, as does any from `/prod`. */
export const DEPOT = `
import { defineRuleGate } from "margingate";
import { z } from "zod";

const litres = ({ args }) => args.litres ?? 0;
export default defineRuleGate({
  actions: { fill: { args: z.object({ litres: z.number() }) }, readGauge: { readOnly: true } },
  rules: [
    { name: "fifty", verdict: "ASK", message: "Ask.", fires: ({ args }) => args.litres === 50 },
    { name: "production", verdict: "ASK", message: "Ask there.", fires: (_, __, { cwd }) => cwd === "/prod" },
  ],
  budgets: [
    { name: "litres/task", limit: 100, windowMs: 3_600_000, per: "group", amount: litres },
    { name: "all litres", limit: 5000, windowMs: 86_400_000, verdict: "REJECT", amount: litres },
  ],
  attempts: 2,
});`;

export const depotCheck = (litres, more = {}) => ({
  gate: "depot",
  candidates: [{ name: "fill", args: { litres } }],
  group: crypto.randomUUID(),
  ...more,
});

/** What a model is told. */
export const TOLD = {
  halted: /^Do not run "fill"\. An operator has halted .* Wait until the halt is lifted\.$/,
  overBudget: /^Do not run "fill"\. Budget "all litres": Not enough .* Choose a different action\.$/,
  declined: /^A person declined this action\..* Their note: "Use the small hose\."/,
};
export const NOTE = { note: "Use the small hose." };
