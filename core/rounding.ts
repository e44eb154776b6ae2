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

/**
 * Whether parsing turns a JSON number into an infinity, or into a whole number that it is not. Rounding the last places
 * of a fraction is what every JSON reader does, and does not count.
 */
export function isRounded(sent: string): boolean {
  const value = Number(sent);
  if (!Number.isInteger(value)) return !Number.isFinite(value);
  const written = decimalOf(sent);
  if (value === 0) return written.digits !== "";
  const kept = decimalOf(String(value));
  if (written.digits === kept.digits && written.power === kept.power) return false;
  // Past 64 bits, a number whose digits stop short of its units is a measurement, such as 6.0221407599999999e23.
  return Math.abs(value) <= 2 ** 64 || written.power <= 0 || !/e/i.test(sent);
}

export function roundedArgument(sent: string): string {
  return `an argument is ${sent.slice(0, 40)}, which a JSON number cannot hold exactly: send it as text`;
}

function collectExtremes(value: unknown, position: number, found: Map<number, number>): void {
  if (typeof value === "number") {
    if ((value === 0 || Math.abs(value) > Number.MAX_SAFE_INTEGER) && !found.has(value)) found.set(value, position);
  } else if (typeof value === "object" && value !== null) {
    for (const member of Array.isArray(value) ? value : Object.values(value)) collectExtremes(member, position, found);
  }
}

/**
 * The zeros and the numbers past 2^53 in `parts`, as they were written in the JSON that the parts came from, each with
 * the first part that holds it. Node 20 shows a reviver no source.
 */
export function* extremesAsSent(parts: unknown[], json: string): Generator<{ sent: string; position: number }> {
  if (!SUSPECT.test(json)) return;
  const positions = new Map<number, number>();
  for (const [position, part] of parts.entries()) collectExtremes(part, position, positions);
  if (positions.size === 0) return;
  for (const [sent] of json.matchAll(STRING_OR_NUMBER)) {
    const position = sent[0] === '"' ? undefined : positions.get(Number(sent));
    if (position !== undefined) yield { sent, position };
  }
}
