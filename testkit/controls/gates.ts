import { ORIGINS } from "../operations/rig.ts";

export const DAY = 86_400_000;
/** Longer than a slice's term and the wait for its recall. */
export const SWEPT_MS = 320_000;
export const REGIONS = Object.keys(ORIGINS);

/** A gate of rules alone that pays from pots. `more` adds fields, which may use `dollars` and `pot`. */
export const paySource = (more = "") => `
import { defineRuleGate } from "margingate";
import { z } from "zod";

const dollars = ({ args }) => args.dollars;
const pot = ({ args }) => args.pot;

export default defineRuleGate({
  actions: { pay: { args: z.object({ dollars: z.number(), pot: z.string() }) }, look: { readOnly: true } },
  rules: [
    { name: "large", verdict: "ASK", message: "A person decides.", fires: ({ args }) => args.dollars > 1000 },
    { name: "place", verdict: "REJECT", message: "Not there.", fires: (_, __, { cwd }) => cwd === "/etc" },
  ],
  ${more}
});`;

/** By name, as `deployScored` takes files. */
export const gateFiles = (sources) =>
  Object.fromEntries(Object.entries(sources).map(([name, source]) => [`gates/${name}/gate.ts`, source]));

export const payCheck = (gate, dollars, pot = "pot", more = {}) => ({
  gate,
  candidates: [{ name: "pay", args: { dollars, pot } }],
  ...more,
});

export const lookCheck = (gate) => ({ gate, candidates: [{ name: "look" }] });

export const passes = (answers) => answers.filter(({ decision }) => decision === "PASS");

export async function budgetsOf(worker, gate) {
  return (await worker.ok("admin", `GET /admin/gates/${gate}?minutes=1`)).budgets;
}

/** Has the check refused, and puts that to a person. Gives the request with its token, if they approve. */
export async function answered(worker, request, answer = "approve", note = undefined) {
  const { id } = await worker.ok("harness", "POST /approvals", { decisionId: (await worker.check(request)).id });
  await worker.ok("reviewer", `POST /approvals/${id}/${answer}`, { note });
  return { ...request, overrideToken: (await worker.ok("harness", `GET /approvals/${id}`)).overrideToken };
}
