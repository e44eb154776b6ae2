import { type Command, InvalidArgumentError } from "commander";
import { z } from "zod";
import type { Range } from "../../core/episodes/selection.ts";

const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000 };
const isoSchema = z.union([z.iso.datetime({ offset: true }), z.iso.date()]);

function time(text: string): string {
  const [, amount, unit = ""] = /^(\d{1,5})([mhd])$/.exec(text) ?? [];
  if (amount) return new Date(Date.now() - Number(amount) * (UNIT_MS[unit] as number)).toISOString();
  if (isoSchema.safeParse(text).success) return new Date(text).toISOString();
  throw new InvalidArgumentError("Expected 2026-12-01 (UTC), 2026-12-01T09:00:00Z, or an age such as 30m, 12h or 7d.");
}

export const RANGE_OPTIONS = ["since", "until", "doer"];

export function withPeriodOptions(command: Command): Command {
  return command
    .option("--since <time>", "start at this date, time or age, such as 2026-12-01 or 7d", time)
    .option("--until <time>", "end just before this date, time or age", time);
}

export function withRangeOptions(command: Command): Command {
  return withPeriodOptions(command).option("--doer <name>", "only this doer's decisions");
}

export function rangeOf({ since, until, doer }: Range): Range {
  if (since && until && since >= until) throw new Error("--since must be earlier than --until.");
  return { since, until, doer };
}

export function describeRange({ since, until, doer }: Range): string {
  return `${doer ? ` of "${doer}"` : ""}${since ? ` since ${since}` : ""}${until ? ` until ${until}` : ""}`;
}
