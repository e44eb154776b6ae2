import { resolve } from "node:path";
import { judge } from "../../coding/judge.ts";
import { type Decider, withTimeout } from "./run.ts";

const NOBODY =
  "It needs a person's approval, and the hook cannot show a prompt here. Tell the user, who can run it themselves.";

const policyAt = async (path: string) => (await import("./policy.ts")).readPolicy(path);

/** Decides with the coding gate, in this process. */
export const local: Decider = {
  async before(agent, call, flags) {
    const { approver, policy } = flags;
    const { action, cwd, project } = call;
    const rules = policy === undefined ? undefined : await policyAt(resolve(project ?? "", policy));
    const { answer, reason } = withTimeout(flags, () => judge(action, { cwd, project }, rules));
    if (answer === "READ_ONLY" || answer === "CONTRACT") return { decision: "allow", reason };
    if (answer === "UNKNOWN") return { decision: "none" };
    if (answer === "ASK" && agent.canPrompt(approver, call)) return { decision: "ask", reason };
    const advice = answer === "ASK" ? NOBODY : "Choose a different action.";
    return { decision: "deny", reason: `Do not run "${action.name}". ${reason} ${advice}` };
  },
};
