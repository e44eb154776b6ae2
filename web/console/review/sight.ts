// A key answers the marked question, so that question must be on the screen.

/** After a scroll, a key that comes sooner than this was pressed before its question showed. */
const READING_MS = 500;

let scrolledAt = -Infinity;

/** What a question is about, and how much of the window is free of the halts' banner. */
function marked() {
  const question = document.querySelector(".question[aria-current=true]");
  const subject = question?.querySelector(":scope > :not(legend)");
  const floor = innerHeight - (document.querySelector<HTMLElement>(".halts")?.offsetHeight ?? 0);
  return question && subject ? { question, subject: subject.getBoundingClientRect(), floor } : undefined;
}

/** Brings the marked question into view. One that is taller than the window is gone through, a page for each call. Gives whether it scrolled. */
export function showMarked(): boolean {
  const { question, subject, floor = 0 } = marked() ?? {};
  if (!question || !subject) return false;
  const isTall = question.clientHeight > floor;
  if (subject.bottom <= floor && (subject.top >= 0 || (isTall && subject.bottom > floor / 2))) return false;
  const isBegun = isTall && subject.top < floor / 4 && subject.bottom > floor;
  if (isBegun) scrollBy(0, Math.min(0.8 * floor, question.getBoundingClientRect().bottom - floor));
  else question.scrollIntoView({ block: isTall ? "start" : "nearest" });
  scrolledAt = performance.now();
  return true;
}

/** For a new card, whose first key owes nothing to a scroll in the last. */
export function showTop(): void {
  scrollTo(0, 0);
  scrolledAt = -Infinity;
}

/** Whether a key may answer. If not, it has brought the question nearer. */
export function isMarkedSeen(): boolean {
  return performance.now() - scrolledAt >= READING_MS && !showMarked();
}
