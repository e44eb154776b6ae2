import type { Message } from "../../../client/transcript.ts";
import { isExemption } from "../../../core/decide/steps.ts";
import { type CountedAs, countedAs, namesRule, ruleOf } from "../../../core/ledger/counted.ts";
import {
  type DecisionBody,
  type DecisionHead,
  type EntryHead,
  type LabelHead,
  type LabelKind,
  labelKind,
  type StoredEntry,
} from "../../../core/ledger/entries.ts";
import { callOf, INFORMATIVENESS, informativenessOf, taskOf } from "../../../core/ledger/identity.ts";
import { subjectOf } from "../../../core/ledger/records.ts";
import { type Confinement, withinConfinement } from "../../http/confinement.ts";
import type { Item, PageRequest, Scanned } from "../../merged-pages.ts";
import type { Database } from "../../storage/database.ts";
import type { HeadRow } from "../protocol.ts";
import type { Chain } from "./chain.ts";
import { containsImports, importedRows, transcriptReader } from "./imports.ts";
import { labelEntryOf } from "./labels.ts";
import { promptEntryOf } from "./prompts.ts";

// Each call does a bounded amount of work, so that the shard can serve checks in between.
const HEADS_PER_CALL = 5000;
const BYTES_PER_CALL = 1_000_000;
const BYTES_SEARCHED_PER_CALL = 8_000_000;

export const MATCHED_FIELDS = [
  "doer",
  "verdict",
  "status",
  "decision",
  "reasonCode",
  "key",
  "callId",
  "group",
  "session",
  "traceId",
] as const;

export interface Filter extends Partial<Record<(typeof MATCHED_FIELDS)[number], string>> {
  since?: number;
  /** Exclusive. */
  until?: number;
  stage?: "1" | "2";
  label?: LabelKind;
  rule?: string;
  action?: string;
  countedAs?: CountedAs;
  transcripts?: boolean;
  reader: Confinement;
}

export interface Found {
  entry: StoredEntry;
  label?: HeadRow;
  prompt?: HeadRow;
  /** Set for an imported decision. Other decisions have their transcripts in their entries. */
  transcript?: Message[];
}

/** A decision in a scan, with the time at which its call was made. */
export type Placed = Found & Pick<Item, "at" | "bytes" | "before">;

export type { Scanned };

function matches(head: EntryHead, filter: Filter): head is DecisionHead {
  return (
    head.kind === "decision" &&
    MATCHED_FIELDS.every((field) => filter[field] === undefined || filter[field] === head[field]) &&
    (filter.stage === undefined || filter.stage === (head.parent ? "2" : "1")) &&
    (filter.countedAs === undefined || countedAs(head).includes(filter.countedAs)) &&
    withinConfinement(filter.reader, head)
  );
}

/**
 * Matches the rule and action. Reads the body only if the head is from an older release, or names another candidate.
 */
function hasNames(head: DecisionHead, { rule, action }: Filter, readBody: () => DecisionBody): boolean {
  const ownRule = () =>
    namesRule(head.reasonCode) && (head.rule ?? ruleOf(head.reasonCode, readBody().response.evaluation.objections));
  const namesSubject = head.action !== undefined && (head.certified ?? head.candidate) === head.candidate;
  const ownAction = () => (namesSubject ? head.action : subjectOf(head, readBody())?.name);
  return (rule === undefined || rule === ownRule()) && (action === undefined || action === ownAction());
}

type Start = Pick<PageRequest, "from" | "newestFirst">;

function chainRows(db: Database, chain: Chain, filter: Filter, { from, newestFirst }: Start): Iterable<HeadRow> {
  let low = filter.since === undefined ? 1 : chain.firstSince(filter.since);
  let high = filter.until === undefined ? chain.tip.seq : chain.firstSince(filter.until) - 1;
  if (from !== undefined && newestFirst) high = Math.min(high, from - 1);
  if (from !== undefined && !newestFirst) low = Math.max(low, from + 1);
  const query = `SELECT seq, at, head FROM entries WHERE seq BETWEEN ? AND ? ORDER BY seq ${newestFirst ? "DESC" : "ASC"}`;
  return db.each<HeadRow>(query, low, high);
}

/** Visits matching decisions beyond `from`, until `visit` returns false. */
function scan(
  db: Database,
  chain: Chain,
  filter: Filter,
  start: Start,
  visit: (row: HeadRow, head: DecisionHead, before: Item["before"]) => boolean,
): Scanned<never>["reached"] {
  const isImported = containsImports(db);
  let [looked, goOn, last] = [0, true, undefined as HeadRow | undefined];
  for (const row of isImported ? importedRows(db, filter, start) : chainRows(db, chain, filter, start)) {
    if (last && (!goOn || ++looked >= HEADS_PER_CALL)) return { seq: last.seq, at: last.at };
    const head: EntryHead = JSON.parse(row.head);
    const before = isImported ? (last?.seq ?? start.from ?? null) : undefined;
    goOn = !matches(head, filter) || visit(row, head, before);
    last = row;
  }
  return null;
}

export function findDecisions(db: Database, chain: Chain, filter: Filter, page: PageRequest): Scanned<Placed> {
  const items: Placed[] = [];
  const transcriptOf = transcriptReader(chain);
  let size = 0;
  let bytesSearched = 0;
  const readBody = (seq: number): DecisionBody => {
    const { body } = chain.entry(seq) as StoredEntry;
    bytesSearched += body.length;
    return JSON.parse(body);
  };
  const reached = scan(db, chain, filter, page, ({ seq, at }, head, before) => {
    if (!hasNames(head, filter, () => readBody(seq))) return bytesSearched < BYTES_SEARCHED_PER_CALL;
    const label = labelEntryOf(db, seq);
    if (filter.label && filter.label !== labelKind(label ? (JSON.parse(label.head) as LabelHead).label : null))
      return true;
    const entry = chain.entry(seq) as StoredEntry;
    const transcript = filter.transcripts === false ? undefined : transcriptOf(entry);
    const bytes = (transcript ?? []).reduce((sum, { content }) => sum + content.length + 32, entry.body.length);
    items.push({ entry, label, prompt: promptEntryOf(db, seq), transcript, at, bytes, before });
    size += bytes;
    return items.length < page.limit && size < (page.bytes ?? BYTES_PER_CALL);
  });
  return { items, reached };
}

export interface SamplePoint extends Pick<DecisionHead, "late" | "doer" | "verdict" | "certified"> {
  /** The drift monitor's key. Set only if the decision was made under a bound. */
  watch: string | undefined;
  seq: number;
  at: number;
  nonce: string;
  task: string;
  /** Among a call's decisions, the first with the highest `says` represents the call. */
  call: string;
  says: number;
  namesProbe: boolean;
  exempt: boolean;
  parent?: string;
  /** For an imported copy of a live call: the id of the live decision. */
  resent?: string;
}

export function findUnits(db: Database, chain: Chain, filter: Filter, from: number | undefined): Scanned<SamplePoint> {
  const items: SamplePoint[] = [];
  const reached = scan(db, chain, filter, { from, newestFirst: false }, ({ seq, at }, head) => {
    const { nonce, late, parent, doer, verdict, certified } = head;
    const says = informativenessOf(head);
    const isApprovedPass = head.resent !== undefined && head.calledAt === undefined;
    if (isApprovedPass || says === INFORMATIVENESS.nothing) return true;
    const task = taskOf(head) ?? nonce;
    const call = parent ?? callOf(head) ?? nonce;
    const watch = head.status === "VALID" ? head.watch : undefined;
    items.push({
      doer,
      verdict,
      certified,
      watch,
      seq,
      at,
      nonce,
      late,
      task,
      parent,
      resent: head.resent,
      call,
      says,
      namesProbe: head.probe !== undefined,
      exempt: isExemption(head.reasonCode),
    });
    return true;
  });
  return { items, reached };
}

const sizeOf = ({ head, body }: StoredEntry) => head.length + body.length;

/** Whether `entriesAfter` stopped because the page was full. */
export function isFullPage(entries: StoredEntry[]): boolean {
  return entries.reduce((bytes, entry) => bytes + sizeOf(entry), 0) >= BYTES_PER_CALL;
}

export function entriesAfter(db: Database, seq: number): StoredEntry[] {
  const entries: StoredEntry[] = [];
  let bytes = 0;
  for (const entry of db.each<StoredEntry>(
    "SELECT seq, at, hash, head, body FROM entries WHERE seq > ? ORDER BY seq",
    seq,
  )) {
    entries.push(entry);
    bytes += sizeOf(entry);
    if (bytes >= BYTES_PER_CALL) break;
  }
  return entries;
}
