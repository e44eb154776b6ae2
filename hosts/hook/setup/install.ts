import { isAbsolute, resolve } from "node:path";
import { printResult } from "../../../cli/terminal.ts";
import { createClient } from "../../../client/index.ts";
import { readRoutes } from "../../routes.ts";
import { AGENTS, type AgentName } from "../agents/all.ts";
import type { HookFlags, InstallFlags } from "../flags.ts";
import { readPolicy } from "../policy.ts";
import { parseProjects } from "../project-flags.ts";
import { commandLine, flagIn, OR_BLOCK, OR_CONTINUE } from "./command-line.ts";
import { trustChange, withItem } from "./edit.ts";
import { entriesIn } from "./entries.ts";
import { faultsOfSettings } from "./faults.ts";
import { HOSTS, rootFor } from "./hosts.ts";
import { parseSettings, textOf, withValue, writeSettings } from "./settings-file.ts";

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

/**
 * The flags for a hook in the user's settings, which every project shares. Without --user, --policy and --allow are
 * recorded for this project alone. The policies that `installed` has for other projects are kept.
 */
function sharedFlags(flags: InstallFlags, project: string, installed = ""): HookFlags {
  if (!flags.local) return flags;
  const projects = parseProjects(flagIn(installed, "projects"));
  const policy = flags.policy === undefined ? undefined : resolve(flags.policy);
  if (!flags.user && (policy || flags.allow)) projects[project] = { policy, allow: flags.allow };
  else delete projects[project];
  const shared = { ...flags, projects: Object.keys(projects).length > 0 ? JSON.stringify(projects) : undefined };
  if (flags.user) return shared;
  // An earlier --user policy stays, unless the same file is now given for this project alone.
  const earlier = flagIn(installed, "policy");
  return {
    ...shared,
    allow: false,
    policy: earlier && isAbsolute(earlier) && earlier !== policy ? earlier : undefined,
  };
}

/** Whether the hook in the user's settings has --policy or --allow for this project. */
function isRecorded(agent: AgentName, root: string, project: string): boolean {
  const { files, events } = HOSTS[agent];
  const file = files("user", root)[0] as string;
  const installed = textOf(file).includes("--projects") ? entriesIn(file, "user", events.before) : [];
  return installed.some(({ command }) => project in parseProjects(flagIn(command, "projects")));
}

export async function install(agent: AgentName, flags: InstallFlags): Promise<void> {
  await checkInputs(flags);
  const [host, { title }, root] = [HOSTS[agent], AGENTS[agent], rootFor(agent)];
  const isHome = host.files("project", root)[0] === host.files("user", root)[0];
  const skipped = !flags.user && !flags.project && host.skipsProject?.(root);
  const project = host.projectOf?.(root) ?? root;
  // The folder may have become trusted since. A second hook would leave the first one's --allow and policy in force.
  const isInUserHook = isRecorded(agent, root, project);
  const staysThere = isInUserHook && flags.local && !flags.project;
  const scope = flags.user || isHome || skipped || staysThere ? "user" : "project";
  if (scope === "project" && isInUserHook) {
    throw new Error(
      `the hook in your user settings has --policy or --allow for this project, which would stay in force. To drop them, first run: margingate hook install ${agent}`,
    );
  }
  const file = host.files(scope, root)[0] as string;
  if (scope === "user" && !flags.user && !flags.local) {
    throw new Error(
      skipped
        ? `${title} skips a project's hooks in ${skipped}, and a worker in your user settings would decide for all your projects. If you want that, give --user. Otherwise install in a folder whose hooks ${title} runs.`
        : "this is your home folder, so the worker would decide for all your projects. If you want that, give --user.",
    );
  }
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
  const written = scope === "user" ? sharedFlags(flags, project, installed.at(-1)?.command) : flags;
  const command = commandLine(agent, written, root, scope === "project" ? host.rootInShell : undefined);
  let text = original.trim() === "" ? "{}\n" : original;
  for (const [name, value] of Object.entries(host.header ?? {})) {
    if (parseSettings(file, text)[name] === undefined) text = withValue(text, [name], value);
  }
  text = withItem(file, scope, text, before, host.item(`${command} ${OR_BLOCK}`, seconds, true));
  // Without a worker there is nobody to tell that a tool has ended.
  const reporter = flags.local ? undefined : host.item(`${command} ${OR_CONTINUE}`, seconds, false);
  for (const event of after) text = withItem(file, scope, text, event, reporter);

  const [gate] = entriesIn(file, scope, before, text);
  if (!gate) throw new Error(`${file} contains the key "hooks" or "${before}" twice. Fix the file and try again.`);
  const trust = trustChange(host, file, scope, text);
  if (text !== original) await writeSettings(file, text);
  if (trust) await writeSettings(trust.file, trust.text);

  const faults = faultsOfSettings(agent, gate, root);
  const isShared = scope === "user" && !flags.user;
  const lines = [
    text === original
      ? `The hook is already in ${file}.`
      : `${installed.length > 0 ? "Replaced" : "Added"} the hook in ${file}.`,
    skipped &&
      `${title} skips a project's hooks in ${skipped}, so the hook is in your user settings and checks all your projects.`,
    isShared && flags.policy && `The policy applies only in ${project}.`,
    isShared && flags.allow && `--allow applies only in ${project}.`,
    isShared &&
      written.policy &&
      `${written.policy} still applies to all your projects. To drop it, install with --user.`,
    trust && `Marked the hook as trusted in ${trust.file}.`,
    !flags.local && `Set MARGINGATE_KEY where ${title} starts, or every tool will be refused.`,
    flags.approver === "auto" && host.approverHint,
    faults.length === 0 && `Restart ${title} to load the hook. To test the hook, run: margingate hook doctor`,
  ];
  printResult({}, undefined, lines.filter(Boolean).join("\n"));
  if (faults.length > 0) throw new Error(`${title} is not protected yet. ${faults.join(" ")}`);
}
