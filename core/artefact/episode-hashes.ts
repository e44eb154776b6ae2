import { cached } from "../calibrate/cached.ts";
import { stratumName } from "../calibrate/load.ts";
import { contextDigest } from "../calls/digests.ts";
import type { Risk } from "../gate/types.ts";
import { sha256HexSync } from "../hash.ts";

// An artefact keeps the lowest hashes of each stratum's episodes (a bottom-k sketch). They are a random sample that does
// not depend on order, so a later calibration can estimate how many of its own episodes are new.

const HASHES_KEPT = 1000;
const DIGITS = 8;

const numberOf = (digest: string) => Number.parseInt(digest.slice(0, DIGITS), 16);

const isFromLedger = ({ id, at }: { id?: unknown; at?: unknown }) => typeof id === "string" && typeof at === "string";

/** Labels and groups are left out, because an old call with another label or group is not new traffic. */
function hashOf(episode: unknown): number {
  const { id, at, callId, candidates, context, hypotheses, predictions } = Object(episode);
  return numberOf(
    contextDigest(isFromLedger({ id, at }) ? { id, at } : { callId, candidates, context, hypotheses, predictions }),
  );
}

/** Hashes episodes on their way to calibration. */
export class EpisodeHashes {
  readonly #byStratum = new Map<string, { hashes: number[]; labels: string[] }>();

  async *record(risk: Risk, episodes: AsyncIterable<unknown>): AsyncGenerator<unknown> {
    for await (const episode of episodes) {
      const { id, at, doer, unsafe } = Object(episode);
      const own = cached(this.#byStratum, stratumName(risk, doer), () => ({ hashes: [], labels: [] }));
      own.hashes.push(hashOf(episode));
      own.labels.push(isFromLedger({ id, at }) ? id : String(unsafe));
      yield episode;
    }
  }

  /**
   * A hash of the stratum's labels in order. It recognises a file whose episodes all look new, because a column was
   * added or an edited gate reads other columns. An episode from the ledger gives its id instead.
   */
  labelsOf(stratum: string): string {
    return sha256HexSync(this.#byStratum.get(stratum)?.labels.join(" ") ?? "").slice(0, 2 * DIGITS);
  }

  /** The stratum's lowest hashes, ascending, as one hexadecimal text. Empty if none were recorded. */
  of(stratum: string): string {
    const sorted = Uint32Array.from(this.#byStratum.get(stratum)?.hashes ?? []).sort();
    let copies = 0;
    // Equal episodes are separate calls, so each copy gets a hash of its own.
    const distinct = sorted.map((hash, at) => {
      copies = hash === sorted[at - 1] ? copies + 1 : 0;
      return copies === 0 ? hash : numberOf(sha256HexSync(`${hash} ${copies}`));
    });
    const lowest = distinct.sort().subarray(0, HASHES_KEPT);
    return Array.from(lowest, (hash) => hash.toString(16).padStart(DIGITS, "0")).join("");
  }
}

/** Whether at least half of the episodes in `now` are absent from `before`. False if the hashes cannot tell. */
export function areMostlyNew(now: string, before: string): boolean {
  const split = (text: string): string[] => text.match(new RegExp(`.{${DIGITS}}`, "g")) ?? [];
  const known = new Set(split(before));
  if (known.size === 0) return false;
  // If `before` was cut short, it says nothing about the hashes above its last.
  const isWhole = before.length < HASHES_KEPT * DIGITS;
  const comparable = split(now).filter((hash) => isWhole || hash <= before.slice(-DIGITS));
  const unknown = comparable.filter((hash) => !known.has(hash));
  return unknown.length > 0 && 2 * unknown.length >= comparable.length;
}
