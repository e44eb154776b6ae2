import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { repositoryRoot } from "../project.ts";
import { claude } from "./claude.ts";
import { digestOf, stateOf, withTrustUpdated } from "./codex-trust.ts";
import { type Host, UNTRUSTED } from "./host.ts";
import { groupsSchema } from "./schemas.ts";
import { textOf, valueAt } from "./settings-file.ts";

function home(): string {
  const chosen = process.env.CODEX_HOME;
  return chosen ? (existsSync(chosen) ? realpathSync(chosen) : chosen) : join(homedir(), ".codex");
}

const configFile = () => join(home(), "config.toml");

function configIn(file: string): unknown {
  try {
    return parse(textOf(file));
  } catch (error) {
    // The parser's message quotes lines, and this file may contain a token.
    throw new Error(
      `${file} is not valid TOML (line ${(error as { line?: number }).line}). Fix the file and try again.`,
    );
  }
}

function isLinkedWorktree(root: string): boolean {
  const link = join(repositoryRoot(root), ".git");
  return existsSync(link) && statSync(link).isFile() && /\/worktrees\/[^/]+$/.test(textOf(link));
}

function skipsProject(root: string): string | undefined {
  if (isLinkedWorktree(root)) return "a linked git worktree";
  const config = configIn(configFile());
  const [own, ofRepository] = [root, repositoryRoot(root)].map((dir) =>
    valueAt(config, "projects", dir, "trust_level"),
  );
  return (own ?? ofRepository) === "trusted" ? undefined : UNTRUSTED;
}

function isSwitchedOff(file: string): boolean {
  const features = valueAt(configIn(file), "features");
  return (valueAt(features, "hooks") ?? valueAt(features, "codex_hooks")) === false;
}

export const codex: Host = {
  files: (scope, root) => [join(scope === "user" ? home() : join(root, ".codex"), "hooks.json")],
  projectOf: repositoryRoot,
  skipsProject,
  tolerates: [],
  schema: z.strictObject({
    description: z.string().optional(),
    hooks: z.looseRecord(z.string().regex(/^[A-Z]/), groupsSchema(z.enum(["command", "mcp_tool", "prompt", "agent"]))),
  }),
  events: { before: "PreToolUse", after: ["PostToolUse"] },
  item: claude.item,
  timeoutOf: claude.timeoutOf,
  failClosed: claude.failClosed,
  isDenial: claude.isDenial,
  sample: (command, root) => ({ event: { ...claude.sample(command, root).event, turn_id: "doctor" } }),
  obstacles(entry, root) {
    const off = [configFile(), join(root, ".codex/config.toml")].find(isSwitchedOff);
    if (off) return [`Hooks are switched off under [features] in ${off}. Remove that line.`];
    const config = configIn(configFile());
    if (stateOf(config, entry, "enabled") === false) return ["The hook is disabled. Enable it with /hooks in Codex."];
    if (stateOf(config, entry, "trusted_hash") === digestOf(entry)) return [];
    return [
      "Codex does not trust the hook's current settings. Trust the hook with /hooks in Codex, or install it again.",
    ];
  },
  trust(before, after) {
    const file = configFile();
    // Report a syntax error here, without the parser's own message.
    configIn(file);
    const text = withTrustUpdated(file, textOf(file), before, after);
    return text === textOf(file) ? undefined : { file, text };
  },
};
