import { useEffect } from "preact/hooks";
import { Field, Form } from "./parts/form.tsx";
import { Failure, Loading } from "./parts/states.tsx";
import type { Act } from "./remote.ts";

interface SignInProps {
  act: Act;
  resuming: boolean;
  revoked: boolean;
  onKey(key: string): void;
}

export function SignIn({ act, resuming, revoked, onKey }: SignInProps) {
  useEffect(() => {
    document.title = "Sign in · margingate";
    document.querySelector("input")?.focus();
  }, [resuming]);

  return (
    <main class="sign-in">
      {resuming ? (
        <Loading />
      ) : (
        <Form class="card" onFields={({ key = "" }) => onKey(key.trim())}>
          <h1>margingate</h1>
          {revoked && (
            <p class="notice warn" role="alert">
              The worker no longer knows your key, so you were signed out.
            </p>
          )}
          <Field label="API key" name="key" type="password" autocomplete="current-password" required />
          <Failure error={act.error} />
          <button type="submit" class="primary" aria-disabled={act.busy}>
            {act.busy ? "Signing in…" : "Sign in"}
          </button>
          <p class="muted small">
            Use a key with the scope <code>approve</code>, <code>label</code>, <code>read</code>, <code>operate</code>{" "}
            or <code>admin</code>. It is kept until you close this tab. On a local worker, the keys are in{" "}
            <code>.margingate/dev-keys.json</code>.
          </p>
        </Form>
      )}
    </main>
  );
}
