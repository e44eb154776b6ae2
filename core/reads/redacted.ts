import { isRedactedText } from "../ledger/entries.ts";
import { type Callback, isPlain, wrapCallbacks } from "./callbacks.ts";
import { watchField } from "./watch.ts";

/** It works in place, since the parts that score share one copy of their inputs. */
function watchRedacted(input: unknown, report: () => void, visited = new Set<unknown>()): void {
  if (!isPlain(input) || visited.has(input)) return;
  visited.add(input);
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(input))) {
    // Nothing shows a read of a name.
    if (isRedactedText(name)) report();
    if (isRedactedText(value)) watchField(input, name, report);
    else watchRedacted(value, report, visited);
  }
}

/**
 * A copy of a gate, or of some of its parts, that notices when they read a redacted value. Getting the same answer
 * from the ledger's copy would prove nothing: a new rule about an address does not fire on "[redacted]" either.
 */
export class RedactedReads<Code extends object> {
  readonly code: Code;
  /** Set by a read. The caller clears it before each check, and runs one check at a time. */
  seen = false;

  constructor(code: Code) {
    const report = () => {
      this.seen = true;
    };
    const watch = (callback: Callback) =>
      function (this: unknown, ...inputs: unknown[]) {
        if (inputs.some(isRedactedText)) report();
        else watchRedacted(inputs, report);
        return callback.apply(this, inputs);
      };
    this.code = wrapCallbacks(code, watch);
  }
}
