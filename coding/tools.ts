import type { Action } from "../core/gate/values.ts";
import { withSlashes } from "./files/paths.ts";

// The tools of Claude Code, Codex, Gemini CLI, Copilot CLI and Cursor, under their own names.

const TOOLS = {
  shell: "Bash Shell bash shell run_shell_command",
  /** Text for a shell that is not bash, or for a program that is already running. */
  foreign: "PowerShell powershell Monitor write_bash write_powershell",
  read: "Read NotebookRead read_file read_many_files view view_image",
  search: "Grep grep rg grep_search search_file_content",
  write: "Write Edit MultiEdit NotebookEdit StrReplace write_file replace create edit str_replace_editor apply_patch",
  delete: "Delete",
  fetch: "WebFetch web_fetch",
  leaveWorktree: "ExitWorktree",
  /** These list names, or concern only the conversation. */
  harmless: `Glob LS LSP glob list_directory WebSearch web_search google_web_search ToolSearch tool_search StructuredOutput TodoWrite
    TaskCreate TaskGet TaskList TaskUpdate TaskOutput BashOutput ListAgents CronList ListMcpResourcesTool list_mcp_resources
    list_mcp_resource_templates update_plan get_goal list_agents list_agent_models write_todos update_topic read_bash list_bash
    read_agent list_background_processes read_background_output report_intent update_todo fetch_copilot_cli_documentation`,
  /** These take text that is not a command. They count as unknown, since some need their prompt to reach the user. */
  opaque:
    "Agent Task task invoke_agent spawn_agent AskUserQuestion EnterPlanMode ExitPlanMode CronDelete sql session_store_sql",
} as const;

export type ToolKind = keyof typeof TOOLS | "other";

export const KINDS = new Map(
  Object.entries(TOOLS).flatMap(([kind, names]) => names.split(/\s+/).map((name) => [name, kind as ToolKind])),
);

/** The parts of a tool call that the analysis reads. Missing fields and non-string values are left out. */
export interface ToolCall {
  name: string;
  kind: ToolKind;
  /** A command, a patch, a URL or a query. */
  texts: string[];
  paths: string[];
  /** The operation that a multi-purpose tool is asked for, from an argument such as `method`. */
  verbs: string[];
  /** Where a command runs, if the call says. */
  folder?: string;
  /** Whether the call leaves the agent's sandbox or discards changes. */
  isForced: boolean;
}

const PATHS = ["file_path", "path", "notebook_path", "absolute_path", "paths", "include"];
const FOLDERS = ["dir_path", "directory", "working_directory", "cwd", "workdir"];
const FIELDS: Partial<Record<ToolKind, Partial<Record<"texts" | "paths" | "folders" | "verbs", string[]>>>> = {
  shell: { texts: ["command"], folders: FOLDERS },
  foreign: { texts: ["command", "input"], folders: FOLDERS },
  read: { paths: PATHS },
  search: { paths: [...PATHS, "dir_path", "glob", "include_pattern"] },
  write: { texts: ["command"], paths: PATHS },
  delete: { paths: PATHS },
  fetch: { texts: ["url", "prompt"] },
  other: {
    texts: ["command", "cmd", "script", "sql", "query", "statement"],
    paths: [...PATHS, "source", "destination", "file", "filePath", "filename", "relative_path", "target_file"],
    verbs: ["method", "action", "operation"],
  },
};

export const FORCING: Partial<Record<ToolKind, string>> = {
  shell: "dangerouslyDisableSandbox",
  leaveWorktree: "discard_changes",
};

export const fieldsOf = (kind: ToolKind): string[] => Object.values(FIELDS[kind] ?? {}).flat();

export function toolCallOf({ name, args }: Action): ToolCall {
  const kind = KINDS.get(name) ?? "other";
  // No schema says which fields an unknown tool has, so all of them are looked through.
  const given: Action["args"] = kind === "other" ? JSON.parse(JSON.stringify(args ?? {})) : (args ?? {});
  const textsAt = (fields: string[] = []) =>
    fields.flatMap((field) => given[field]).filter((value) => typeof value === "string");
  const { texts, paths, folders, verbs } = FIELDS[kind] ?? {};
  const forcing = FORCING[kind];
  return {
    name,
    kind,
    // A list of words is not a command line.
    texts: folders && Array.isArray(given.command) ? [] : textsAt(texts),
    paths: textsAt(paths).map(withSlashes),
    verbs: textsAt(verbs),
    folder: textsAt(folders).find(Boolean),
    isForced: forcing !== undefined && Boolean(given[forcing]),
  };
}
