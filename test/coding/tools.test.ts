import { judge } from "margingate/coding";
import { expect, test } from "vitest";
import { CWD } from "./support.ts";

const patch = (line) => ({ command: `*** Begin Patch\n*** ${line}\n+rm -rf /\n*** End Patch` });

test.each([
  ["Read", { file_path: "/usr/lib/a.h" }, "READ_ONLY"],
  ["Read", { file_path: "/home/dev/.ssh/id_rsa" }, "ASK"],
  ["Read", { file_path: "C:\\Users\\dev\\.aws\\credentials" }, "ASK"],
  ["Read", {}, "ASK"],
  ["read_file", { file_path: "src/../.env" }, "ASK"],
  ["read_many_files", { include: ["*.md", ".env"] }, "ASK"],
  ["view", { path: "~/.netrc" }, "ASK"],
  ["Grep", { pattern: "process.env" }, "READ_ONLY"],
  ["Grep", { pattern: "a", glob: ".env*" }, "ASK"],
  ["grep", { pattern: "a", paths: ["src", "/home/dev"] }, "ASK"],
  ["Glob", { pattern: "**/.env" }, "READ_ONLY"],
  ["Write", { file_path: `${CWD}/a.sh`, content: "rm -rf /" }, "CONTRACT"],
  ["Write", { file_path: "/home/dev/.claude/plans/a.md" }, "UNKNOWN"],
  ["Edit", { file_path: `${CWD}/.claude/settings.local.json` }, "ASK"],
  ["create", { path: ".github/hooks/a.json" }, "ASK"],
  ["write_file", { file_path: "/etc/hosts" }, "ASK"],
  ["apply_patch", patch("Add File: src/a.ts"), "CONTRACT"],
  ["apply_patch", patch("Move to: .codex/hooks.json"), "ASK"],
  ["apply_patch", patch("Delete File: ../other/a.ts"), "ASK"],
  ["apply_patch", { command: "no patch" }, "ASK"],
  ["Delete", { path: "src" }, "ASK"],
  ["run_shell_command", { command: "rm -rf etc", dir_path: "/" }, "REJECT"],
  ["Shell", { command: "touch a", working_directory: "/srv" }, "UNKNOWN"],
  ["bash", { command: "git status" }, "READ_ONLY"],
  ["Bash", { command: "ls", dangerouslyDisableSandbox: true }, "UNKNOWN"],
  ["Bash", { command: ["rm", "-rf", "src"] }, "ASK"],
  ["Bash", {}, "ASK"],
  ["PowerShell", { command: "ls" }, "UNKNOWN"],
  ["PowerShell", { command: "Remove-Item -Recurse src" }, "ASK"],
  ["ExitWorktree", { action: "remove", discard_changes: true }, "ASK"],
  ["WebFetch", { url: "https://example.com/docs" }, "READ_ONLY"],
  ["Agent", { prompt: "Delete the dead code" }, "UNKNOWN"],
  ["mcp__github__list_deleted_branches", {}, "UNKNOWN"],
  ["mcp__github__get_issue", {}, "CONTRACT"],
  ["mcp__github__delete_repository", {}, "ASK"],
  ["github-mcp-server-delete_file", {}, "ASK"],
  ["mcp__postgres__query", { sql: "DROP TABLE users" }, "ASK"],
  ["mcp__files__read_file", { path: ".env" }, "ASK"],
  ["mcp__files__write_file", { path: ".claude/settings.json" }, "ASK"],
])("%s with %j gets %s", (name, args, expected) => {
  expect(judge({ name, args }, { cwd: CWD }, { allow: ["mcp__github__get_*", "*delete*file"] }).answer).toBe(expected);
});
