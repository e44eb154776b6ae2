// A key press answers the current question, so that question must be on the screen.

/** Key presses are ignored for this long after a scroll, since the reviewer cannot have read the question yet. */
const READING_MS = 500;

let scrolledAt = -Infinity;

/** The current question, the box of its action, and the window's height above the halt banner. */
function marked() {
  const question = document.querySelector(".question[aria-current=true]");
  const subject = question?.querySelector(":scope > :not(legend)");
  const floor = innerHeight - (document.querySelector<HTMLElement>(".halts")?.offsetHeight ?? 0);
  return question && subject ? { question, subject: subject.getBoundingClientRect(), floor } : undefined;
}

/**
 * Scrolls the current question into view, and returns whether it scrolled. A question that is taller than the window
 * scrolls by one page on each call.
 */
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

/** Scrolls to the top for a new card, and clears the delay left by the previous card's scrolling. */
export function showTop(): void {
  scrollTo(0, 0);
  scrolledAt = -Infinity;
}

/** Whether a key press may answer. If the question is out of view, this scrolls towards it and returns false. */
export function isMarkedSeen(): boolean {
  return performance.now() - scrolledAt >= READING_MS && !showMarked();
}
