import { defineCodingGate, judge } from "margingate/coding";

const policy = {
  // Commands that need no prompt. A pattern never covers a command that would do harm.
  allow: ["npm test", "npm run lint", "npm run build"],
  // Paths that no call may change unasked.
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
