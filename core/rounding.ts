/** Only a number with an exponent or a long run of digits can be too large or too precise for a double. */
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
 * Whether parsing turns a JSON number into an infinity, or into a whole number with a different value. Rounding the
 * last digits of a fraction does not count, since every JSON parser does that.
 */
export function isRounded(sent: string): boolean {
  const value = Number(sent);
  if (!Number.isInteger(value)) return !Number.isFinite(value);
  const written = decimalOf(sent);
  if (value === 0) return written.digits !== "";
  const kept = decimalOf(String(value));
  if (written.digits === kept.digits && written.power === kept.power) return false;
  // Beyond 64 bits, a number with an exponent and no units digit is a measurement, such as 6.0221407599999999e23.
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
 * Finds the zeros and the numbers beyond 2^53 in `parts`. Yields each as it was written in `json`, with the position of
 * the first part that contains it. It scans the text because Node 20 does not give a reviver the source text.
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
