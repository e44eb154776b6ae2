import { isRedactedText } from "../ledger/entries.ts";
import { type Callback, isPlain, wrapCallbacks } from "./callbacks.ts";
import { trackField } from "./track.ts";

/** Modifies `input` in place, because the scoring parts share one copy of their inputs. */
function trackRedacted(input: unknown, report: () => void, visited = new Set<unknown>()): void {
  if (!isPlain(input) || visited.has(input)) return;
  visited.add(input);
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(input))) {
    // Reads of a property's name cannot be tracked, so assume that a redacted name is read.
    if (isRedactedText(name)) report();
    if (isRedactedText(value)) trackField(input, name, report);
    else trackRedacted(value, report, visited);
  }
}

/**
 * A copy of a gate, or of some of its parts, that detects reads of redacted values. Comparing answers is not enough: a
 * new rule about an address would not fire on "[redacted]", so the answer would wrongly look unchanged.
 */
export class RedactedReads<Code extends object> {
  readonly code: Code;
  /** Set by a read. The caller clears it before each check, and runs one check at a time. */
  seen = false;

  constructor(code: Code) {
    const report = () => {
      this.seen = true;
    };
    const track = (callback: Callback) =>
      function (this: unknown, ...inputs: unknown[]) {
        if (inputs.some(isRedactedText)) report();
        else trackRedacted(inputs, report);
        return callback.apply(this, inputs);
      };
    this.code = wrapCallbacks(code, track);
  }
}
