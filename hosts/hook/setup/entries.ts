import { isRecord } from "../../../core/json.ts";
import type { Entry, Json, Scope } from "./host.ts";
import { parseSettings, textOf, valueAt } from "./settings-file.ts";

/** Other programs have a `dist/cli/main.js` too, so that path counts only with one of margingate's flags. */
const OUR_COMMAND = /margingate(@\S+?)?["']?\s+hook\b|dist\/cli\/main\.js["']?\s+hook\s.*--(local|gate|config)\b/;

export const isOurs = ({ command }: Entry) => OUR_COMMAND.test(command);

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** All the hooks that a file has for an event. An item of the event's list is a hook, or a group of them. */
export function hooksIn(file: string, scope: Scope, event: string, text: string): Entry[] {
  const items = listOf(valueAt(parseSettings(file, text), "hooks", event));
  return items.flatMap((item, index) => {
    const group = valueAt(item, "hooks");
    return listOf(group ?? [item]).flatMap((handler, place): Entry[] => {
      if (!isRecord(handler)) return [];
      const given = handler.bash ?? handler.command;
      const command = typeof given === "string" ? given : "";
      const position: Entry["position"] = group ? [index, place] : [index];
      return [{ file, scope, event, position, matcher: (item as Json).matcher, handler, command }];
    });
  });
}

/** The margingate hooks that a file has for an event. */
export function entriesIn(file: string, scope: Scope, event: string, text = textOf(file)): Entry[] {
  return hooksIn(file, scope, event, text).filter(isOurs);
}
