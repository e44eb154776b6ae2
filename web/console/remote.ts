import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { useSession } from "./session.ts";

export interface Remote<Data> {
  /** The last good reply, which stays when a later one fails. */
  data?: Data;
  loadedAt?: number;
  /** When that reply was asked for, by `performance.now()`. */
  askedAt?: number;
  error?: Error;
  reload(): void;
}

export const LIVE_MS = 5000;

/**
 * Calls `read`, and again `everyMs` after each reply while the tab is visible. `name` identifies the data, and nothing
 * is loaded while it is null.
 */
export function useLoaded<Data>(
  name: string | null,
  read: () => Promise<Data>,
  everyMs?: number,
  { evenHidden = false } = {},
): Remote<Data> {
  const [state, setState] = useState<Omit<Remote<Data>, "reload"> & { name?: string }>({});
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    if (name === null) return;
    const ended = new AbortController();
    const { signal } = ended;
    let timer: number | undefined;
    const load = async () => {
      const askedAt = performance.now();
      const change = await read().then(
        (data) => ({ data, askedAt, loadedAt: Date.now(), error: undefined }),
        (error: Error) => ({ error }),
      );
      if (signal.aborted) return;
      setState((last) => ({ ...(last.name === name && last), ...change, name }));
      if (everyMs) timer = setTimeout(loadWhenSeen, everyMs);
    };
    const loadWhenSeen = () => {
      if (document.hidden && !evenHidden) document.addEventListener("visibilitychange", load, { once: true, signal });
      else void load();
    };
    void load();
    return () => {
      ended.abort();
      clearTimeout(timer);
    };
  }, [name, everyMs, evenHidden, attempt]);

  return { ...(state.name === name && state), reload: () => setAttempt((last) => last + 1) };
}

export function useRemote<Data>(path: string | null, everyMs?: number): Remote<Data> {
  const { request } = useSession();
  return useLoaded(path, () => request<Data>("GET", path as string), everyMs);
}

/** Reloads every `Loaded` around a component. */
export const ReloadContext = createContext(() => {});

/** Sends a change, then reloads the view. It reloads after a failure too, since the change may have taken effect. */
export function useChange() {
  const { request } = useSession();
  const reload = useContext(ReloadContext);
  return (method: "POST" | "PUT", path: string, body: object) => request(method, path, body).finally(reload);
}

export interface Act {
  busy: boolean;
  error?: Error;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Runs an async action for the user, and tracks its state. A second press while it runs is ignored. */
export function useAct(): Act {
  const [state, setState] = useState<Omit<Act, "run">>({ busy: false });
  const running = useRef(false);
  async function run(work: () => Promise<unknown>) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await work().then(
      () => undefined,
      (failure: Error) => failure,
    );
    running.current = false;
    setState({ busy: false, error });
  }
  return { ...state, run };
}
