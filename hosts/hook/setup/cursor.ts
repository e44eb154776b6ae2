import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { Host } from "./host.ts";
import { hookSchema } from "./schemas.ts";

export const cursor: Host = {
  files: (scope, root) => [join(scope === "user" ? homedir() : root, ".cursor/hooks.json")],
  tolerates: ["comments", "the same key twice"],
  schema: z.looseObject({ hooks: z.record(z.string(), z.array(hookSchema)) }),
  header: { version: 1 },
  events: { before: "preToolUse", after: ["postToolUse", "postToolUseFailure"] },
  item: (command, timeout, isGate) => ({ command, timeout, ...(isGate && { failClosed: true }) }),
  rootInShell: ".",
  // Its default is not documented.
  timeoutOf: ({ timeout = 0 }) => Number(timeout),
  failClosed: ["failClosed", true],
  isDenial: ({ permission }) => permission === "deny",
  sample(command, cwd) {
    const call = { tool_name: "Shell", tool_input: { command } };
    return {
      event: { hook_event_name: "preToolUse", conversation_id: "doctor", workspace_roots: [cwd], cwd, ...call },
    };
  },
};
