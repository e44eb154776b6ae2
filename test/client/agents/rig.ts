import { z } from "zod";
import { createClient } from "../../../client/index.ts";

export const schema = z.object({ litres: z.number() });
/** Its `pin` is new on each parse, as an idempotency key would be. */
export const keyedSchema = schema.extend({ pin: z.string().default(() => crypto.randomUUID()) });

/** A tool and an adapter's options, with a record of all that they did. */
export function rigFor({ url, world = {}, leak = 30, options = {} }) {
  const record = { executions: [], probes: 0, decisions: [], approvals: [], errors: [] };
  return {
    record,
    fill(args) {
      record.executions.push(args);
      return "filled";
    },
    options: {
      gate: createClient({ url, key: "token-of-harness" }).gate("tank"),
      context: ({ probe }) => ({ level: 50, ...world, leak: probe?.result }),
      probes: {
        readGauge() {
          record.probes++;
          return leak;
        },
      },
      onDecision: ({ decision }) => record.decisions.push(decision),
      onApproval: ({ id }) => record.approvals.push(id),
      onError: ({ code }) => record.errors.push(code),
      ...options,
    },
  };
}
