import { relative, resolve } from "node:path";
import { judge, type Policy } from "../../coding/judge.ts";
import type { ToolCall } from "./agents/agent.ts";
import type { HookFlags } from "./flags.ts";
import { anchored, combined, projectsAround } from "./project-flags.ts";
import { type Decider, withTimeout } from "./run.ts";

const NOBODY =
  "It needs a person's approval, and the hook cannot show a prompt here. Tell the user, who can run it themselves.";

/** The policy for all projects, combined with the policies of the projects that the agent is in. */
export async function policyFor(
  flags: Pick<HookFlags, "policy" | "projects">,
  call: Pick<ToolCall, "project" | "cwd">,
): Promise<Policy> {
  const read = async (path: string) => (await import("./policy.ts")).readPolicy(resolve(call.project ?? "", path));
  const policies: Policy[] = flags.policy === undefined ? [] : [await read(flags.policy)];
  for (const { root, toRoot, policy, mayAllow } of projectsAround(flags, call)) {
    if (policy === undefined) continue;
    const { allow, protect } = await read(policy);
    // Through a link, the policy file has another path than the one that it protects by itself.
    const patterns = [...protect, `./${relative(root, policy)}`];
    policies.push({ allow: mayAllow ? allow : [], protect: patterns.flatMap((pattern) => anchored(pattern, toRoot)) });
  }
  return combined(...policies);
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
