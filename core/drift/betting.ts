// The score and outcome alarms are sequential tests by betting: each bets that an event has become likelier than p₀. At
// each step a bet's wealth becomes R ← (R + stake) · likelihood ratio. The stakes of all steps sum to 1, so by Ville's
// inequality the mean of fair bets ever reaches ALARM_LEVEL with probability at most 1/ALARM_LEVEL.

export const ALARM_LEVEL = 200;

/** The chance that calibration's sample was so unlucky that some p₀ is too low. With 1/ALARM_LEVEL it makes 1%. */
export const REFERENCE_ERROR = 0.005;

/** By how much each bet supposes that the event's odds have grown. */
export const ODDS_FACTORS: readonly number[] = [1.3, 2, 4, 12];

/** A longer task counts as several observations. Otherwise a connection that lasts for weeks would be only one. */
export const LONGEST_OBSERVATION = 100;

/** Caps the evidence so that JSON can store it. The cap is far above the alarm level, so it hides no alarm. */
export const MAX_EVIDENCE = 1e100;

/** The stakes of steps `from` to `to` − 1: 1/ln(from + e) − 1/ln(to + e), in a form that does not cancel late on. */
export function stake(from: number, to: number): number {
  const start = Math.log(from + Math.E);
  const growth = Math.log1p((to - from) / (from + Math.E));
  return growth / (start * (start + growth));
}

export function meanOf(bets: readonly number[]): number {
  let sum = 0;
  for (const bet of bets) sum += bet;
  return sum / bets.length;
}
