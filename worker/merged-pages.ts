import { base64urlnopad, utf8 } from "@scure/base";
import { z } from "zod";
import { Problem } from "./http/problem.ts";

/** The approximate size limit of a page. A single larger item still gets a page. */
const PAGE_BYTES = 2_000_000;

export interface Position {
  seq: number;
  at: number;
}

export interface Item extends Position {
  bytes: number;
  /** For a source whose `seq` is not in time order: the `from` that returns this item next, or null for the start. */
  before?: number | null;
}

export interface Scanned<Found> {
  items: Found[];
  /** The last row scanned, or null if there are no more rows. */
  reached: Position | null;
}

/** Asks one source for the items after `from`, up to `limit` items or `bytes` bytes. */
export interface PageRequest {
  from: number | undefined;
  newestFirst: boolean;
  limit: number;
  bytes?: number;
}

/** For each source: the last row already read, or null if the source has no more. */
const cursorSchema = z.record(z.string(), z.int().nullable());

function readCursor(text: string | undefined): Map<string, number | null> {
  if (text === undefined) return new Map();
  try {
    return new Map(Object.entries(cursorSchema.parse(JSON.parse(utf8.encode(base64urlnopad.decode(text))))));
  } catch {
    throw new Problem("InvalidRequest", "cursor: expected the `next` of an earlier page", "cursor");
  }
}

/** Merges several sources' items by time into one page. Each source must return its items in time order. */
export async function mergedPage<Found extends Item>(
  sources: string[],
  { cursor: given, newestFirst, limit }: { cursor?: string; newestFirst: boolean; limit: number },
  scan: (source: string, page: PageRequest) => Promise<Scanned<Found>>,
): Promise<{ items: Found[]; next: string | null }> {
  const cursor = readCursor(given);
  const sign = newestFirst ? -1 : 1;
  const open = sources.filter((source) => cursor.get(source) !== null);
  // Twice a fair share, since sources are seldom equally busy.
  const bytes = Math.min(PAGE_BYTES, (2 * PAGE_BYTES) / open.length);
  const scans = await Promise.all(
    open.map(async (source) => {
      const from = cursor.get(source) ?? undefined;
      return { source, ...(await scan(source, { from, newestFirst, limit, bytes })) };
    }),
  );
  // Stop where the slowest scan stopped, since that source may have unread items that belong before later ones.
  const frontier = Math.min(...scans.map(({ reached }) => (reached ? sign * reached.at : Infinity)));
  const ready = scans.flatMap(({ items }) => items).filter(({ at }) => sign * at <= frontier);
  const taken = new Set<Found>();
  let size = 0;
  for (const item of ready.sort((a, b) => sign * (a.at - b.at))) {
    if (taken.size === limit || size >= PAGE_BYTES) break;
    taken.add(item);
    size += item.bytes;
  }
  for (const { source, items, reached } of scans) {
    const left = items.find((item) => !taken.has(item));
    if (!left) cursor.set(source, reached?.seq ?? null);
    else if (left.before !== null) cursor.set(source, left.before ?? left.seq - sign);
  }
  const more = open.some((source) => cursor.get(source) !== null);
  const next = more ? base64urlnopad.encode(utf8.decode(JSON.stringify(Object.fromEntries(cursor)))) : null;
  return { items: [...taken], next };
}
