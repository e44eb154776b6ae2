// Amounts are summed as integer multiples of 10⁻¹², so that 0.1 + 0.2 fits a limit of 0.3 and no error builds up.

const DECIMALS = 12;
const ONE = 10n ** BigInt(DECIMALS);

/** Converts a finite, non-negative amount, to 15 significant digits. A fraction of a unit is rounded up. */
export function toUnits(amount: number): bigint {
  if (Number.isSafeInteger(amount)) return BigInt(amount) * ONE;
  const [mantissa, exponent] = amount.toExponential(14).split("e") as [string, string];
  const digits = BigInt(mantissa.replace(".", ""));
  const shift = Number(exponent) - 14 + DECIMALS;
  return shift >= 0 ? digits * 10n ** BigInt(shift) : (digits - 1n) / 10n ** BigInt(-shift) + 1n;
}

export function fromUnits(units: bigint): number {
  return Number(`${units}e-${DECIMALS}`);
}
