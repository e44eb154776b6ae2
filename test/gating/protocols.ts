import { spawn } from "node:child_process";
import { once } from "node:events";
import { canShareProcess, runInSharedProcess } from "../../testkit/commands.ts";
import { BASE_ENV, COMMAND } from "./fixtures.ts";

// Each agent's events for a shell command, as the real ones were seen to send them. Cursor's are from its manual.

const claudeReply = ({ hookSpecificOutput: said }) => [said?.permissionDecision, said?.permissionDecisionReason];

export const PROTOCOLS = {
  claude: {
    before: (args, { session, cwd, id }) => ({
      ...{ hook_event_name: "PreToolUse", session_id: session, cwd, permission_mode: "default" },
      ...{ tool_name: "Bash", tool_input: args, tool_use_id: id },
    }),
    after: { hook_event_name: "PostToolUse", tool_response: {} },
    env: (project) => ({ CLAUDE_PROJECT_DIR: project, CLAUDE_CODE_SESSION_ATTENDED: "1" }),
    read: claudeReply,
  },
  codex: {
    before: (args, call) => ({ ...PROTOCOLS.claude.before(args, call), turn_id: "turn-1" }),
    after: { hook_event_name: "PostToolUse", tool_response: "" },
    env: () => ({}),
    read: claudeReply,
  },
  gemini: {
    before: (args, { session, cwd }) => ({
      ...{ hook_event_name: "BeforeTool", session_id: session, cwd },
      ...{ tool_name: "run_shell_command", tool_input: args },
    }),
    after: { hook_event_name: "AfterTool", tool_response: {} },
    env: (project) => ({ GEMINI_PROJECT_DIR: project }),
    read: ({ decision, reason }) => [decision, reason],
  },
  copilot: {
    before: (args, { session, cwd }) => ({ sessionId: session, cwd, toolName: "bash", toolArgs: args }),
    after: { toolResult: { resultType: "success" } },
    env: (project) => ({ COPILOT_PROJECT_DIR: project }),
    read: ({ permissionDecision, permissionDecisionReason }) => [permissionDecision, permissionDecisionReason],
  },
  cursor: {
    before: (args, { session, cwd, id, project }) => ({
      ...{ hook_event_name: "preToolUse", conversation_id: session, workspace_roots: ["/another", project], cwd },
      ...{ tool_name: "Shell", tool_input: args, tool_use_id: id },
    }),
    after: { hook_event_name: "postToolUse", tool_output: "" },
    env: () => ({}),
    read: ({ permission, agent_message }) => [permission, agent_message],
  },
};
export const AGENTS = Object.keys(PROTOCOLS);

/** Runs the built command, and gives its exit code and output. */
export async function margingate(args, { cwd, env = {}, input = "" }) {
  if (canShareProcess(args, env)) return runInSharedProcess(args, { cwd, env: { ...BASE_ENV, ...env }, input });
  const child = spawn(process.execPath, [COMMAND, ...args], { cwd, env: { ...BASE_ENV, ...env } });
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    child.stdout.toArray(),
    child.stderr.toArray(),
    once(child, "close"),
  ]);
  return { code, stdout: stdout.join(""), stderr: stderr.join("") };
}

/** One session of an agent in `project`. A call's `changes` go into its event. */
export function sessionOf(agent, project, flags, env = {}) {
  const protocol = PROTOCOLS[agent];
  const session = crypto.randomUUID();
  async function before(args, { id = crypto.randomUUID(), cwd = project, ...changes } = {}) {
    const input = JSON.stringify({ ...protocol.before(args, { session, cwd, id, project }), ...changes });
    const run = await margingate(["hook", ...flags], {
      cwd: project,
      env: { ...protocol.env(project), ...env },
      input,
    });
    const [decision = "none", reason] = protocol.read(JSON.parse(run.stdout || "{}"));
    return { ...run, decision, reason };
  }
  return { session, before, after: (args, changes = {}) => before(args, { ...protocol.after, ...changes }) };
}
