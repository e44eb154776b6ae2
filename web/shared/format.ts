const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const scientific = new Intl.NumberFormat("en", { notation: "scientific", maximumSignificantDigits: 2 });
const share = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

/** Parses a number from JSON, where infinities are strings. Unlike `fromWire`, it does not add zod to the bundle. */
export const numberOf = (wire: number | string | null | undefined) => Number(wire ?? NaN);

/** Formats a number from JSON to three significant digits. Rounding never hides a minus sign. */
export function figure(wire: number | string | null | undefined): string {
  const value = numberOf(wire);
  if (Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  const extreme = size !== 0 && size !== Infinity && (size < 1e-4 || size >= 1e9);
  const format = extreme ? scientific : size >= 1000 ? whole : plain;
  return (value < 0 ? "−" : "") + format.format(size).replace("E", "e");
}

export const count = (value: number) => whole.format(value);
export const percent = (value: number) => share.format(value);
export const counted = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
