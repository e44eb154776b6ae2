import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { Host, Scope } from "./host.ts";
import { groupsSchema } from "./schemas.ts";
import { parseSettings, valueAt } from "./settings-file.ts";

const MANAGED = join(
  process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code",
  "managed-settings.json",
);

function files(scope: Scope, root: string): string[] {
  if (scope === "user") return [join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json")];
  return [join(root, ".claude/settings.json"), join(root, ".claude/settings.local.json")];
}

export const claude: Host = {
  files,
  tolerates: ["a byte-order mark", "the same key twice"],
  schema: z.looseObject({ hooks: z.looseObject({ PreToolUse: groupsSchema() }) }),
  events: { before: "PreToolUse", after: ["PostToolUse", "PostToolUseFailure"] },
  item: (command, timeout, isGate) => ({
    matcher: "*",
    hooks: [{ type: "command", command, timeout, ...(isGate && { onFailure: "block" }) }],
  }),
  rootInShell: '"$CLAUDE_PROJECT_DIR"',
  timeoutOf: ({ timeout = 600 }) => Number(timeout),
  failClosed: ["onFailure", "block"],
  isDenial: (output) => valueAt(output, "hookSpecificOutput", "permissionDecision") === "deny",
  sample: (command, cwd) => ({
    event: { hook_event_name: "PreToolUse", session_id: "doctor", cwd, tool_name: "Bash", tool_input: { command } },
    env: { CLAUDE_PROJECT_DIR: cwd },
  }),
  obstacles(_, root) {
    const byPrecedence = [MANAGED, ...files("project", root).reverse(), ...files("user", root)];
    const deciding = byPrecedence.find((file) => parseSettings(file).disableAllHooks !== undefined);
    if (deciding && parseSettings(deciding).disableAllHooks)
      return [`"disableAllHooks" is set in ${deciding}. Remove it.`];
    if (!parseSettings(MANAGED).allowManagedHooksOnly) return [];
    return [`"allowManagedHooksOnly" is set in ${MANAGED}. Ask your administrator to add the hook to that file.`];
  },
};
