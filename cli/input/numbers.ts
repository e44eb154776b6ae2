type DecimalMark = "." | ",";

function pattern(mark: string, grouping: string): RegExp {
  const grouped = String.raw`[1-9]\d{0,2}(?<group>[${grouping}\s'’])\d{3}(?:\k<group>\d{3})*`;
  const digits = String.raw`(?=[${mark}]?\d)(?<whole>${grouped}|\d*)(?:[${mark}](?<fraction>\d*))?`;
  return new RegExp(String.raw`^(?<sign>[+−-]?)${digits}(?:e(?<exponent>[+-]?\d+))?\s*(?<percent>%)?$`, "i");
}

const PATTERNS = { ".": pattern(".", ","), ",": pattern(",", ".") };

/** The cell's value when read with this decimal mark. Undefined if it is then not a number. */
export function numberOf(cell: string, mark: DecimalMark): number | undefined {
  if (mark === "." && /^\d{1,15}(\.\d+)?$/.test(cell)) return Number(cell);
  const { sign, whole, fraction = "", exponent = "0", percent } = PATTERNS[mark].exec(cell)?.groups ?? {};
  if (whole === undefined) return undefined;
  // Moving the exponent keeps 57% the very same double as 0.57, which dividing would not.
  const size = Number(`0${whole.replace(/\D/g, "")}.${fraction}e${Number(exponent) - (percent ? 2 : 0)}`);
  if (!Number.isFinite(size)) return undefined;
  return sign === "-" || sign === "−" ? -size : size;
}

/** Reads one sheet's numbers. `1,234` and `1.234` are read by the decimal mark that its other numbers show. */
export class NumberReader {
  readonly #marks = new Set<DecimalMark>();
  readonly #pointIsUsual: boolean;
  /** The first ambiguous cell, and the decimal mark that it was read with. */
  #settled?: { cell: string; mark: DecimalMark };

  constructor(delimiter: string) {
    // Spreadsheets write semicolons where the comma is the decimal mark.
    this.#pointIsUsual = delimiter !== ";";
  }

  observe(cell: string): Record<DecimalMark, number | undefined> {
    const readings = { ".": numberOf(cell, "."), ",": numberOf(cell, ",") };
    if (readings["."] === undefined && readings[","] !== undefined) this.#marks.add(",");
    if (readings[","] === undefined && readings["."] !== undefined) this.#marks.add(".");
    return readings;
  }

  /** Undefined if the cell is not a number. Throws if its decimal mark is ambiguous. */
  read(cell: string): number | undefined {
    const readings = this.observe(cell);
    const { ".": byPoint, ",": byComma } = readings;
    if (this.#settled && readings[this.#settled.mark] === undefined && (byPoint ?? byComma) !== undefined) {
      const earlier = this.#settled.cell;
      throw new Error(`which has another decimal mark than "${earlier}" above was read with. Use one throughout.`);
    }
    if (byPoint === undefined || byComma === undefined || byPoint === byComma) return byPoint ?? byComma;
    const usual = this.#pointIsUsual && cell.includes(".") ? "." : undefined;
    const mark = this.#marks.size === 0 ? usual : this.#marks.size === 1 ? [...this.#marks][0] : undefined;
    if (!mark) {
      const [less, more] = [byPoint, byComma].sort((a, b) => Math.abs(a) - Math.abs(b));
      throw new Error(`which could be ${less} or ${more}. Write thousands with no separator, or add a fourth decimal.`);
    }
    this.#settled ??= { cell, mark };
    return readings[mark];
  }
}
