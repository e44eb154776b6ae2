import { isRecord } from "../../../core/json.ts";
import type { Entry, Json, Scope } from "./host.ts";
import { parseSettings, textOf, valueAt } from "./settings-file.ts";

const OUR_COMMAND = /(margingate(@\S+?)?|dist\/cli\/main\.js)["']?\s+hook\b/;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** The margingate hooks that a file has for an event. An item of the event's list is a hook, or a group of them. */
export function entriesIn(file: string, scope: Scope, event: string, text = textOf(file)): Entry[] {
  const items = listOf(valueAt(parseSettings(file, text), "hooks", event));
  return items.flatMap((item, index) => {
    const group = valueAt(item, "hooks");
    return listOf(group ?? [item]).flatMap((handler, place): Entry[] => {
      const command = valueAt(handler, "bash") ?? valueAt(handler, "command");
      if (!isRecord(handler) || typeof command !== "string" || !OUR_COMMAND.test(command)) return [];
      const position: Entry["position"] = group ? [index, place] : [index];
      return [{ file, scope, event, position, matcher: (item as Json).matcher, handler, command }];
    });
  });
}
