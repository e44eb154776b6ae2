import { defineCodingGate, judge } from "margingate/coding";

const policy = {
  // Commands that may run without a prompt. A command that the gate finds harmful is stopped even if it matches.
  allow: ["npm test", "npm run lint", "npm run build"],
  // Paths that the agent may change only with approval.
  protect: [".github/workflows"],
};

export default defineCodingGate({
  ...policy,
  budgets: [
    {
      // An approver who has said yes this often in one session has probably stopped reading.
      name: "destructive approvals",
      limit: 10,
      windowMs: 3_600_000,
      per: "group",
      verdict: "REJECT",
      amount: (action, _, metadata) => {
        const { effects } = judge(action, metadata, policy);
        return Number(effects.some(({ severity }) => severity === "loss" || severity === "remote"));
      },
    },
  ],
});
