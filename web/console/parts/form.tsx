import type { ComponentChildren, ComponentProps } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { LIMITS } from "../../../core/limits.ts";
import { spelledOut } from "../../shared/text.tsx";
import type { Params } from "../address.ts";
import { useAct } from "../remote.ts";
import { noteShift, useSteady } from "../steady.ts";
import { isUnanswered } from "./errors.ts";
import { Failure } from "./states.tsx";

interface FormProps {
  class?: string;
  children: ComponentChildren;
  /** An empty field is left out. */
  onFields(fields: Params): void;
}

export function Form({ onFields, ...props }: FormProps) {
  return (
    <form
      {...props}
      onSubmit={(event) => {
        event.preventDefault();
        const filled = [...new FormData(event.currentTarget)].filter(([, value]) => value !== "");
        onFields(Object.fromEntries(filled) as Params);
      }}
    />
  );
}

export function Field({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <label class="field">
      {label}
      <input {...input} />
    </label>
  );
}

export const ID_INPUT = { maxLength: LIMITS.idLength, autocapitalize: "off", autocomplete: "off" } as const;
export const TIME_INPUT = { type: "datetime-local", max: "9999-12-31T23:59" } as const;

interface SelectProps {
  label: string;
  /** The field's name, if it is in a form. */
  name?: string;
  value?: string;
  options: readonly (string | readonly [value: string, text: string])[];
  onPick(value: string): void;
}

export function Select({ label, name, value = "", options, onPick }: SelectProps) {
  const id = useId();
  const pairs = options.map((option) => (typeof option === "string" ? ([option, option] as const) : option));
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} name={name} value={value} onChange={(event) => onPick(event.currentTarget.value)}>
        {pairs.map(([option, text]) => (
          <option key={option} value={option}>
            {spelledOut(text)}
          </option>
        ))}
      </select>
    </div>
  );
}

export const EVERY_GATE = ["", "Every gate"] as const;

export function ReasonField() {
  return (
    <label class="field">
      Reason
      <textarea name="reason" rows={3} maxLength={LIMITS.noteLength} required />
    </label>
  );
}

interface ConfirmProps {
  tone?: "bad";
  title: string;
  verb: string;
  /** Ignore an immediate confirmation. Without required fields, a double tap on the opener could confirm the dialog. */
  guardsDoubleTap?: boolean;
  /** Why the dialog can no longer be confirmed. */
  obstacle?: string;
  children: ComponentChildren;
  onConfirm(fields: Params): Promise<unknown>;
}

export function ConfirmDialog(props: ConfirmProps & { onClose(): void }) {
  const { tone, title, verb, guardsDoubleTap, obstacle, children, onConfirm, onClose } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const act = useAct();
  const { isSteady, press } = useSteady();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  function close() {
    dialog.current?.close();
    noteShift();
  }
  function submit(fields: Params) {
    if (obstacle) return;
    const run = () => void act.run(() => onConfirm(fields).then(close));
    if (guardsDoubleTap) press(run);
    else run();
  }
  return (
    // A request cannot be cancelled, so the dialog cannot be closed until the reply arrives.
    <dialog
      ref={dialog}
      aria-label={spelledOut(title)}
      closedby={act.busy ? "none" : "closerequest"}
      onCancel={(event) => act.busy && event.preventDefault()}
      onClose={onClose}
    >
      <Form class="stack" onFields={submit}>
        <h2 class="text">{spelledOut(title)}</h2>
        <div class="stack" inert={act.busy}>
          {children}
        </div>
        <Failure
          error={act.error}
          lead={act.error && isUnanswered(act.error) ? "It may or may not have been done" : undefined}
        />
        {obstacle && (
          <p class="notice bad" role="alert">
            {obstacle}
          </p>
        )}
        <div class="row">
          <button type="button" class={act.busy ? "push gone" : "push"} onClick={close}>
            {act.error || obstacle ? "Close" : "Cancel"}
          </button>
          {!obstacle && (
            <button
              type="submit"
              class={tone ? `primary ${tone}` : "primary"}
              aria-disabled={act.busy || (guardsDoubleTap && !isSteady)}
            >
              {act.busy ? "Sending…" : verb}
            </button>
          )}
        </div>
      </Form>
    </dialog>
  );
}

/** A button that opens a form in a dialog. If the request fails, the dialog stays open and shows the cause. */
export function Confirm({ opener, ...dialog }: ConfirmProps & { opener: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={dialog.tone} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {opener}
      </button>
      {open && <ConfirmDialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
