import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import { isWithin } from "../project.ts";
import { type Host, type Scope, UNTRUSTED } from "./host.ts";
import { groupsSchema } from "./schemas.ts";
import { parseSettings, valueAt } from "./settings-file.ts";

const SYSTEM = process.platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";

const home = () => join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini");
const files = (scope: Scope, root: string) => [
  join(scope === "user" ? home() : join(root, ".gemini"), "settings.json"),
];

/** Undefined if Gemini CLI has no rule for the folder. With `--skip-trust`, it then runs only the user's hooks. */
function isTrusted(root: string): boolean | undefined {
  const stated = process.env.GEMINI_CLI_TRUST_WORKSPACE;
  if (stated === "true" || stated === "false") return stated === "true";
  if (valueAt(parseSettings(join(home(), "settings.json")), "security", "folderTrust", "enabled") === false)
    return true;
  const rules = parseSettings(process.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(home(), "trustedFolders.json"));
  const [nearest] = Object.entries(rules)
    .filter(([folder, level]) => isWithin(level === "TRUST_PARENT" ? dirname(folder) : folder, root))
    .sort(([a], [b]) => b.length - a.length);
  return nearest && nearest[1] !== "DO_NOT_TRUST";
}

export const gemini: Host = {
  files,
  skipsProject: (root) => (isTrusted(root) ? undefined : UNTRUSTED),
  approverHint:
    "Calls that need approval will not prompt you. If you never run Gemini CLI headless, install with --approver terminal to be prompted.",
  tolerates: ["comments", "the same key twice"],
  schema: z.looseObject({ hooks: z.looseObject({ BeforeTool: groupsSchema() }) }),
  events: { before: "BeforeTool", after: ["AfterTool"] },
  item: (command, seconds) => ({
    matcher: "*",
    hooks: [{ type: "command", name: "margingate", command, timeout: 1000 * seconds }],
  }),
  rootInShell: ".",
  timeoutOf: ({ timeout = 60_000 }) => Number(timeout) / 1000,
  isDenial: ({ decision }) => decision === "deny",
  sample(command, cwd) {
    const call = { tool_name: "run_shell_command", tool_input: { command } };
    return {
      event: { hook_event_name: "BeforeTool", session_id: "doctor", cwd, ...call },
      env: { GEMINI_PROJECT_DIR: cwd },
    };
  },
  obstacles({ handler, command }, root) {
    const system = process.env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(SYSTEM, "settings.json");
    const byPrecedence = [system, ...files("project", root), ...files("user", root)];
    const setting = (file: string, name: string) => valueAt(parseSettings(file), "hooksConfig", name);
    const deciding = byPrecedence.find((file) => setting(file, "enabled") !== undefined);
    if (deciding && !setting(deciding, "enabled")) return [`"hooksConfig.enabled" is false in ${deciding}. Remove it.`];
    const listing = byPrecedence.find((file) => [setting(file, "disabled")].flat().includes(handler.name ?? command));
    if (listing) return [`The hook is under "hooksConfig.disabled" in ${listing}. Remove it from there.`];
    if (isTrusted(root) !== false) return [];
    return ["Gemini CLI distrusts this folder, so it runs no hooks here. Trust it with /permissions."];
  },
};
