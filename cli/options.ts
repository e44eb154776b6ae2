import { type Command, InvalidArgumentError, Option } from "commander";
import { type JsonOption, jsonOption } from "./terminal.ts";

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return (text) => {
    const value = Number(text);
    if (/^\d+$/.test(text) && value >= least && value <= most) return value;
    throw new InvalidArgumentError(`Expected a whole number ${range}.`);
  };
}

export function share(text: string): number {
  const value = Number(text);
  if (value > 0 && value < 1) return value;
  throw new InvalidArgumentError("Expected a number between 0 and 1, such as 0.1.");
}

/** There is no upper bound here, because a cost limit may be above 1. */
export function repeatedLimits(list: string, earlier: number[] = []): number[] {
  const values = list.split(",").map(Number);
  if (values.every((value) => value > 0)) return [...earlier, ...values];
  throw new InvalidArgumentError("Expected numbers above 0, such as 0.01,0.05.");
}

/** For an option that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function columnOption(): Option {
  return new Option(
    "--column <field=header>",
    "read a field from a column that has a different name (repeatable)",
  ).argParser((text, earlier?: Map<string, string>) => {
    const [, field, header] = /^\s*(\w+|(?:context|metadata)\.[^=]*[^=\s])\s*=\s*(\S.*)$/i.exec(text) ?? [];
    if (!field || !header) throw new InvalidArgumentError("Expected FIELD=HEADER, such as doer=agent.");
    // The name of a field of the context or the metadata keeps its case.
    return new Map(earlier).set(
      field.replace(/^\w+/, (name) => name.toLowerCase()),
      header,
    );
  });
}

function encodingName(name: string): string {
  try {
    return new TextDecoder(name).encoding;
  } catch {
    throw new InvalidArgumentError("Expected an encoding, such as windows-1252, utf-16le or shift_jis.");
  }
}

export function encodingOption(): Option {
  const description = "the file's encoding, such as windows-1252 or utf-16le (default: utf-8)";
  return new Option("--encoding <name>", description).argParser(encodingName);
}

export interface InputOptions {
  /** The header of the column that contains each field. */
  column?: Map<string, string>;
  encoding?: string;
  keepNa?: boolean;
}

/** The options of every command that reads episodes or labels from a file. */
export function withInputOptions(command: Command): Command {
  return command
    .addOption(columnOption())
    .addOption(encodingOption())
    .option("--keep-na", "in text columns, read NA, NULL and similar words as text, not as missing values");
}

export interface EpisodeOptions extends InputOptions, JsonOption {
  seed: number;
  allowFailures?: boolean;
}

/** The options of every command that scores episodes. */
export function withEpisodeOptions(command: Command): Command {
  return withInputOptions(command)
    .option(
      "--seed <n>",
      "the seed for splitting the episodes; if you try several seeds and keep the best, the guarantee no longer holds",
      wholeNumber(0),
      0,
    )
    .option("--allow-failures", "continue even if the gate's code fails on over 1% of the episodes")
    .addOption(jsonOption());
}
