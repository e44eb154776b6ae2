import type { RouteContext } from "./context.ts";

/** W3C Trace Context. A later version may add fields. */
const TRACEPARENT = /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;
const LONGEST_STATE = 512;

export interface Trace {
  id: string;
  /** For remote parts. The worker makes no span of its own, so theirs are the caller's children. */
  headers: Record<string, string>;
}

/** A malformed header counts as none, as the standard asks. */
export function traceOf({ req }: RouteContext): Trace | undefined {
  const [, id, parent, flags] = TRACEPARENT.exec(req.header("traceparent") ?? "") ?? [];
  if (id === undefined) return undefined;
  const state = req.header("tracestate");
  const traceparent = `00-${id}-${parent}-${flags}`;
  return { id, headers: state && state.length <= LONGEST_STATE ? { traceparent, tracestate: state } : { traceparent } };
}
