import { bisect } from "./binomial.ts";

/** Beyond this many deviations, Φ is 0 or 1 to within a double's rounding of 1. */
const REACH = 8;

/** Φ, by the Taylor series of Marsaglia (2004). */
function normalCdf(z: number): number {
  if (Math.abs(z) >= REACH) return Number(z > 0);
  let sum = z;
  for (let term = z, odd = 3, before = 0; sum !== before; odd += 2) {
    before = sum;
    term *= (z * z) / odd;
    sum += term;
  }
  return Math.min(Math.max(0.5 + (sum * Math.exp(-(z * z) / 2)) / Math.sqrt(2 * Math.PI), 0), 1);
}

/** What a normal tail's share grows to when the mean moves towards it by `shift` standard deviations. */
export function shiftedShare(share: number, shift: number): number {
  if (shift === 0) return share;
  const at = (place: number) => REACH * (2 * place - 1);
  return Math.max(share, normalCdf(at(bisect((place) => normalCdf(at(place)) < share).high) + shift));
}
