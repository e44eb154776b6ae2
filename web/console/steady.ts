import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Longer than the gap in a double tap. */
const STEADY_MS = 500;

const page = new EventTarget();

/** Call it when something has uncovered or moved what a finger may be on its way to. */
export const noteShift = () => page.dispatchEvent(new Event("shift"));

export interface Steady {
  isSteady: boolean;
  /** Runs `act`, unless the press may have been meant for something else. */
  press(act: () => void): void;
}

/** Holds back a component's answers for a moment after it appears, after a shift, and after a press that was held back. */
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
