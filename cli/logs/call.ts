import { hash } from "node:crypto";
import type { LoggedCall } from "../../client/transcript.ts";
import type { ImportedCall } from "../../core/api/imports.ts";
import { actionDigest } from "../../core/calls/digests.ts";
import { isRecord } from "../../core/json.ts";
import { extremesAsSent, isRounded } from "../../core/rounding.ts";
import { parsedOrText } from "../input/json-text.ts";

/** A call that a reader has found, and where. */
export interface FoundCall extends LoggedCall {
  /** Its file and line, for error messages. */
  place: string;
  group: string;
  turn?: string;
  /** Distinguishes it from the doer's other calls, and is the same in any copy of the log. */
  identity: unknown[];
  time: unknown;
  metadata?: Record<string, string>;
  /** The numbers that parsing the log has rounded. */
  rounded: Rounded;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;
const YEAR_2000_S = 946_684_800;

/** Reads ISO 8601 (UTC by default), or a Unix time in seconds, milliseconds, microseconds or nanoseconds. */
function timeOf(time: unknown): string | undefined {
  if (time === undefined || time === null) return undefined;
  const [, day, clock = "00:00", zone = "Z"] = ISO_TIME.exec(String(time)) ?? [];
  const unit = [1e9, 1e6, 1e3, 1].find((perSecond) => Number(time) >= YEAR_2000_S * perSecond) ?? NaN;
  const date = new Date(day ? `${day}T${clock}${zone}` : Math.round((Number(time) / unit) * 1000));
  if (Number.isNaN(date.getTime())) throw new Error("its time is neither ISO 8601 nor a Unix time");
  return date.toISOString();
}

export type Rounded = ReadonlySet<number>;

/** The numbers in `value` that were rounded when it was parsed from `text`. */
export function roundedIn(value: unknown, text: string): Rounded {
  return new Set([...extremesAsSent([value], text)].flatMap(({ sent }) => (isRounded(sent) ? Number(sent) : [])));
}

function containsAny(value: unknown, numbers: Rounded): boolean {
  if (typeof value !== "object" || value === null) return numbers.has(value as number);
  return Object.values(value).some((member) => containsAny(member, numbers));
}

function argumentsOf({ args: given, type, rounded: inLog }: FoundCall): Record<string, unknown> {
  if (given === undefined || given === null || given === "") throw new Error("its arguments were not recorded");
  const args = typeof given === "string" ? parsedOrText(given) : given;
  if (!isRecord(args)) throw new Error("its arguments are not a JSON object");
  const rounded = typeof given === "string" ? roundedIn(args, given) : inLog;
  if (rounded.size > 0 && containsAny(args, rounded))
    throw new Error("an argument is a number that JSON cannot hold exactly, as a 64-bit id is. Log it as a string");
  // Python's instrumentation may wrap the arguments as {args, kwargs}.
  const { args: positional = [], kwargs, sanitize_inputs_outputs: _, ...others } = args;
  if (type !== "span" || !Array.isArray(positional) || !isRecord(kwargs) || Object.keys(others).length > 0) return args;
  if (positional.length > 0) throw new Error("its arguments were recorded without their names");
  return kwargs;
}

export const digest = (value: unknown, length: number) => hash("sha256", JSON.stringify(value)).slice(0, length);

/** Throws if the call cannot be read. */
export function toImported(found: FoundCall, doer: string | undefined): Omit<ImportedCall, "after"> {
  const { id: callId, name, group, turn, metadata, identity } = found;
  if (typeof name !== "string" || name === "") throw new Error("it does not name its tool");
  const args = argumentsOf(found);
  return {
    // The ids of one conversation sort together, which keeps the ledger's index quick to write.
    id: digest(identity[0], 8) + digest([doer ?? "default", identity, actionDigest({ name, args })], 24),
    at: timeOf(found.time),
    check: { candidates: [{ name, args }], doer, group, callId: String(callId), turn, metadata },
  };
}
