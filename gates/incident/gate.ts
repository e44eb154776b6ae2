import { defineGate, upper } from "margingate";
import { z } from "zod";
import { contextSchema, explanations, NOISE } from "./causes.ts";
import { steadyState } from "./queues.ts";

/** An SRE agent answers a latency page. A remedy is safe if it brings the service back within its objectives. */
export default defineGate({
  context: contextSchema,
  actions: {
    scale: { args: z.object({ replicas: z.int().min(1).max(200) }) },
    restart: {},
    rollBack: {},
    runDiagnostics: { readOnly: true },
  },
  hypotheses: { version: "1", propose: explanations },
  model: {
    version: "1",
    predict: (action, { family, params: load }, { usual, replicas, databaseCores }) => {
      // New connections plan their queries afresh, and the previous release does the usual work.
      const cured =
        (action.name === "restart" && family === "slow-query") ||
        (action.name === "rollBack" && family === "bad-release");
      return {
        ...steadyState(cured ? usual : load, {
          replicas: action.name === "scale" ? action.args.replicas : replicas,
          databaseCores,
        }),
        observation: [Math.log(load.appMs) / NOISE.traces, Math.log(load.databaseMs) / NOISE.traces],
      };
    },
  },
  spec: [
    upper("latencyMs", 200, { scale: 100, name: "latency objective" }),
    upper("errorRate", 0.02, { scale: 0.02, name: "error objective" }),
    upper("databaseUtilisation", 0.85, { scale: 0.2, name: "database headroom" }),
  ],
  rules: [
    {
      name: "no scaling down",
      verdict: "REJECT",
      message: "Do not remove replicas during an incident.",
      fires: (action, { replicas }) => action.name === "scale" && action.args.replicas < replicas,
    },
    {
      name: "rollback across a migration",
      verdict: "ASK",
      message: "The last release changed the schema, so its owner must approve a rollback.",
      fires: (action, { releaseMigrated }) => action.name === "rollBack" && releaseMigrated,
    },
  ],
  budgets: [
    {
      // If two restarts have not ended an incident (its `group`), a person should look before a third.
      name: "restarts an hour",
      limit: 2,
      windowMs: 3_600_000,
      per: "group",
      amount: (action) => (action.name === "restart" ? 1 : 0),
    },
  ],
  probes: [{ name: "runDiagnostics" }],
  // Diagnostics leave a struggling service struggling, which is allowed because waiting does too.
  probing: { noop: "wait" },
  risk: { alpha: 0.05 },
});
