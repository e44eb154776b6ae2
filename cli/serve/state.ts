import { existsSync } from "node:fs";
import { mkdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { HostSettings } from "../../core/host-settings.ts";
import { readJson, replaceFile } from "../project/files.ts";

const VERSION = 1;
const RECORD_FILE = "serve.json";
/**
 * Each start writes a stamp file and records its ctime. Copying a file cannot preserve its ctime, so a mismatch reveals
 * a copied folder. The two names alternate, so that a start that is killed halfway leaves the recorded stamp intact.
 */
const STAMP_FILES = ["serve.stamp", "serve.stamp-2"] as const;

// The defaults are for records from earlier releases, which already served any restored state, so no halt is due.
const recordSchema = z.object({
  stamp: z.string(),
  stampFile: z.enum(STAMP_FILES).default(STAMP_FILES[0]),
  restoredAt: z.number(),
  haltAt: z.number().default(0),
});
type StateRecord = z.infer<typeof recordSchema>;

export interface State extends Pick<HostSettings, "restoredAt" | "haltAt"> {
  /** The Durable Objects' folder, which is the same one that Miniflare uses. */
  objectsDir: string;
  /** Whether the folder has been copied or restored since it was last served. */
  isCopy: boolean;
}

async function stampOf(path: string): Promise<string | undefined> {
  return (await stat(path, { bigint: true }).catch(() => undefined))?.ctimeNs.toString();
}

async function readRecord(path: string): Promise<StateRecord | null> {
  const found = await readJson(path, z.object({ version: z.int() }));
  if (found && found.version !== VERSION) {
    throw new Error(
      `${path} has version ${found.version}, and this margingate reads version ${VERSION}. Upgrade margingate.`,
    );
  }
  return readJson<StateRecord>(path, recordSchema);
}

/** Call it with the folder locked. */
export async function openState(dir: string): Promise<State> {
  const [recordFile, objectsDir] = [join(dir, RECORD_FILE), join(dir, "do")];
  const record = await readRecord(recordFile);
  // An older `dev` kept no record, so its state cannot be told from a backup of it.
  const isCopy = record ? record.stamp !== (await stampOf(join(dir, record.stampFile))) : existsSync(objectsDir);
  const restoredAt = isCopy ? Date.now() : (record?.restoredAt ?? 0);
  const haltAt = isCopy ? restoredAt : (record?.haltAt ?? 0);
  const stampFile = STAMP_FILES[record?.stampFile === STAMP_FILES[0] ? 1 : 0];
  await replaceFile(join(dir, stampFile), crypto.randomUUID());
  const stamp = await stampOf(join(dir, stampFile));
  await replaceFile(recordFile, `${JSON.stringify({ version: VERSION, stamp, stampFile, restoredAt, haltAt })}\n`);
  if (record) await rm(join(dir, record.stampFile), { force: true });
  await mkdir(objectsDir, { recursive: true });
  return { objectsDir, isCopy, restoredAt, haltAt };
}
