import { createHash } from "node:crypto";
import { appendFileSync, createReadStream, existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Evidence } from "../../hosts/evidence.ts";
import { openText } from "../input/text.ts";
import { readDocuments } from "../logs/documents.ts";

export const CACHE_FOLDER = join(".margingate", "evidence");
const FORMAT = 1;

/** Of the command and of every file that it names, so that an edit to a script starts afresh. */
async function digestOf(command: string): Promise<string> {
  const digest = createHash("sha256").update(command);
  for (const [, double, single, bare] of command.matchAll(/"([^"]*)"|'([^']*)'|([^\s"'=<>|&;]+)/g)) {
    const path = (double ?? single ?? bare) as string;
    if (existsSync(path) && statSync(path).isFile()) await pipeline(createReadStream(path), digest, { end: false });
  }
  return digest.digest("hex").slice(0, 32);
}

/** What one command has printed, by the digest of its input. Each result is on disk as soon as it is known. */
export class EvidenceCache {
  readonly #path: string;
  readonly #known = new Map<string, Evidence>();

  private constructor(path: string) {
    this.#path = path;
  }

  static async open(command: string): Promise<EvidenceCache> {
    mkdirSync(CACHE_FOLDER, { recursive: true });
    const cache = new EvidenceCache(join(CACHE_FOLDER, `${FORMAT}-${await digestOf(command)}.jsonl`));
    if (!existsSync(cache.#path)) return cache;
    for await (const entry of readDocuments(await openText(cache.#path))) {
      // A run that was killed may have left half a line.
      if ("value" in entry) cache.#known.set(...(entry.value as [string, Evidence]));
    }
    return cache;
  }

  get(input: string): Evidence | undefined {
    return this.#known.get(input);
  }

  set(input: string, evidence: Evidence): void {
    this.#known.set(input, evidence);
    // In ASCII, so that half a line is still text.
    const line = JSON.stringify([input, evidence]).replace(
      /[^ -~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    appendFileSync(this.#path, `\n${line}`, { mode: 0o600 });
  }
}
