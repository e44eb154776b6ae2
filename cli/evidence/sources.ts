import { lastMessages, SENT_BYTES } from "../../client/transcript.ts";
import { checkEpisode, EpisodeError, labelsOf, SHEET } from "../../core/calibrate/episode.ts";
import { withSuppliedVersions } from "../../core/decide/parts.ts";
import { isLossWithoutEvidence } from "../../core/episodes/failed-evidence.ts";
import type { Amend } from "../../core/episodes/ledger-episodes.ts";
import { containsRedacted } from "../../core/episodes/redacted-transforms.ts";
import type { AnyGate, Gate } from "../../core/gate/types.ts";
import { mapInOrder } from "../../core/in-order.ts";
import { isRecord } from "../../core/json.ts";
import { hider, keptTranscript } from "../../core/ledger/conversation.ts";
import type { Recorded as Columns } from "../../core/reads/track.ts";
import type { EpisodeSource } from "../input/episodes.ts";
import type { PlacedExcerpt } from "../logs/excerpts.ts";
import type { EvidenceCommands, Recorded, Surroundings } from "./commands.ts";

// Adds evidence to recorded calls from each source: logs, the ledger and episode files.

const MASKING = hider({ redact: [], maskSecrets: true });

/**
 * A command gets the call as it was made. Only the transcript's secrets are masked, since it may be sent to a model.
 */
export async function addToExcerpts(evidence: EvidenceCommands, excerpts: PlacedExcerpt[]): Promise<void> {
  const calls = excerpts.flatMap(({ messages, calls }) => calls.map((call) => ({ call, messages })));
  const adding = mapInOrder(calls, evidence.jobs, async ({ call, messages }) => {
    const transcript = keptTranscript(lastMessages(messages, SENT_BYTES, call.after), call.check, MASKING);
    const check = await evidence.addTo(call.check, { transcript });
    Object.assign(call, check ? { check } : { lacksEvidence: evidence.digests });
  });
  for await (const _ of adding);
}

/** We cannot track what a command reads, and a redacted value may give another result than the live value would. */
function isUnreadable({ audit }: AnyGate, { candidates, context, metadata }: Recorded, transcript: unknown): boolean {
  return containsRedacted([candidates, context, metadata, audit.redact.length > 0 && transcript]);
}

export function amendRecords(evidence: EvidenceCommands, gate: AnyGate, allowRedacted = false): Amend {
  return {
    atOnce: evidence.jobs,
    async record(record, probe) {
      const { request, transcript, doer, group, callId, turn } = record;
      if (!request) return record;
      if (record.lacksEvidence?.some((digest) => !evidence.digests.includes(digest))) return undefined;
      if (!allowRedacted && isUnreadable(gate, request, transcript)) return evidence.skipRedacted();
      const merged = await evidence.addTo({ ...request, doer, group, callId, turn }, { transcript, probe });
      if (!merged) return undefined;
      const names = { doer: merged.doer, group: merged.group };
      return { ...record, ...names, lacksEvidence: undefined, request: withSuppliedVersions(gate, merged) };
    },
  };
}

/** If the evidence fails, the episode is marked `cut`, which makes it a loss, or is left out by giving undefined. */
async function addToEpisode(
  adding: { evidence: EvidenceCommands; gate: Gate; allowRedacted?: boolean },
  given: object,
  position: number,
  probe?: Surroundings["probe"],
): Promise<object | undefined> {
  const { evidence, gate, allowRedacted } = adding;
  const episode = checkEpisode(gate, given, position, probe?.name);
  if (episode.cut) return given;
  const { transcript: said } = given as { transcript?: unknown };
  const transcript = Array.isArray(said) ? keptTranscript(said, {}, MASKING) : undefined;
  const call = given as Recorded;
  const merged =
    !allowRedacted && isUnreadable(gate, call, transcript)
      ? evidence.skipRedacted()
      : await evidence.addTo(call, { transcript, probe });
  if (!merged)
    return isLossWithoutEvidence(labelsOf(episode), Boolean(episode.afterProbe)) ? { ...given, cut: true } : undefined;
  const afterProbe: [string, object][] = [];
  for (const [name, given] of Object.entries(episode.afterProbe ?? {})) {
    const next = await addToEpisode(adding, given as object, position, { name });
    if (next) afterProbe.push([name, next]);
  }
  const { sheet } = episode;
  return {
    ...merged,
    ...(episode.afterProbe && { afterProbe: Object.fromEntries(afterProbe) }),
    ...(sheet && {
      [SHEET]: {
        ...sheet,
        context: withFields(sheet.context, merged.context),
        metadata: withFields(sheet.metadata, merged.metadata),
      },
    }),
  };
}

/** Marks the fields that evidence added as recorded, so that they are not gaps although the sheet lacks them. */
function withFields(columns: Columns, value: unknown): Columns {
  if (columns === true || !isRecord(value)) return columns;
  return new Map([...Object.keys(value).map((name) => [name, true] as const), ...columns]);
}

export function addToEpisodes(
  evidence: EvidenceCommands,
  gate: Gate,
  source: EpisodeSource,
  allowRedacted?: boolean,
): EpisodeSource {
  const positions: number[] = [];
  let read = 0;
  async function* episodes() {
    const adding = mapInOrder(source.episodes, evidence.jobs, async (episode) => {
      const position = ++read;
      return { position, merged: await addToEpisode({ evidence, gate, allowRedacted }, episode as object, position) };
    });
    try {
      for await (const { position, merged } of adding) {
        if (!merged) continue;
        positions.push(position);
        yield merged;
      }
    } catch (error) {
      throw error instanceof EpisodeError ? new Error(`${source.placeOf(error.position)}: ${error.problem}`) : error;
    }
  }
  return { episodes: episodes(), placeOf: (position) => source.placeOf(positions[position - 1] as number) };
}
