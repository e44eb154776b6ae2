import { parseDecisionId } from "../../../core/ledger/ids.ts";
import type { Params, View } from "../address.ts";

// Cleans up and interprets text that people paste into the filters.

/** Removes the spaces and invisible characters that often surround copied text. */
export const unpadded = (text = "") => text.replace(/^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu, "");

/** Like `unpadded`, but also removes the quotes and comma around text copied from JSON, a log or a chat. */
export function unquoted(text = ""): string {
  return unpadded(text).replace(/^(?:"(.+)"|'(.+)'|`(.+)`|“(.+)”|‘(.+)’|<(https?:.+)>),?$/s, "$1$2$3$4$5$6");
}

/** Converts typed text to the ledger's spelling of a decision or a reason code. */
export const asCode = (text: string | undefined) => text?.toUpperCase().replace(/[\s-]+/g, "_");

function placeOfLink({ hash, pathname }: URL): [View, Params] | undefined {
  const [, view, query] = /^#(approvals|decisions)\?(.*)$/s.exec(hash) ?? [];
  if (view) return [view as View, Object.fromEntries(new URLSearchParams(query))];
  const [, kind, id = ""] = /\/(approvals|decisions)\/([^/]+)$/.exec(pathname) ?? [];
  return kind ? [kind as View, { gate: parseDecisionId(id)?.gate, id }] : undefined;
}

/** The view for a search. The text may be a decision id, a call id, or a link to the console or the API. */
export function placeOf(pasted: string | undefined, gate: string): [View, Params] {
  const text = unquoted(pasted);
  const linked = /^https?:/.test(text) && URL.canParse(text) ? placeOfLink(new URL(text)) : undefined;
  const id = text.replace(/^["'`]|["'`],?$/g, "");
  const own = parseDecisionId(id)?.gate;
  return linked ?? ["decisions", own === undefined ? { gate, find: text } : { gate: own, id }];
}

/** A `datetime-local` value has no time zone, so it is read in the user's zone. */
export const fromLocal = (local: string | undefined) => local && new Date(local).toISOString();

export function toLocal(iso: string | undefined): string {
  const at = new Date(iso ?? NaN);
  return Number.isNaN(at.getTime()) ? "" : new Date(+at - 60_000 * at.getTimezoneOffset()).toISOString().slice(0, 16);
}

/** The field shows whole minutes, so keep the original time, with its seconds, if the field was not edited. */
export const editedTime = (local: string | undefined, before: string | undefined) =>
  local === toLocal(before) ? before : fromLocal(local);
