const formatter = (options: Intl.DateTimeFormatOptions) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (at: string | number) => format.format(new Date(at));
};

export const clockTime = formatter({ timeStyle: "medium" });
export const fullTime = formatter({ dateStyle: "medium", timeStyle: "long" });
const minute = formatter({ timeStyle: "short" });
const dayAndMinute = formatter({ month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const day = formatter({ dateStyle: "medium" });

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

/** How to write the ticks of a time axis that spans `spanMs`. */
export const tickFormat = (spanMs: number) =>
  spanMs > DAY_MS ? dayAndMinute : spanMs > 15 * MINUTE_MS ? minute : clockTime;

/** A time in the user's zone. The date is left out for today, and the time of day for distant dates. */
export function Time({ at }: { at: string }) {
  const isToday = day(at) === day(Date.now());
  const isNear = Math.abs(Date.parse(at) - Date.now()) < 180 * DAY_MS;
  return (
    <time dateTime={at} title={fullTime(at)}>
      {(isToday ? clockTime : isNear ? dayAndMinute : day)(at)}
    </time>
  );
}
