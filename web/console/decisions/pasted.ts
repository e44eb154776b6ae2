import { parseDecisionId } from "../../../core/ledger/ids.ts";
import type { Params, View } from "../address.ts";

// What people paste into the filters, and what they mean by it.

/** Without the spaces and invisible marks that come along when text is copied. */
export const unpadded = (text = "") => text.replace(/^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu, "");

/** Also without the quotes and the comma that come along from JSON, a log or a chat. */
export function unquoted(text = ""): string {
  return unpadded(text).replace(/^(?:"(.+)"|'(.+)'|`(.+)`|“(.+)”|‘(.+)’|<(https?:.+)>),?$/s, "$1$2$3$4$5$6");
}

/** A decision or a reason code, as the ledger spells it. */
export const asCode = (text: string | undefined) => text?.toUpperCase().replace(/[\s-]+/g, "_");

function placeOfLink({ hash, pathname }: URL): [View, Params] | undefined {
  const [, view, query] = /^#(approvals|decisions)\?(.*)$/s.exec(hash) ?? [];
  if (view) return [view as View, Object.fromEntries(new URLSearchParams(query))];
  const [, kind, id = ""] = /\/(approvals|decisions)\/([^/]+)$/.exec(pathname) ?? [];
  return kind ? [kind as View, { gate: parseDecisionId(id)?.gate, id }] : undefined;
}

/** Where a search leads: an id of a decision or of a call, or a link to the console or the API. */
export function placeOf(pasted: string | undefined, gate: string): [View, Params] {
  const text = unquoted(pasted);
  const linked = /^https?:/.test(text) && URL.canParse(text) ? placeOfLink(new URL(text)) : undefined;
  const id = text.replace(/^["'`]|["'`],?$/g, "");
  const own = parseDecisionId(id)?.gate;
  return linked ?? ["decisions", own === undefined ? { gate, find: text } : { gate: own, id }];
}

/** A `datetime-local` field has no zone, and means the reader's. */
export const fromLocal = (local: string | undefined) => local && new Date(local).toISOString();

export function toLocal(iso: string | undefined): string {
  const at = new Date(iso ?? NaN);
  return Number.isNaN(at.getTime()) ? "" : new Date(+at - 60_000 * at.getTimezoneOffset()).toISOString().slice(0, 16);
}

/** A field shows whole minutes, so a time that it left alone keeps its seconds. */
export const editedTime = (local: string | undefined, before: string | undefined) =>
  local === toLocal(before) ? before : fromLocal(local);
