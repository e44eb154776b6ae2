import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Longer than the gap in a double tap. */
const STEADY_MS = 500;

const page = new EventTarget();

/** Call this when the layout has moved or uncovered buttons, so that a press aimed at something else is ignored. */
export const noteShift = () => page.dispatchEvent(new Event("shift"));

export interface Steady {
  isSteady: boolean;
  /** Runs `act`, unless the press may have been meant for something else. */
  press(act: () => void): void;
}

/** Ignores presses briefly after a component appears, after a layout shift, and after an ignored press. */
export function useSteady(): Steady {
  const [isSteady, setSteady] = useState(false);
  const timer = useRef<number>(undefined);
  function wait() {
    clearTimeout(timer.current);
    setSteady(false);
    timer.current = setTimeout(() => {
      timer.current = undefined;
      setSteady(true);
    }, STEADY_MS);
  }
  useLayoutEffect(() => {
    wait();
    page.addEventListener("shift", wait);
    return () => {
      clearTimeout(timer.current);
      page.removeEventListener("shift", wait);
    };
  }, []);
  return { isSteady, press: (act) => (timer.current === undefined ? act() : wait()) };
}
