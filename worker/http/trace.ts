import type { RouteContext } from "./context.ts";

/** W3C Trace Context. A later version may add fields. */
const TRACEPARENT = /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;
const LONGEST_STATE = 512;

export interface Trace {
  id: string;
  /** Headers to forward to remote parts. The worker creates no span, so their spans are children of the caller's. */
  headers: Record<string, string>;
}

/** A malformed header is ignored, as the standard requires. */
export function traceOf({ req }: RouteContext): Trace | undefined {
  const [, id, parent, flags] = TRACEPARENT.exec(req.header("traceparent") ?? "") ?? [];
  if (id === undefined) return undefined;
  const state = req.header("tracestate");
  const traceparent = `00-${id}-${parent}-${flags}`;
  return { id, headers: state && state.length <= LONGEST_STATE ? { traceparent, tracestate: state } : { traceparent } };
}
