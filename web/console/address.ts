import { useEffect, useState } from "preact/hooks";

// The current view is stored in the URL fragment, as in `#decisions?gate=tank`, so that every view can be linked to.

export type View = "gates" | "drift" | "approvals" | "decisions" | "review";
export type Params = Record<string, string | undefined>;

export function queryOf(params: Params): string {
  return String(new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []))));
}

export function linkTo(view: View, params: Params = {}): string {
  const query = queryOf(params);
  return query ? `#${view}?${query}` : `#${view}`;
}

export const goTo = (view: View, params?: Params) => location.assign(linkTo(view, params));

/** Like `goTo`, but replaces the current history entry. */
export const settleOn = (view: View, params?: Params) => location.replace(linkTo(view, params));

export function useAddress(): { view: string; params: Params } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [view = "", ...query] = hash.slice(1).split("?");
  return { view, params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}
