import { describeIssue } from "../../../core/errors.ts";
import { DEFAULT_TIMEOUT_S } from "../../settings.ts";
import { AGENTS, type AgentName } from "../agents/all.ts";
import { flagIn } from "./command-line.ts";
import { type Entry, UNTRUSTED } from "./host.ts";
import { HOSTS } from "./hosts.ts";
import { parseSettings, quirksIn } from "./settings-file.ts";

const EVERY_TOOL: unknown[] = [undefined, "", "*", ".*"];
/** The agent's time-out must also cover the start of a shell and of Node. */
const LEAST_SPARE_SECONDS = 2;

/** Each way in which these settings let a tool run unchecked, with its remedy. */
export function faultsOfSettings(agent: AgentName, entry: Entry, root: string): string[] {
  const [host, { title }] = [HOSTS[agent], AGENTS[agent]];
  const { file, scope, matcher, handler, command } = entry;
  const hookAgent = flagIn(command, "agent") ?? "claude";
  const needed = Number(flagIn(command, "timeout") ?? DEFAULT_TIMEOUT_S) + LEAST_SPARE_SECONDS;
  const seconds = host.timeoutOf(handler);
  const [setting, value] = host.failClosed ?? [];
  const settings = parseSettings(file);
  const missing = Object.entries(host.header ?? {}).filter(([name, wanted]) => settings[name] !== wanted);
  const quirks = quirksIn(file).filter((quirk) => !host.tolerates.includes(quirk));
  const { error } = host.schema.safeParse(settings);
  const skipped = scope === "project" && host.skipsProject?.(root);
  const faults = [
    ...quirks.map(
      (quirk) => `${title} cannot read ${file}, because the file contains ${quirk}. Remove that from the file.`,
    ),
    error && `${title} may ignore every hook in ${file} until you fix this: ${describeIssue(error)}.`,
    ...missing.map(([name, wanted]) => `${title} may ignore the file. Set "${name}" to ${wanted} in it.`),
    skipped &&
      `${title} skips a project's hooks in ${skipped}. Install with --user${skipped === UNTRUSTED ? `, or trust this folder in ${title}` : ""}.`,
    hookAgent !== agent && `The hook is set up for a different agent (${hookAgent}). Give it --agent ${agent}.`,
    !EVERY_TOOL.includes(matcher) && `The matcher ${JSON.stringify(matcher)} leaves other tools unchecked. Remove it.`,
    handler.if !== undefined && 'The condition "if" leaves other calls unchecked. Remove it.',
    handler.type !== undefined && handler.type !== "command" && 'The hook is not run. Set its "type" to "command".',
    Boolean(handler.async || handler.asyncRewake) && 'The tool does not wait for an "async" hook. Remove that setting.',
    !(seconds >= needed) &&
      `The time-out of ${seconds} s can expire before the hook answers. Raise it to at least ${needed} s (in the unit that ${title} uses), or install the hook again.`,
    setting &&
      handler[setting] !== value &&
      `A hook that fails or is late lets the tool run. Add "${setting}": ${JSON.stringify(value)}.`,
    ...(host.obstacles?.(entry, root) ?? []),
  ];
  return faults.filter((fault) => typeof fault === "string");
}
