import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Scroll } from "../../shared/layout.tsx";

/** A scrolling box that says how much is below, since a phone shows no scroll bar. */
export function Window({ label, children }: { label: string; children: ComponentChildren }) {
  const box = useRef<HTMLDivElement>(null);
  const [below, setBelow] = useState<number>();
  useLayoutEffect(() => {
    const scroll = box.current?.firstElementChild as HTMLElement;
    function measure() {
      const { scrollHeight, clientHeight, scrollTop } = scroll;
      const hidden = Math.max(0, scrollHeight - clientHeight - scrollTop - 1);
      setBelow(scrollHeight > clientHeight + 1 ? Math.ceil((100 * hidden) / scrollHeight) : undefined);
    }
    const observer = new ResizeObserver(measure);
    observer.observe(scroll.firstElementChild as Element);
    scroll.addEventListener("scroll", measure);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={box} class="window">
      <Scroll label={label}>
        <div>{children}</div>
      </Scroll>
      {below !== undefined && (
        <p class={below > 0 ? "rest small warn" : "rest small neutral"}>
          {below > 0 ? `↓ There is more: ${below}% is below` : "That is the end"}
        </p>
      )}
    </div>
  );
}
