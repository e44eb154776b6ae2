import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { describeScope, type Halt } from "../../../core/controls/halts.ts";
import { spelledOut, Text } from "../../shared/text.tsx";
import { Confirm, ReasonField } from "../parts/form.tsx";
import { clockTime, Time } from "../parts/time.tsx";
import type { Remote } from "../remote.ts";
import { useSession } from "../session.ts";
import { noteShift } from "../steady.ts";

export type Halts = Remote<{ halts: Halt[] }>;

function Resume({ halt, halts, onChange }: { halt: Halt; halts: Halt[]; onChange(): void }) {
  const { request } = useSession();
  const { gate, doer } = halt;
  const others = halts.filter((other) => other !== halt);
  const scope = describeScope({ gate, doer });
  return (
    <Confirm
      opener={
        <>
          Resume…<span class="for-readers"> {spelledOut(scope)}</span>
        </>
      }
      title={`Resume ${scope}`}
      verb="Resume"
      onConfirm={({ reason }) => request("POST", "/admin/resume", { reason, gate, doer }).finally(onChange)}
    >
      <p>This lifts only this halt. Modes, budgets and approvals are as they were.</p>
      {others.length > 0 && (
        <p>
          Still halted afterwards: <Text>{others.map(describeScope).join("; ")}</Text>.
        </p>
      )}
      <ReasonField />
    </Confirm>
  );
}

/**
 * It lies over the foot of the window, never shrinks, and stays until it is closed. Otherwise a halt or its end could put
 * an Approve button under a finger that is on its way to another.
 */
export function HaltBanner({ remote: { data, error, loadedAt, reload } }: { remote: Halts }) {
  const { may } = useSession();
  const banner = useRef<HTMLElement>(null);
  const halts = data?.halts ?? [];
  const isHalted = halts.length > 0;
  const [isOpen, setOpen] = useState(false);
  useLayoutEffect(() => {
    if (isHalted) setOpen(true);
  }, [isHalted]);

  useLayoutEffect(() => {
    const { style } = document.documentElement;
    let room = 0;
    const observer = new ResizeObserver(() => {
      room = Math.max(room, banner.current?.offsetHeight ?? 0);
      style.setProperty("--banner-room", `${room}px`);
    });
    observer.observe(banner.current as HTMLElement);
    return () => {
      observer.disconnect();
      style.removeProperty("--banner-room");
    };
  }, []);

  return (
    <section
      ref={banner}
      class={isHalted ? "halts bad" : "halts good"}
      aria-label="Halts"
      aria-live="assertive"
      tabIndex={isHalted ? 0 : undefined}
    >
      {halts.map((halt) => (
        <div key={JSON.stringify([halt.gate, halt.doer])} class="halt">
          <div>
            <p>
              <strong>
                Halted: <Text>{describeScope(halt)}</Text>
              </strong>
            </p>
            <p class="small">
              By <Text>{halt.by}</Text>, <Time at={halt.at} />: “<Text>{halt.reason}</Text>”
              {error && ` Not updated since ${clockTime(loadedAt ?? 0)}.`}
            </p>
          </div>
          {may("operate") && <Resume halt={halt} halts={halts} onChange={reload} />}
        </div>
      ))}
      {isOpen && !isHalted && (
        <div class="halt">
          <strong>No halt is in force.</strong>
          <button
            type="button"
            onClick={() => {
              setOpen(false);
              noteShift();
            }}
          >
            Close
          </button>
        </div>
      )}
    </section>
  );
}
