import type { CheckRequest } from "../../client/index.ts";

type Incidental = NonNullable<CheckRequest["incidental"]>;

// A person who would not let a command out of the sandbox may well allow it inside.
const SHELL: Incidental = {
  labels: ["description"],
  options: ["timeout", "run_in_background"],
  privileges: ["dangerouslyDisableSandbox"],
};
const AGENT: Incidental = { labels: ["description"], options: ["model", "effort", "name", "run_in_background"] };

/** The arguments of built-in tools that do not say what they act on. From the schemas of Claude Code 2.1.358. */
export const INCIDENTAL = new Map<string, Incidental>([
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
