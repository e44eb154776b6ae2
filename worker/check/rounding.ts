import type { CheckRequest } from "../../core/decide/request.ts";
import { Problem } from "../http/problem.ts";

/** A number is out of a double's reach only with an exponent, or a long run of digits. */
const SUSPECT = /\d(?:[eE][\d+-]|[\d.]{15})/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const PARTS = /^-?(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;

/** The significant digits of a number as written, and the power of ten of the last. */
function decimalOf(text: string): { digits: string; power: number } {
  const [, whole = "", fraction = "", exponent = "0"] = PARTS.exec(text) ?? [];
  const written = whole + fraction;
  let end = written.length;
  while (written[end - 1] === "0") end--;
  return { digits: written.slice(0, end).replace(/^0+/, ""), power: Number(exponent) + whole.length - end };
}

/** Rounding the last places of a measurement is what every JSON reader does. Changing a whole number is not. */
function isChanged(sent: string, value: number): boolean {
  if (!Number.isFinite(value)) return true;
  const written = decimalOf(sent);
  if (value === 0) return written.digits !== "";
  const kept = decimalOf(String(value));
  if (written.digits === kept.digits && written.power === kept.power) return false;
  // Past 64 bits, a number whose digits stop short of its units is a measurement, such as 6.0221407599999999e23.
  return Math.abs(value) <= 2 ** 64 || written.power <= 0 || !/e/i.test(sent);
}

/** Notes the values that a changed number would have become. */
function collectExtremes(value: unknown, position: number, found: Map<number, number>): void {
  if (typeof value === "number") {
    if ((value === 0 || Math.abs(value) > Number.MAX_SAFE_INTEGER) && !found.has(value)) found.set(value, position);
  } else if (typeof value === "object" && value !== null) {
    for (const member of Array.isArray(value) ? value : Object.values(value)) collectExtremes(member, position, found);
  }
}

/**
 * Parsing rounds a 64-bit id. The approver would see, the reply would name and the token would cover another id than
 * the one that was sent.
 */
export function refuseRoundedArguments({ candidates }: CheckRequest, bodyText: string): void {
  if (!SUSPECT.test(bodyText)) return;
  const positions = new Map<number, number>();
  for (const [position, { args }] of candidates.entries()) collectExtremes(args, position, positions);
  if (positions.size === 0) return;
  for (const [sent] of bodyText.matchAll(STRING_OR_NUMBER)) {
    const value = sent[0] === '"' ? NaN : Number(sent);
    const position = positions.get(value);
    if (position === undefined || !isChanged(sent, value)) continue;
    const detail = `an argument is ${sent.slice(0, 40)}, which a JSON number cannot hold exactly: send it as text`;
    throw new Problem("InvalidRequest", detail, `candidates.${position}.args`);
  }
}
