import { type Command, InvalidArgumentError, Option } from "commander";
import type { JsonOption } from "./terminal.ts";

export const jsonOption = () => new Option("--json", "print the result as JSON");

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

export function repeatedShares(list: string, earlier: number[] = []): number[] {
  return [...earlier, ...list.split(",").map(share)];
}

/** For an option that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function columnOption(): Option {
  return new Option("--column <field=header>", "read a field from a CSV column of another name (repeatable)").argParser(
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

export interface EpisodeOptions extends JsonOption {
  seed: number;
  column?: Map<string, string>;
  allowFailures?: boolean;
}

/** What every command that scores episodes takes. */
export function withEpisodeOptions(command: Command): Command {
  return command
    .option("--seed <n>", "of the split; trying several and keeping the best voids the guarantee", wholeNumber(0), 0)
    .addOption(columnOption())
    .option("--allow-failures", "go on even if the gate's code fails on over 1% of the episodes")
    .addOption(jsonOption());
}
