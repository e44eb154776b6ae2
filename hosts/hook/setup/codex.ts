import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import canonicalize from "canonicalize";
import { parse } from "smol-toml";
import { z } from "zod";
import { sha256HexSync } from "../../../core/hash.ts";
import { repositoryRoot } from "../project.ts";
import { claude } from "./claude.ts";
import { type Entry, type Host, UNTRUSTED } from "./host.ts";
import { groupsSchema } from "./schemas.ts";
import { textOf, valueAt, writeSettings } from "./settings-file.ts";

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

const snakeCase = (event: string) => event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
const keyOf = ({ file, event, position }: Entry) => [file, snakeCase(event), ...position].join(":");

/** Codex runs a hook only while its config contains this digest of the hook. */
function digestOf({ event, matcher, handler }: Entry): string {
  const { type, command, timeout = 600, async = false, statusMessage, onFailure } = handler;
  const hooks = [{ type, command, timeout, async, statusMessage, onFailure }];
  return `sha256:${sha256HexSync(canonicalize({ event_name: snakeCase(event), matcher, hooks }) as string)}`;
}

const stateOf = (config: unknown, entry: Entry, field: string) =>
  valueAt(config, "hooks", "state", keyOf(entry), field);

/**
 * Marks the hook as trusted by editing the text, since TOML libraries drop comments. If the edit would not work, the
 * text is returned unchanged.
 */
function withTrust(text: string, entry: Entry): string {
  const [table, digest] = [`[hooks.state.${JSON.stringify(keyOf(entry))}]`, digestOf(entry)];
  const earlier = stateOf(parse(text), entry, "trusted_hash");
  if (typeof earlier !== "string") {
    const added = `${text}${text === "" ? "" : "\n"}${table}\ntrusted_hash = "${digest}"\n`;
    return parses(added) ? added : text;
  }
  const start = Math.max(0, text.indexOf(table));
  const edited = text.slice(0, start) + text.slice(start).replace(earlier, digest);
  return parses(edited) && stateOf(parse(edited), entry, "trusted_hash") === digest ? edited : text;
}

function parses(text: string): boolean {
  try {
    return Boolean(parse(text));
  } catch {
    return false;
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
  async trust(entries) {
    const file = configFile();
    const text = entries.reduce(withTrust, textOf(file));
    if (text === textOf(file)) return undefined;
    await writeSettings(file, text);
    return file;
  },
};
