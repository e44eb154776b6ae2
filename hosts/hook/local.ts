import { resolve } from "node:path";
import { judge, type Policy } from "../../coding/judge.ts";
import type { ToolCall } from "./agents/agent.ts";
import type { HookFlags } from "./flags.ts";
import { combined, projectFlagsFor } from "./project-flags.ts";
import { type Decider, withTimeout } from "./run.ts";

const NOBODY =
  "It needs a person's approval, and the hook cannot show a prompt here. Tell the user, who can run it themselves.";

/** The policy for all projects, combined with the policy of the call's own project. */
async function policyFor(flags: HookFlags, call: ToolCall): Promise<Policy> {
  const read = async (path?: string) =>
    path === undefined ? {} : (await import("./policy.ts")).readPolicy(resolve(call.project ?? "", path));
  const { policy, mayAllow } = projectFlagsFor(flags, call);
  const own: Policy = await read(policy);
  return combined(await read(flags.policy), mayAllow ? own : { protect: own.protect });
}

/** Decides with the coding gate, in this process. */
export const local: Decider = {
  async before(agent, call, flags) {
    const { action, cwd, project } = call;
    const rules = await policyFor(flags, call);
    const { answer, reason } = withTimeout(flags, () => judge(action, { cwd, project }, rules));
    if (answer === "READ_ONLY" || answer === "CONTRACT") return { decision: "allow", reason };
    if (answer === "UNKNOWN") return { decision: "none" };
    if (answer === "ASK" && agent.canPrompt(flags.approver, call)) return { decision: "ask", reason };
    const advice = answer === "ASK" ? NOBODY : "Choose a different action.";
    return { decision: "deny", reason: `Do not run "${action.name}". ${reason} ${advice}` };
  },
};
