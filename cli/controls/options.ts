import { type Command, Option } from "commander";
import type { HaltRequest } from "../../core/api/requests.ts";
import { type JsonOption, jsonOption } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions } from "../worker-options.ts";

export type HaltOptions = HaltRequest & WorkerOptions & JsonOption;

/** The options of every command that changes a running worker. */
export function withChangeOptions(command: Command): Command {
  const reason = new Option(
    "--reason <text>",
    "why you are doing this; it is recorded with the key's name",
  ).makeOptionMandatory();
  return withWorkerOptions(command.addOption(reason)).addOption(jsonOption());
}

/** Refuses a repeated flag. A second `--gate` would silently replace the first, and leave that gate running. */
function once(command: Command, flag: string) {
  return (value: string, earlier?: string) =>
    earlier === undefined ? value : command.error(`error: give ${flag} once, and run the command for each`);
}

export function withScopeOptions(command: Command): Command {
  return withChangeOptions(command)
    .option("--gate <name>", "only this gate (default: all)", once(command, "--gate"))
    .option("--doer <name>", "only this doer (default: all)", once(command, "--doer"));
}
