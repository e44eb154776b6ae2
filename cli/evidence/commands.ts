import { hash } from "node:crypto";
import type { Message } from "../../client/transcript.ts";
import type { CheckRequest } from "../../core/decide/request.ts";
import { messageOf } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import type { Hide } from "../../core/ledger/conversation.ts";
import { maskText } from "../../core/ledger/secrets.ts";
import { type Evidence, evidenceSchema } from "../../hosts/evidence.ts";
import { count } from "../format.ts";
import { parseJson } from "../project/files.ts";
import { warn } from "../terminal.ts";
import { CACHE_FOLDER, type EvidenceCache } from "./cache.ts";
import { runInShell } from "./shell.ts";

const TIMEOUT_MS = 120_000;
const FAILURES_NAMED = 3;
const FAILURES_BEFORE_GIVING_UP = 20;

export type Recorded = Omit<CheckRequest, "transcript" | "gate">;

/** The part of a command's input that is not a field of the call. */
export interface Surroundings {
  transcript: Message[] | undefined;
  probe?: { name: string };
}

interface Settings {
  env: Record<string, string>;
  jobs: number;
  hide: Hide;
}

function mergedFields<Value>(recorded: Value, printed: Value | undefined): Value {
  if (printed === undefined) return recorded;
  return isRecord(recorded) && isRecord(printed) ? { ...recorded, ...printed } : printed;
}

/** The commands that `--evidence` gave. */
export class EvidenceCommands {
  readonly counts = { calls: 0, cached: 0, failed: 0, redacted: 0 };
  /** How many calls the commands may run for at once. */
  readonly jobs: number;
  /** A short hash of each command line. An imported call stores these if its evidence failed. */
  readonly digests: string[];
  readonly #hide: Hide;
  readonly #gate: string;
  readonly #commands: [command: string, cache: EvidenceCache][];
  readonly #env: Record<string, string>;
  /** When the oldest of the cached results that were used was printed. */
  #oldestReused = Infinity;

  constructor(gate: string, commands: [string, EvidenceCache][], { env, jobs, hide }: Settings) {
    this.digests = commands.map(([command]) => hash("sha256", command).slice(0, 8));
    this.#hide = hide;
    this.jobs = jobs;
    this.#gate = gate;
    this.#commands = commands;
    this.#env = env;
  }

  /** The call with the commands' output merged in, or undefined if one failed. Throws if all the first calls fail. */
  async addTo<Call extends Recorded>(call: Call, surroundings: Surroundings): Promise<Call | undefined> {
    const { counts } = this;
    const use = { hasRun: false };
    try {
      let merged = call;
      for (const command of this.#commands) {
        const ask = (position: number) => this.#ask(command, merged, position, surroundings, use);
        const { score, context, metadata, versions, ...rest } = await ask(0);
        const candidates = [...merged.candidates];
        for (const [position, candidate] of score === undefined ? [] : candidates.entries())
          candidates[position] = { ...candidate, score: position === 0 ? score : (await ask(position)).score };
        merged = {
          ...{ ...merged, ...rest, candidates, context: mergedFields(merged.context, context) },
          ...{ metadata: mergedFields(merged.metadata, metadata), versions: mergedFields(merged.versions, versions) },
        };
      }
      counts.calls++;
      if (!use.hasRun) counts.cached++;
      return merged;
    } catch (error) {
      counts.calls++;
      const brief = maskText(messageOf(error).trim()).slice(0, 1000);
      if (++counts.failed === counts.calls && counts.calls >= FAILURES_BEFORE_GIVING_UP)
        throw new Error(
          `the evidence failed for each of the first ${FAILURES_BEFORE_GIVING_UP} calls. Fix the --evidence command, whose last error was: ${brief}`,
        );
      if (counts.failed <= FAILURES_NAMED)
        warn(`The evidence failed for the call ${call.callId ?? counts.calls}: ${brief}`);
      return undefined;
    }
  }

  /** Counts a call that the commands are not run for, because part of it is redacted. */
  skipRedacted(): undefined {
    this.counts.redacted++;
  }

  describe(): string {
    const { calls, cached, failed, redacted } = this.counts;
    const failures = failed > 0 ? `, and failed for ${failed.toLocaleString("en")}` : "";
    const sentences = [`Evidence was added to ${count(calls - failed, "call")}${failures}.`];
    if (cached > 0) {
      const oldest = new Date(this.#oldestReused).toISOString().slice(0, 16).replace("T", " ");
      sentences.push(
        `Cached results were reused for ${count(cached, "call")}, the oldest from ${oldest} UTC.`,
        `If a model, service or data file that a command uses has changed since, delete ${CACHE_FOLDER}.`,
      );
    }
    if (redacted > 0) {
      sentences.push(
        `Evidence commands were not run for ${count(redacted, "call")} with redacted values.`,
        "If the commands read no redacted value, add --allow-redacted.",
      );
    }
    return sentences.join(" ");
  }

  async #ask(
    [command, cache]: [string, EvidenceCache],
    { candidates, callId, turn, group, doer, context, metadata }: Recorded,
    position: number,
    { transcript = [], probe }: Surroundings,
    use: { hasRun: boolean },
  ): Promise<Evidence> {
    const { name, args = {} } = candidates[position] as Recorded["candidates"][number];
    const input = {
      ...{ version: 1, gate: this.#gate, action: { name, args }, callId, turn, group, doer: doer ?? "default" },
      ...{ context, metadata, transcript, probe },
    };
    const key = hash("sha256", JSON.stringify(input)).slice(0, 32);
    const known = cache.get(key);
    if (known) {
      this.#oldestReused = Math.min(this.#oldestReused, known.at);
      return known.evidence;
    }
    use.hasRun = true;
    const printed = await runInShell(command, JSON.stringify(input), { env: this.#env, timeoutMs: TIMEOUT_MS });
    const evidence = parseJson<Evidence>(`the output of ${command}`, printed, evidenceSchema);
    // A result that contains a secret or a redacted field is not cached, to keep it off the disk.
    if (this.#hide(evidence) === evidence) cache.set(key, evidence);
    return evidence;
  }
}
