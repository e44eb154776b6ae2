import { Command, CommanderError, type ErrorOptions, type Option } from "commander";
import { messageOf } from "../core/errors.ts";
import { EXIT, note } from "./terminal.ts";

const UNKNOWN_WORD = /^(error: unknown (?:option|command) '(?:--[\w-]*|-\w?|[\w-]*))(.*)$/s;
const NO_VALUE = /^'(\n\(Did you mean [\w ,-]+\?\))?$/;
const OPTION_WITH_VALUE = /^--[\w-]+=/;

/** A mistyped option may contain a secret, and a model may read the error, so only the option's name is quoted. */
class RedactingCommand extends Command {
  override createCommand(name?: string): Command {
    return new RedactingCommand(name);
  }

  override error(message: string, options?: ErrorOptions): never {
    const [, start, rest = ""] = UNKNOWN_WORD.exec(message) ?? [];
    return super.error(start && !NO_VALUE.test(rest) ? `${start}…'` : message, options);
  }

  /** An option with a missing value consumes the next argument, such as `--key=SECRET`, which an error could quote. */
  override addOption(option: Option): this {
    this.on(`option:${option.name()}`, (value: unknown) => {
      if (OPTION_WITH_VALUE.test(String(value))) this.error(`error: option '${option.flags}' argument missing`);
    });
    return super.addOption(option);
  }
}

/** Runs the commands that `register` adds, and leaves the outcome in `process.exitCode`. */
export async function runProgram(args: string[], register: (program: Command) => unknown): Promise<void> {
  const program = new RedactingCommand("margingate")
    .enablePositionalOptions()
    .allowExcessArguments(false)
    .exitOverride();
  try {
    await register(program);
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.fine : EXIT.usage;
      return;
    }
    // An error about an unknown gate or file may quote a misplaced key. Import late, so that the hook starts fast.
    const { maskText } = await import("../core/ledger/secrets.ts");
    note(`error: ${maskText(messageOf(error))}`);
    if (process.env.MARGINGATE_DEBUG) console.error(error);
    process.exitCode = EXIT.error;
  }
}
