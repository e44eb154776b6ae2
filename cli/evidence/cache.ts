import { hash } from "node:crypto";
import { appendFileSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Evidence } from "../../hosts/evidence.ts";
import { openText } from "../input/text.ts";
import { readDocuments } from "../logs/documents.ts";
import { note } from "../terminal.ts";
import { dependenciesDigest } from "./dependencies.ts";

export const CACHE_FOLDER = join(".margingate", "evidence");
const FORMAT = 2;

const DEPENDENCY_CHANGED =
  "An evidence command's earlier results are not reused, since a file in this folder or an environment variable has changed.";

export interface CachedResult {
  evidence: Evidence;
  /** When the command printed it, in milliseconds since 1970. */
  at: number;
}

/** One command's results, by the digest of its input. Each is written to disk at once, so a run can be resumed. */
export class EvidenceCache {
  readonly #path: string;
  readonly #results = new Map<string, CachedResult>();

  private constructor(path: string) {
    this.#path = path;
  }

  static async open(command: string, env: Record<string, string>): Promise<EvidenceCache> {
    mkdirSync(CACHE_FOLDER, { recursive: true });
    const prefix = `${FORMAT}-${hash("sha256", command).slice(0, 32)}-`;
    const name = `${prefix}${dependenciesDigest(command, env)}.jsonl`;
    const cache = new EvidenceCache(join(CACHE_FOLDER, name));
    const earlier = readdirSync(CACHE_FOLDER).filter((file) => file.startsWith(prefix));
    if (!earlier.includes(name)) {
      if (earlier.length > 0) note(DEPENDENCY_CHANGED);
      return cache;
    }
    for await (const entry of readDocuments(await openText(cache.#path))) {
      // A run that was killed may have left half a line.
      if ("value" in entry) cache.#results.set(...(entry.value as [string, CachedResult]));
    }
    return cache;
  }

  get(input: string): CachedResult | undefined {
    return this.#results.get(input);
  }

  set(input: string, evidence: Evidence): void {
    const result = { evidence, at: Date.now() };
    this.#results.set(input, result);
    // Written in ASCII, so that half a line is still valid UTF-8.
    const line = JSON.stringify([input, result]).replace(
      /[^ -~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    appendFileSync(this.#path, `\n${line}`, { mode: 0o600 });
  }
}
