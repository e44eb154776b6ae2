import { useLayoutEffect, useState } from "preact/hooks";

/**
 * State kept outside components, so that each key press sees the previous one's result without waiting for a render.
 */
export class Observable extends EventTarget {
  protected changed(): void {
    this.dispatchEvent(new Event("change"));
  }
}

/** Draws the component again whenever `state` changes. */
export function useObserved<State extends Observable>(state: State): State {
  const [, setVersion] = useState(0);
  useLayoutEffect(() => {
    const redraw = () => setVersion((last) => last + 1);
    state.addEventListener("change", redraw);
    return () => state.removeEventListener("change", redraw);
  }, [state]);
  return state;
}
