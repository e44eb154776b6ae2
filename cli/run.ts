import { Command, CommanderError } from "commander";
import { messageOf } from "../core/errors.ts";
import { manifest } from "./package.ts";
import { EXIT, note } from "./terminal.ts";

const COMMANDS = new Map<string, () => Promise<{ register(program: Command): void }>>([
  ["init", () => import("./commands/init.ts")],
  ["dev", () => import("./commands/dev.ts")],
  ["simulate", () => import("./commands/simulate.ts")],
  ["calibrate", () => import("./commands/calibrate.ts")],
  ["replay", () => import("./commands/replay.ts")],
  ["test", () => import("./commands/test.ts")],
  ["diff", () => import("./commands/diff.ts")],
  ["ledger", () => import("./commands/ledger.ts")],
  ["status", () => import("./commands/status.ts")],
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
  ["hook", () => import("./commands/hook.ts")],
]);

/** Leaves the outcome in `process.exitCode`. */
export async function runCommand(args: string[]): Promise<void> {
  const program = new Command("margingate")
    .description(manifest.description)
    .version(manifest.version)
    .enablePositionalOptions()
    .allowExcessArguments(false)
    .exitOverride();
  try {
    // Only the command that was asked for is loaded, so that none pays for another's imports.
    const asked = COMMANDS.get(args[0] ?? "");
    for (const load of asked ? [asked] : COMMANDS.values()) (await load()).register(program);
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.fine : EXIT.usage;
      return;
    }
    note(`error: ${messageOf(error)}`);
    if (process.env.MARGINGATE_DEBUG) console.error(error);
    process.exitCode = EXIT.error;
  }
}
