import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { printResult } from "../../../cli/terminal.ts";
import { createClient } from "../../../client/index.ts";
import { isRecord } from "../../../core/json.ts";
import { readRoutes } from "../../routes.ts";
import { AGENTS, type AgentName } from "../agents/all.ts";
import type { HookFlags, InstallFlags } from "../flags.ts";
import { readPolicy } from "../policy.ts";
import { commandLine, OR_BLOCK, OR_CONTINUE } from "./command-line.ts";
import { entriesIn } from "./entries.ts";
import { faultsOfSettings } from "./faults.ts";
import type { Json, Scope } from "./host.ts";
import { HOSTS, rootFor } from "./hosts.ts";
import { parseSettings, textOf, valueAt, withoutItem, withValue, writeSettings } from "./settings-file.ts";

/** How much longer the agent waits than the hook does, so that a slow start cannot make the hook late. */
const SPARE_SECONDS = 15;

/** A hook that is installed with any of these mistakes would block every tool. */
async function checkInputs({ local, url = "", header, config, policy }: HookFlags): Promise<void> {
  if (process.platform === "win32") throw new Error("the hook's command needs a POSIX shell. Install it under WSL.");
  if (header)
    throw new Error(
      "--header is not written to settings, because it may contain a secret. Put it in MARGINGATE_HEADERS.",
    );
  if (!local) createClient({ url, key: null });
  if (config !== undefined) await readRoutes(config);
  if (policy !== undefined) await readPolicy(resolve(policy));
}

/** Makes `item` the event's only margingate hook. Other hooks stay in place: Codex identifies them by index. */
function withItem(file: string, scope: Scope, before: string, event: string, item: Json | undefined): string {
  const { hooks = {} } = parseSettings(file, before);
  const items = valueAt(hooks, event) ?? [];
  if (!isRecord(hooks) || !Array.isArray(items)) {
    throw new Error(`${file}: expected "hooks" to be an object, with a list for ${event}. Fix the file and try again.`);
  }
  let [text, unplaced] = [before, item];
  for (const { position } of entriesIn(file, scope, event, before).reverse()) {
    const [index, place] = position;
    const hasOthers = place !== undefined && items[index].hooks.length > 1;
    if (hasOthers) text = withoutItem(text, ["hooks", event, index, "hooks", place]);
    else if (!unplaced) text = withoutItem(text, ["hooks", event, index]);
    else {
      if (!isDeepStrictEqual(items[index], unplaced)) text = withValue(text, ["hooks", event, index], unplaced);
      unplaced = undefined;
    }
  }
  return unplaced ? withValue(text, ["hooks", event, -1], unplaced) : text;
}

export async function install(agent: AgentName, flags: InstallFlags): Promise<void> {
  await checkInputs(flags);
  const [host, { title }, root] = [HOSTS[agent], AGENTS[agent], rootFor(agent)];
  const isHome = host.files("project", root)[0] === host.files("user", root)[0];
  const skipped = !flags.user && !flags.project && host.skipsProject?.(root);
  const scope = flags.user || isHome || skipped ? "user" : "project";
  const file = host.files(scope, root)[0] as string;
  const command = commandLine(agent, flags, root, scope === "project" ? host.rootInShell : undefined);
  const seconds = flags.timeout + SPARE_SECONDS;
  const { before, after } = host.events;

  const original = textOf(file);
  const installed = entriesIn(file, scope, before, original);
  // Switching to --local would drop the team's halts, budgets and ledger, so the user must ask for it.
  if (flags.isLocalByDefault && installed.some((entry) => !/ --local\b/.test(entry.command))) {
    throw new Error(
      `the hook in ${file} uses a worker. To keep the worker, give --url again, with --gate or --config. To stop using it, give --local.`,
    );
  }
  let text = original.trim() === "" ? "{}\n" : original;
  for (const [name, value] of Object.entries(host.header ?? {})) {
    if (parseSettings(file, text)[name] === undefined) text = withValue(text, [name], value);
  }
  text = withItem(file, scope, text, before, host.item(`${command} ${OR_BLOCK}`, seconds, true));
  // Without a worker there is nobody to tell that a tool has ended.
  const reporter = flags.local ? undefined : host.item(`${command} ${OR_CONTINUE}`, seconds, false);
  for (const event of after) text = withItem(file, scope, text, event, reporter);

  const entries = [before, ...after].flatMap((event) => entriesIn(file, scope, event, text));
  const gate = entries.find(({ event }) => event === before);
  if (!gate) throw new Error(`${file} contains the key "hooks" or "${before}" twice. Fix the file and try again.`);
  const trustedIn = await host.trust?.(entries);
  if (text !== original) await writeSettings(file, text);

  const faults = faultsOfSettings(agent, gate, root);
  const lines = [
    text === original
      ? `The hook is already in ${file}.`
      : `${installed.length > 0 ? "Replaced" : "Added"} the hook in ${file}.`,
    skipped &&
      `${title} skips a project's hooks in ${skipped}, so the hook is in your user settings and applies to all your projects.`,
    trustedIn && `Marked the hook as trusted in ${trustedIn}.`,
    !flags.local && `Set MARGINGATE_KEY where ${title} starts, or every tool will be refused.`,
    flags.approver === "auto" && host.approverHint,
    faults.length === 0 && `Restart ${title} to load the hook. To test the hook, run: margingate hook doctor`,
  ];
  printResult({}, undefined, lines.filter(Boolean).join("\n"));
  if (faults.length > 0) throw new Error(`${title} is not protected yet. ${faults.join(" ")}`);
}
