import { Command, CommanderError } from "commander";
import { messageOf } from "../core/errors.ts";
import { EXIT, note } from "./terminal.ts";

/** Runs the commands that `register` adds, and leaves the outcome in `process.exitCode`. */
export async function runProgram(args: string[], register: (program: Command) => unknown): Promise<void> {
  const program = new Command("margingate").enablePositionalOptions().allowExcessArguments(false).exitOverride();
  try {
    await register(program);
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
