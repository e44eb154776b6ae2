import type { Action } from "../../client/index.ts";
import { sameJson } from "../../client/json.ts";

type Args = Action["args"];

/** The arguments of a built-in tool that do not say what it acts on. From the schemas of Claude Code 2.1.358. */
interface Details {
  /** They only describe the call, so an approval and a denial hold whatever they say. */
  labels?: string[];
  /** They change how it runs, so an approval is bound to them. A denial is not. */
  options?: string[];
}

const SHELL = { labels: ["description"], options: ["timeout", "run_in_background", "dangerouslyDisableSandbox"] };
const AGENT = { labels: ["description"], options: ["model", "effort", "name", "run_in_background"] };

const DETAILS = new Map<string, Details>([
  ["Bash", SHELL],
  ["PowerShell", SHELL],
  ["Monitor", { labels: ["description"], options: ["timeout_ms"] }],
  ["Agent", AGENT],
  ["Task", AGENT],
  ["Workflow", { labels: ["description", "title"] }],
  ["SendMessage", { labels: ["summary"] }],
  ["ScheduleWakeup", { labels: ["reason"], options: ["delaySeconds"] }],
  ["OfferChromeSetup", { labels: ["reason"] }],
  ["Read", { options: ["offset", "limit", "pages", "allow_large"] }],
  ["WebFetch", { options: ["prompt", "offset"] }],
]);

function partition(args: Args, fields: string[]): { named: Args; others: Args } {
  const where = (isNamed: boolean) =>
    Object.fromEntries(Object.entries(args).filter(([field]) => fields.includes(field) === isNamed));
  return { named: where(true), others: where(false) };
}

/** A call's labels and options, and the rest of it. Undefined for a tool that has none, such as any MCP tool. */
export function splitDetails({ name, args }: Action): { details: Args; essentials: Args } | undefined {
  const tool = DETAILS.get(name);
  if (!tool) return undefined;
  const { named, others } = partition(args, [...(tool.labels ?? []), ...(tool.options ?? [])]);
  return { details: named, essentials: others };
}

export function differOnlyInLabels({ name, args }: Action, other: Args): boolean {
  const labels = DETAILS.get(name)?.labels ?? [];
  return sameJson(partition(args, labels).others, partition(other, labels).others);
}

/** A person who would not let a command out of the sandbox may well allow it inside. */
export function returnsToSandbox(denied: Args, args: Args): boolean {
  return denied.dangerouslyDisableSandbox === true && args.dangerouslyDisableSandbox !== true;
}
