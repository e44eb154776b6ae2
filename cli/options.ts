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

/** A cost may be above 1, so only the gate can say how large is too large. */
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
  return new Option("--column <field=header>", "read a field from a column of another name (repeatable)").argParser(
    (text, earlier?: Map<string, string>) => {
      const [, field, header] = /^\s*(\w+|(?:context|metadata)\.[^=]*[^=\s])\s*=\s*(\S.*)$/i.exec(text) ?? [];
      if (!field || !header) throw new InvalidArgumentError("Expected FIELD=HEADER, such as doer=agent.");
      // The name of a field of the context or the metadata keeps its case.
      return new Map(earlier).set(
        field.replace(/^\w+/, (name) => name.toLowerCase()),
        header,
      );
    },
  );
}

function encodingName(name: string): string {
  try {
    return new TextDecoder(name).encoding;
  } catch {
    throw new InvalidArgumentError("Expected an encoding, such as windows-1252, utf-16le or shift_jis.");
  }
}

export function encodingOption(): Option {
  const description = "of the file, such as windows-1252 or utf-16le (default: utf-8)";
  return new Option("--encoding <name>", description).argParser(encodingName);
}

export interface InputOptions {
  /** The file's own headers, by field. */
  column?: Map<string, string>;
  encoding?: string;
  keepNa?: boolean;
}

/** What every command that reads episodes or labels from a file takes. */
export function withInputOptions(command: Command): Command {
  return command
    .addOption(columnOption())
    .addOption(encodingOption())
    .option("--keep-na", "in columns of text, read NA, NULL and their like as values, not as missing");
}

export interface EpisodeOptions extends InputOptions, JsonOption {
  seed: number;
  allowFailures?: boolean;
}

/** What every command that scores episodes takes. */
export function withEpisodeOptions(command: Command): Command {
  return withInputOptions(command)
    .option("--seed <n>", "of the split; trying several and keeping the best voids the guarantee", wholeNumber(0), 0)
    .option("--allow-failures", "go on even if the gate's code fails on over 1% of the episodes")
    .addOption(jsonOption());
}
