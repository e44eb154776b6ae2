import { copyOf } from "../decide/copies.ts";
import { featuresOf } from "../decide/parts.ts";
import { actionsOf, type CheckRequest } from "../decide/request.ts";
import type { Gate } from "../gate/types.ts";
import { REDACTED } from "../ledger/entries.ts";

/** A copy that calls `onRead` when a redacted value in it is read. */
function watched<Value>(value: Value, onRead: () => void): Value {
  if (typeof value !== "object" || value === null) return value;
  const copy = copyOf(value);
  const watch = (container: object) => {
    for (const [key, item] of Object.entries(container)) {
      if (typeof item === "object" && item !== null) watch(item);
      if (item !== REDACTED) continue;
      const get = () => {
        onRead();
        return REDACTED;
      };
      Object.defineProperty(container, key, { get, enumerable: true });
    }
  };
  watch(copy);
  return copy;
}

/**
 * Whether the gate's `features` or `stake` read what the ledger does not have. A gate with no artefact records no score
 * that would show it, and neither do features that were written later.
 */
export async function readsRedacted(
  gate: Gate,
  request: Pick<CheckRequest, "candidates" | "context">,
): Promise<boolean> {
  const readers = [featuresOf(gate), gate.stake].filter((reader) => reader !== undefined);
  if (readers.length === 0) return false;
  const context = gate.context ? gate.context.safeParse(copyOf(request.context)).data : request.context;
  let hasRead = context === REDACTED;
  const onRead = () => {
    hasRead = true;
  };
  for (const action of actionsOf(request)) {
    for (const reader of readers) {
      try {
        await reader(watched(action, onRead), watched(context, onRead));
      } catch {
        // Calibration meets the same failure, and counts it.
      }
    }
  }
  return hasRead;
}
