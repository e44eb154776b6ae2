import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { LIMITS } from "../../../core/limits.ts";
import { spelledOut } from "../../shared/text.tsx";
import type { Params } from "../address.ts";
import { useAct } from "../remote.ts";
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

interface SelectProps {
  label: string;
  /** Within a form. */
  name?: string;
  value?: string;
  options: readonly (readonly [value: string, text: string])[];
  onPick(value: string): void;
}

export function Select({ label, name, value = "", options, onPick }: SelectProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} name={name} value={value} onChange={(event) => onPick(event.currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {spelledOut(text)}
          </option>
        ))}
      </select>
    </div>
  );
}

export const asOptions = (values: readonly string[]) => values.map((value) => [value, value] as const);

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
  children: ComponentChildren;
  onConfirm(fields: Params): Promise<unknown>;
}

function ConfirmDialog({ tone, title, verb, children, onConfirm, onClose }: ConfirmProps & { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const act = useAct();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  return (
    <dialog ref={dialog} aria-label={spelledOut(title)} onClose={onClose}>
      <Form class="stack" onFields={(fields) => act.run(() => onConfirm(fields).then(close))}>
        <h2 class="text">{spelledOut(title)}</h2>
        {children}
        <Failure error={act.error} />
        <div class="row">
          <button type="button" class="push" onClick={close}>
            Cancel
          </button>
          <button type="submit" class={tone ? `primary ${tone}` : "primary"} aria-disabled={act.busy}>
            {verb}
          </button>
        </div>
      </Form>
    </dialog>
  );
}

/** A button that opens a form in a dialog. The dialog stays, with the cause, if the act fails. */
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
