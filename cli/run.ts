import type { Command } from "commander";
import { requireFresh } from "#freshness";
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

/** Leaves the outcome in `process.exitCode`. */
export function runCommand(args: string[]): Promise<void> {
  return runProgram(args, async (program) => {
    // From source, each built part is checked where it is used.
    if (!runsFromSource) requireFresh("all");
    program.description(manifest.description).version(manifest.version);
    // Only the command that was asked for is loaded, so that none pays for another's imports.
    const asked = COMMANDS.get(args[0] ?? "");
    for (const load of asked ? [asked] : COMMANDS.values()) (await load()).register(program);
  });
}
