import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../../core/json.ts";
import { entriesIn, hooksIn } from "./entries.ts";
import type { Host, Json, Scope } from "./host.ts";
import { parseSettings, textOf, valueAt, withoutValue, withValue } from "./settings-file.ts";

export const eventsOf = ({ events }: Host) => [events.before, ...events.after];

/** Makes `item` the event's only margingate hook. With no `item`, removes every margingate hook from the event. */
export function withItem(file: string, scope: Scope, before: string, event: string, item?: Json): string {
  const { hooks = {} } = parseSettings(file, before);
  const items = valueAt(hooks, event) ?? [];
  if (!isRecord(hooks) || !Array.isArray(items)) {
    throw new Error(`${file}: expected "hooks" to be an object, with a list for ${event}. Fix the file and try again.`);
  }
  let [text, unplaced] = [before, item];
  for (const { position } of entriesIn(file, scope, event, before).reverse()) {
    const [index, place] = position;
    const path = ["hooks", event, index];
    const current = (valueAt(parseSettings(file, text), "hooks", event) as Json[])[index] as Json;
    const hasOthers = place !== undefined && (current.hooks as unknown[]).length > 1;
    if (hasOthers) text = withoutValue(file, text, [...path, "hooks", place]);
    else if (!unplaced) text = withoutValue(file, text, path);
    else {
      if (!isDeepStrictEqual(current, unplaced)) text = withValue(text, path, unplaced);
      unplaced = undefined;
    }
  }
  return unplaced ? withValue(text, ["hooks", event, -1], unplaced) : text;
}

/** The change that the agent's record of trusted hooks needs, if `file` is about to be replaced by `text`. */
export function trustChange(host: Host, file: string, scope: Scope, text: string) {
  const hooks = (version: string) => eventsOf(host).flatMap((event) => hooksIn(file, scope, event, version));
  return host.trust?.(hooks(textOf(file)), hooks(text));
}
