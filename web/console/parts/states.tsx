import type { ComponentChild, ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import { Text } from "../../shared/text.tsx";
import { ReloadContext, type Remote } from "../remote.ts";
import { plainWords } from "./errors.ts";
import { clockTime } from "./time.tsx";

export function Loading() {
  return (
    <p class="empty loading muted" role="status">
      Loading…
    </p>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <p>
        <strong>{title}</strong>
      </p>
      <p class="muted">{children}</p>
    </div>
  );
}

interface FailureProps {
  error?: Error;
  lead?: string;
  onRetry?(): void;
}

export function Failure({ error, lead = "That did not work", onRetry }: FailureProps) {
  if (!error) return null;
  return (
    <div class="notice bad row" role="alert">
      <p>
        <strong>{lead}:</strong> <Text>{plainWords(error)}</Text>
      </p>
      {onRetry && (
        <button type="button" class="push" onClick={onRetry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** A placeholder for data that is still loading, or failed to load. */
export function NotLoaded({ error, onRetry }: Omit<FailureProps, "lead">) {
  return error ? <Failure error={error} lead="Could not load" onRetry={onRetry} /> : <Loading />;
}

/** Shows what was last loaded. If it could not be refreshed, it says how old it is. */
export function Loaded<Data>({ remote, children }: { remote: Remote<Data>; children(data: Data): ComponentChild }) {
  const { data, error, loadedAt, reload } = remote;
  const reloadOuter = useContext(ReloadContext);
  function reloadAll() {
    reload();
    reloadOuter();
  }
  if (data === undefined) return <NotLoaded error={error} onRetry={reload} />;
  return (
    <ReloadContext.Provider value={reloadAll}>
      {error && (
        <div class="stale">
          <Failure error={error} lead={`Not updated since ${clockTime(loadedAt ?? 0)}`} onRetry={reload} />
        </div>
      )}
      {children(data)}
    </ReloadContext.Provider>
  );
}
