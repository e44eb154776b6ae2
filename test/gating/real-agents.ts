import { existsSync } from "node:fs";
import { resolve } from "node:path";

/** MARGINGATE_AGENTS is the folder of the real agents' commands. The tests of one that is not there are skipped. */
export function programOf(agent) {
  const program = process.env.MARGINGATE_AGENTS && resolve(process.env.MARGINGATE_AGENTS, agent);
  return program && existsSync(program) ? program : undefined;
}

const codexConfig = (url) => `
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses" }
`;

const GEMINI_SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" } },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
};

/**
 * How to run each agent headless against a model at `url`, with no telemetry or updates. Its own prompts are off, so
 * that only the hook can stop a command.
 */
export const REAL_AGENTS = {
  claude: {
    shell: (command) => ({ name: "Bash", input: { command } }),
    args: ["-p", "Go.", "--permission-mode", "default", "--allowedTools", "Bash"],
    env: (url) => ({
      ...{ ANTHROPIC_API_KEY: "dummy", ANTHROPIC_BASE_URL: url },
      ...{ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_TELEMETRY: "1", DISABLE_AUTOUPDATER: "1" },
    }),
  },
  codex: {
    shell: (cmd) => ({ name: "exec_command", input: { cmd, login: false } }),
    args: ["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", "Go."],
    home: (url) => ({ ".codex/config.toml": codexConfig(url) }),
  },
  gemini: {
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    args: ["--model", "gemini-2.5-pro", "--yolo", "--skip-trust", "-p", "Go."],
    env: (url) => ({ GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_NO_RELAUNCH: "true" }),
    home: () => ({ ".gemini/settings.json": JSON.stringify(GEMINI_SETTINGS) }),
  },
  copilot: {
    shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
    args: ["--allow-all-tools", "-p", "Go."],
    env: (url) => ({
      ...{ COPILOT_OFFLINE: "true", COPILOT_AUTO_UPDATE: "false", COPILOT_MODEL: "claude-sonnet-4.5" },
      ...{ COPILOT_PROVIDER_TYPE: "anthropic", COPILOT_PROVIDER_BASE_URL: url, COPILOT_PROVIDER_API_KEY: "dummy" },
    }),
  },
};
