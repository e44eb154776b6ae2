import { useLayoutEffect } from "preact/hooks";
import { CHOICES } from "../labels/questions.tsx";
import { isMarkedSeen } from "./visibility.ts";
import type { Walk } from "./walk.ts";

/** Handles a key press, and returns whether it was a review shortcut. */
function act(walk: Walk, key: string, target: Element): boolean {
  const card = document.querySelector<HTMLElement>(".review");
  const choice = CHOICES.find((known) => known.key === key);
  if (target.matches("input:not([type=checkbox])")) {
    if (key !== "enter" && key !== "escape") return false;
    card?.focus({ preventScroll: true });
  } else if (choice) {
    if (isMarkedSeen()) walk.answer(choice.answer);
  } else if (key === "j") walk.skip();
  else if (key === "k") walk.back();
  else if (key === "f") card?.querySelector("input")?.focus();
  else if (key === "enter" && !target.matches("a, button, summary")) walk.next();
  else return false;
  return true;
}

/** Listens on the whole window, so that the shortcuts still work after a click outside the card. */
export function useReviewKeys(walk: Walk): void {
  useLayoutEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
      // Picking a suggestion sends an event that has no key.
      if (!event.key || document.querySelector("dialog[open]")) return;
      if (act(walk, event.key.toLowerCase(), event.target as Element)) event.preventDefault();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [walk]);
}
