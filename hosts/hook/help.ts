// The reference text that `--help` prints after the options.

export const HOOK_HELP = `
The agent runs this command before each tool call, and sends the call on
standard input. If the check fails or is late, the hook denies the call. If the
flags or the input are invalid, the hook exits with 2, which blocks the tool in
every agent.

A relative --policy or --config path starts at the project's root. To use a
worker, set MARGINGATE_KEY to an API key with the scope "check".

Tool names (for an allow list or --config), and where the project's root is:
  Agent    Shell              MCP tools          Project's root
  claude   Bash               mcp__SERVER__TOOL  CLAUDE_PROJECT_DIR
  codex    Bash               mcp__SERVER__TOOL  the repository it started in
  gemini   run_shell_command  mcp_SERVER_TOOL    GEMINI_PROJECT_DIR
  copilot  bash               SERVER-TOOL        COPILOT_PROJECT_DIR
  cursor   Shell              MCP:TOOL           from workspace_roots
If the agent names no root, the hook uses the nearest folder that contains .git.

--allow never skips the prompt for a call that only passed the rules
(RULES_CLEARED), or for a pass that the gate's mode did not enforce. It also
keeps the prompt in Claude Code's plan mode, for a command that leaves Claude
Code's sandbox, and for a tool that asks you a question.

Use --approver terminal with an editor or SDK program that shows prompts but
does not report an interactive session. It has no effect in Codex or Cursor.`;

export const INSTALL_HELP = `
Settings files:
  Agent    In the project                 With --user
  claude   .claude/settings.json          ~/.claude/settings.json
  codex    .codex/hooks.json              ~/.codex/hooks.json
  gemini   .gemini/settings.json          ~/.gemini/settings.json
  copilot  .github/hooks/margingate.json  ~/.copilot/hooks/margingate.json
  cursor   .cursor/hooks.json             ~/.cursor/hooks.json

Codex, Gemini CLI and Copilot CLI skip a project's hooks in a folder that they
do not trust. Codex also skips them in a linked git worktree. In those folders,
install writes to your user settings unless you give --project. For Codex, it
also marks this hook as trusted in ~/.codex/config.toml.

--policy and --allow apply only to this project unless you give --user, even if
the hook goes into your user settings. Other projects keep their own policies.
A worker cannot be limited in this way, so there it needs --user.

You can commit a project's settings file, because it uses a relative path to the
copy of margingate in node_modules. Codex's file is the exception: like your
user settings, it contains absolute paths.

install sets the agent's time-out for the hook 15 seconds above --timeout, since
some agents run the tool when a hook is late. It exits with 1 if the agent is
still not protected, for example because hooks are switched off.

Running install again replaces the hook. To remove the hook, run: hook uninstall`;

export const UNINSTALL_HELP = `
uninstall removes margingate's hooks, and Codex's trust in them. It keeps your
other hooks, settings and comments, and deletes a file only if nothing else is
in it. It does not delete a policy file.

A hook in your user settings serves all your projects, so they all lose it.

It exits with 1 if it cannot edit a file. Run it before you uninstall the
package, because a hook whose program is missing blocks every tool call.`;

export const DOCTOR_HELP = `
doctor reads this project's settings and your user settings. It sends each hook
a test event for "pwd", which must pass, and one for "rm -rf /", which must be
refused. Neither command is run, but a worker records both checks.

It exits with 1, and names the cause and the remedy, if:
  - there is no hook, or the hook is switched off or not trusted;
  - the agent would ignore the settings file;
  - the hook has the wrong --agent, or does not cover every tool;
  - a tool could run when the hook fails or is late;
  - the program, policy or API key is missing, or the worker is down.`;
