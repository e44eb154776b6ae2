import { lstatSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { EXIT, note, printResult } from "../../../cli/terminal.ts";
import { messageOf } from "../../../core/errors.ts";
import { AGENT_NAMES, AGENTS, type AgentName } from "../agents/all.ts";
import { eventsOf, trustChange, withItem } from "./edit.ts";
import { entriesIn } from "./entries.ts";
import type { Host, Scope } from "./host.ts";
import { filesMentioningAHook, HOSTS, noHookIn, rootFor } from "./hosts.ts";
import { parseSettings, textOf, valueAt, withoutValue, writeSettings } from "./settings-file.ts";

const say = (line: string) => printResult({}, undefined, line);
const withoutSpaces = (text: string) => text.replace(/\s/g, "");

/** Removes margingate's hooks, and any list or object of hooks that is then empty. */
function withoutHooks(host: Host, file: string, scope: Scope): string {
  let text = eventsOf(host).reduce((edited, event) => withItem(file, scope, edited, event), textOf(file));
  for (const path of [...eventsOf(host).map((event) => ["hooks", event]), ["hooks"]]) {
    const value = valueAt(parseSettings(file, text), ...path);
    if (value && Object.keys(value).length === 0) text = withoutValue(file, text, path);
  }
  return text;
}

/** Writes the file, or deletes it if it would contain only `blank`. A link is never deleted. */
async function writeOrDelete(file: string, text: string, blank: string): Promise<"written" | "deleted"> {
  if (withoutSpaces(text) === blank && !lstatSync(file).isSymbolicLink()) {
    rmSync(file);
    return "deleted";
  }
  await writeSettings(file, text);
  return "written";
}

function deleteEmptyFolders(folder: string, root: string): void {
  if (folder === root || lstatSync(folder).isSymbolicLink() || readdirSync(folder).length > 0) return;
  rmdirSync(folder);
  deleteEmptyFolders(dirname(folder), root);
}

/** Returns whether the file contained a hook. */
async function removeFrom(agent: AgentName, scope: Scope, file: string): Promise<boolean> {
  const [host, { title }] = [HOSTS[agent], AGENTS[agent]];
  if (eventsOf(host).every((event) => entriesIn(file, scope, event).length === 0)) return false;
  const text = withoutHooks(host, file, scope);
  const trust = trustChange(host, file, scope, text);
  const report = (outcome: string, what: string, from: string) =>
    say(`Removed ${what} from ${from}${outcome === "deleted" ? ", and deleted the file, which was then empty" : ""}.`);

  const outcome = await writeOrDelete(file, text, JSON.stringify(host.header ?? {}));
  report(outcome, `${title}'s hook${scope === "user" ? " for all your projects" : ""}`, file);
  if (trust) report(await writeOrDelete(trust.file, trust.text, ""), `${title}'s trust in the hook`, trust.file);
  if (outcome === "deleted" && scope === "project") deleteEmptyFolders(dirname(file), rootFor(agent));
  return true;
}

export async function uninstall(only: AgentName | undefined): Promise<void> {
  const changed = new Set<string>();
  let hasFailed = false;
  for (const agent of only ? [only] : AGENT_NAMES) {
    for (const { scope, file } of filesMentioningAHook(agent)) {
      try {
        if (await removeFrom(agent, scope, file)) changed.add(AGENTS[agent].title);
      } catch (error) {
        note(`error: ${messageOf(error)}`);
        hasFailed = true;
      }
    }
  }
  if (changed.size > 0) say(`Restart ${new Intl.ListFormat("en-GB").format(changed)} to unload the hook.`);
  if (hasFailed) process.exitCode = EXIT.error;
  else if (changed.size === 0) say(`Nothing was changed, because ${noHookIn(only)}.`);
}
