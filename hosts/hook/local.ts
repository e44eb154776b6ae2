import { resolve } from "node:path";
import { judge } from "../../coding/judge.ts";
import type { Answer, ToolCall } from "./agents/agent.ts";
import { readPolicy } from "./policy.ts";

const NOBODY =
  "It needs a person's approval, and there is no prompt to ask at. Tell the user, who can do it themselves.";

/** Decides with the coding gate, in this process. */
export async function decideLocally(
  { action, cwd, project }: ToolCall,
  { prompts, policy }: { prompts: boolean; policy?: string },
): Promise<Answer> {
  const rules = policy === undefined ? undefined : await readPolicy(resolve(project ?? "", policy));
  const { answer, reason } = judge(action, { cwd, project }, rules);
  if (answer === "READ_ONLY" || answer === "CONTRACT") return { decision: "allow", reason };
  if (answer === "UNKNOWN") return { decision: "none" };
  if (answer === "ASK" && prompts) return { decision: "ask", reason };
  const advice = answer === "ASK" ? NOBODY : "Choose a different action.";
  return { decision: "deny", reason: `Do not run "${action.name}". ${reason} ${advice}` };
}
