import type { Command } from "commander";
import { requireFresh } from "#freshness";
import { helpFooter } from "./help.ts";
import { manifest, runsFromSource } from "./package.ts";
import { runProgram } from "./program.ts";

const COMMANDS = new Map<string, () => Promise<{ register(program: Command): void }>>([
  ["init", () => import("./commands/init.ts")],
  ["dev", () => import("./commands/dev.ts")],
  ["serve", () => import("./commands/serve.ts")],
  ["import", () => import("./commands/import.ts")],
  ["simulate", () => import("./commands/simulate.ts")],
  ["calibrate", () => import("./commands/calibrate.ts")],
  ["replay", () => import("./commands/replay.ts")],
  ["test", () => import("./commands/test.ts")],
  ["diff", () => import("./commands/diff.ts")],
  ["ledger", () => import("./commands/ledger.ts")],
  ["status", () => import("./commands/status.ts")],
  ["summary", () => import("./commands/summary.ts")],
  ["approvals", () => import("./commands/approvals.ts")],
  ["approve", async () => (await import("./commands/answer.ts")).answerCommand("approve")],
  ["deny", async () => (await import("./commands/answer.ts")).answerCommand("deny")],
  ["halt", () => import("./commands/halt.ts")],
  ["resume", () => import("./commands/resume.ts")],
  ["budget", () => import("./commands/budget.ts")],
  ["report", () => import("./commands/report.ts")],
  ["validate", () => import("./commands/validate.ts")],
  ["build", () => import("./commands/build.ts")],
  ["keygen", () => import("./commands/keygen.ts")],
  ["sign", () => import("./commands/sign.ts")],
  ["key", () => import("./commands/key.ts")],
  ["mcp", () => import("./commands/mcp.ts")],
  ["explain", () => import("./commands/explain.ts")],
  ["hook", () => import("./commands/hook.ts")],
]);

const HELP = helpFooter(
  ["init .", "calibrate --help"],
  `Results go to standard output, as JSON if you add --json. Progress, warnings and
errors go to standard error. Set MARGINGATE_DEBUG=1 to see stack traces.

Exit codes:
  1  an error
  2  wrong usage
  3  a calibration is VOID, is infeasible or needs --force; or a gate is DEGRADED

A time is a date in UTC (2026-12-01), an ISO time, or an age such as 7d.

A command that changes keys or artefacts waits up to a minute for another such
command to finish. A command that reads the ledger retries for about a minute
after a rate limit or an outage.`,
);

/** Leaves the outcome in `process.exitCode`. */
export function runCommand(args: string[]): Promise<void> {
  return runProgram(args, async (program) => {
    // When running from source, each built file is checked for staleness where it is used.
    if (!runsFromSource) requireFresh("all");
    program.description(manifest.description).version(manifest.version).addHelpText("after", HELP);
    // Load only the requested command, so that the other commands' imports do not slow it down.
    const asked = COMMANDS.get(args[0] ?? "");
    for (const load of asked ? [asked] : COMMANDS.values()) (await load()).register(program);
  });
}
