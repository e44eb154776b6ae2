import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { isWithin, repositoryRoot } from "../project.ts";
import { type Host, UNTRUSTED } from "./host.ts";
import { timeout } from "./schemas.ts";
import { parseSettings } from "./settings-file.ts";

const OWN_FILE = "margingate.json";

const home = () => process.env.COPILOT_HOME || join(homedir(), ".copilot");
const userSettings = () => [join(home(), "settings.json"), join(home(), "config.json")];

export const copilot: Host = {
  files(scope, root) {
    const folder = join(scope === "user" ? home() : join(root, ".github"), "hooks");
    const present = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
    return [...new Set([OWN_FILE, ...present])].map((name) => join(folder, name));
  },
  rootOf: repositoryRoot,
  skipsProject(root) {
    if (process.env.COPILOT_ALLOW_ALL === "true") return undefined;
    const trusted = [parseSettings(join(home(), "config.json")).trustedFolders].flat();
    return trusted.some((folder) => typeof folder === "string" && isWithin(folder, root)) ? undefined : UNTRUSTED;
  },
  tolerates: ["the same key twice"],
  schema: z.looseObject({ hooks: z.record(z.string(), z.array(z.looseObject({ timeout, timeoutSec: timeout }))) }),
  header: { version: 1 },
  events: { before: "preToolUse", after: ["postToolUse", "postToolUseFailure"] },
  item: (bash, timeoutSec) => ({ type: "command", bash, timeoutSec }),
  rootInShell: ".",
  timeoutOf: ({ timeoutSec, timeout }) => Number(timeoutSec ?? timeout ?? 30),
  isDenial: ({ permissionDecision }) => permissionDecision === "deny",
  sample: (command, cwd) => ({
    event: { sessionId: "doctor", cwd, toolName: "bash", toolArgs: { command } },
    env: { COPILOT_PROJECT_DIR: cwd },
  }),
  obstacles({ file: own, matcher }, root) {
    if (matcher === "*")
      return ['Copilot CLI treats the matcher "*" as a bad pattern, and skips the hook. Remove the matcher.'];
    const ofProject = ["settings.local.json", "settings.json"].map((name) => join(root, ".github/copilot", name));
    const off = [own, ...ofProject, ...userSettings()].find((file) => parseSettings(file).disableAllHooks);
    return off ? [`"disableAllHooks" is set in ${off}. Remove it.`] : [];
  },
};
