// Codex keeps a table in its config for each hook that the user trusts. These functions edit the config as text, since
// TOML libraries drop comments.
import canonicalize from "canonicalize";
import { parse } from "smol-toml";
import { sha256HexSync } from "../../../core/hash.ts";
import { isOurs } from "./entries.ts";
import type { Entry } from "./host.ts";
import { valueAt } from "./settings-file.ts";

const snakeCase = (event: string) => event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
const keyOf = ({ file, event, position }: Entry) => [file, snakeCase(event), ...position].join(":");
const headerOf = (entry: Entry) => `[hooks.state.${JSON.stringify(keyOf(entry))}]`;

/** Codex runs a hook only while its config contains this digest of the hook. */
export function digestOf({ event, matcher, handler }: Entry): string {
  const { type, command, timeout = 600, async = false, statusMessage, onFailure } = handler;
  const hooks = [{ type, command, timeout, async, statusMessage, onFailure }];
  return `sha256:${sha256HexSync(canonicalize({ event_name: snakeCase(event), matcher, hooks }) as string)}`;
}

export const stateOf = (config: unknown, entry: Entry, ...field: string[]) =>
  valueAt(config, "hooks", "state", keyOf(entry), ...field);

function parsedIfValid(text: string): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** Marks the hook as trusted. If the edit would not work, the text is returned unchanged. */
function withTrust(text: string, entry: Entry): string {
  const [header, digest] = [headerOf(entry), digestOf(entry)];
  const earlier = stateOf(parse(text), entry, "trusted_hash");
  const start = Math.max(0, text.indexOf(header));
  const edited =
    typeof earlier === "string"
      ? text.slice(0, start) + text.slice(start).replace(earlier, digest)
      : `${text}${text === "" ? "" : "\n"}${header}\ntrusted_hash = "${digest}"\n`;
  return stateOf(parsedIfValid(edited), entry, "trusted_hash") === digest ? edited : text;
}

/** A table's header, fields and comments between fields, with the line break that `withTrust` puts before a table. */
const TABLE = /(\r?\n)?^[ \t]*(\[.*\]).*(?:(?:\r?\n[ \t]*(?:#.*)?)*\r?\n[ \t]*[\w"'].*)*(\r?\n)?/gm;

/** Gives a hook's table to the same hook at a new position, or deletes the table if the hook is gone. */
function withTableMoved(file: string, text: string, from: Entry, to?: Entry): string {
  if (stateOf(parse(text), from) === undefined) return text;
  const edited = text.replace(TABLE, (table, _, header: string, __, offset: number) => {
    if (stateOf(parsedIfValid(header), from) === undefined) return table;
    if (to) return table.replace(header, () => headerOf(to));
    const joinsTwoLines = offset > 0 && text[offset - 1] !== "\n" && offset + table.length < text.length;
    return joinsTwoLines ? (text.includes("\r\n") ? "\r\n" : "\n") : "";
  });
  const config = parsedIfValid(edited);
  if (config && stateOf(config, from) === undefined) return edited;
  throw new Error(`${file}: could not edit ${headerOf(from)}. Delete that entry by hand, and try again.`);
}

/**
 * Updates the config in `file` for a change to a file of hooks. A table is named by its hook's position, so removing a
 * hook would otherwise make Codex stop running the hooks after it.
 */
export function withTrustUpdated(file: string, text: string, before: Entry[], after: Entry[]): string {
  const [ours, others] = [after.filter(isOurs), after.filter((entry) => !isOurs(entry))];
  let edited = text;
  for (const entry of before.filter(isOurs).reverse()) {
    if (!ours.some((kept) => keyOf(kept) === keyOf(entry))) edited = withTableMoved(file, edited, entry);
  }
  for (const [index, from] of before.filter((entry) => !isOurs(entry)).entries()) {
    const to = others[index] as Entry;
    if (keyOf(to) !== keyOf(from)) edited = withTableMoved(file, edited, from, to);
  }
  return ours.reduce(withTrust, edited);
}
