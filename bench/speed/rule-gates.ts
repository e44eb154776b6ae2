import { join } from "node:path";
import { replaceFile } from "../../cli/project/files.ts";
import type { Target } from "./load.ts";
import { tankProject } from "./project.ts";

/** The tank's three rules alone, as OPA has them. */
const source = (more: string) => `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  context: z.object({ level: z.number(), flow: z.number(), locked: z.boolean() }),
  actions: { fill: { args: z.object({ litres: z.int() }) } },
  rules: [
    { name: "no draining", verdict: "REJECT", message: "Never drain.", fires: ({ args }) => args.litres < 0 },
    { name: "locked", verdict: "REJECT", message: "The tank is locked.", fires: (_, { locked }) => locked },
    { name: "large fill", verdict: "ASK", message: "Large fills need approval.", fires: ({ args }) => args.litres > 80 },
  ],
  ${more}
});`;
const budget = (per: string, limit: number) =>
  `budgets: [{ name: "litres", per: "${per}", limit: ${limit}, windowMs: 86_400_000, amount: ({ args }) => 1 + args.litres }],`;

const GATES = {
  plain: "",
  after: 'audit: { write: "after" },',
  budget: budget("gate", 1e12),
  grouped: budget("group", 10_000),
  attempts: "attempts: 3,",
};
export type RuleGate = keyof typeof GATES;

export const CALLS_A_TASK = 20;

/** The gates that count, each held against `plain`. In the last row no task lasts long enough to use a slice. */
export const COUNTED: { work: string; gate: RuleGate; callsATask: number }[] = [
  { work: "A budget", gate: "budget", callsATask: CALLS_A_TASK },
  { work: `\`attempts\`, in tasks of ${CALLS_A_TASK} calls`, gate: "attempts", callsATask: CALLS_A_TASK },
  { work: `A budget by group, in tasks of ${CALLS_A_TASK} calls`, gate: "grouped", callsATask: CALLS_A_TASK },
  { work: "A budget by group, in tasks of one call", gate: "grouped", callsATask: 1 },
];

export async function ruleProject(dir: string): Promise<string> {
  await tankProject(dir, 0);
  for (const [name, more] of Object.entries(GATES)) await replaceFile(join(dir, `gates/${name}/gate.ts`), source(more));
  return dir;
}

let tasks = 0;

/** Each connection is an agent, which begins a new task after `callsATask` calls. */
export function ruleTarget(gate: RuleGate, callsATask = CALLS_A_TASK): Target {
  const agents: { task: number; calls: number }[] = [];
  return {
    path: "/check",
    wrap(check, connection) {
      // Their first tasks differ in length, so that they do not keep step.
      agents[connection] ??= { task: tasks++, calls: connection % callsATask };
      const agent = agents[connection];
      if (agent.calls++ >= callsATask) Object.assign(agent, { task: tasks++, calls: 1 });
      return check.replace('"tank"', `"${gate}","group":"task-${agent.task}"`);
    },
    isGood: (reply) => reply.includes('"decision":"PASS"'),
  };
}
