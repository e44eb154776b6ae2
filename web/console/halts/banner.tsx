import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { GateSummary } from "../../../core/api/replies.ts";
import { describeScope, type Halt } from "../../../core/controls/halts.ts";
import { spelledOut, Text } from "../../shared/text.tsx";
import { plainWords } from "../parts/errors.ts";
import { Confirm, ReasonField } from "../parts/form.tsx";
import { clockTime, Time } from "../parts/time.tsx";
import { LIVE_MS, type Remote, useRemote } from "../remote.ts";
import { useSession } from "../session.ts";
import { noteShift } from "../steady.ts";
import { IdleHalt } from "./idle.tsx";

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
      <p class="notice neutral">
        This lifts the halt of <Text as="strong">{scope}</Text>, set by <Text>{halt.by}</Text>, <Time at={halt.at} />: “
        <Text>{halt.reason}</Text>”
      </p>
      <p>It lifts no other. Modes, budgets and approvals are as they were.</p>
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
 * The banner overlays the bottom of the window, never shrinks, and stays until it is closed. Otherwise the start or end
 * of a halt could move a different Approve button under the user's pointer.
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
  const lastInForce = useRef<Halt[]>([]);
  if (isHalted) lastInForce.current = halts;
  const namesDoer = may("read") && halts.some(({ doer }) => doer !== undefined);
  const statuses = useRemote<{ gates: GateSummary[] }>(namesDoer ? "/admin/gates" : null, 6 * LIVE_MS);
  const isUnknown = !isHalted && error !== undefined;
  // When the error disappears, it uncovers buttons that the user did not mean to press.
  const wasUnknown = useRef(false);
  useLayoutEffect(() => {
    if (wasUnknown.current && !isUnknown) noteShift();
    wasUnknown.current = isUnknown;
  }, [isUnknown]);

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
      class={`halts ${isHalted ? "bad" : isUnknown ? "warn" : "good"}`}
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
            <IdleHalt scope={halt} gates={statuses.data?.gates} class="small" />
          </div>
          {may("operate") && <Resume halt={halt} halts={halts} onChange={reload} />}
        </div>
      ))}
      {isUnknown && (
        <div class="halt">
          <p>
            <strong>Could not find out whether anything is halted.</strong> <Text>{plainWords(error)}</Text>
          </p>
        </div>
      )}
      {isOpen && !isHalted && !isUnknown && (
        <div class="halt">
          <p>
            <strong>No halt is in force.</strong> Lifted:{" "}
            <Text>{lastInForce.current.map(describeScope).join("; ")}</Text>.
          </p>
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
