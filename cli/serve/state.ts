import { existsSync } from "node:fs";
import { mkdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { readJson, replaceFile } from "../project/files.ts";

const VERSION = 1;
const RECORD_FILE = "serve.json";
/** Made anew at each start. No copy can keep a file's time of change, so the record then no longer matches it. */
const STAMP_FILE = "serve.stamp";

const recordSchema = z.object({ stamp: z.string(), restoredAt: z.number() });
type StateRecord = z.infer<typeof recordSchema>;

export interface State {
  /** Where Miniflare keeps the objects too. */
  objectsDir: string;
  /** Whether the folder has been copied or restored since it was last served. */
  isCopy: boolean;
  /** When that was last found; 0 if never. */
  restoredAt: number;
}

async function stampOf(path: string): Promise<string | undefined> {
  return (await stat(path, { bigint: true }).catch(() => undefined))?.ctimeNs.toString();
}

async function readRecord(path: string): Promise<StateRecord | null> {
  const found = await readJson(path, z.object({ version: z.int() }));
  if (found && found.version !== VERSION) {
    throw new Error(`${path} has version ${found.version}, and this margingate reads version ${VERSION}. Upgrade it.`);
  }
  return readJson<StateRecord>(path, recordSchema);
}

/** Call it with the folder locked. */
export async function openState(dir: string): Promise<State> {
  const [recordFile, stampFile, objectsDir] = [join(dir, RECORD_FILE), join(dir, STAMP_FILE), join(dir, "do")];
  const record = await readRecord(recordFile);
  // An older `dev` kept no record, so its state cannot be told from a backup of it.
  const isCopy = record ? record.stamp !== (await stampOf(stampFile)) : existsSync(objectsDir);
  const restoredAt = isCopy ? Date.now() : (record?.restoredAt ?? 0);
  await mkdir(objectsDir, { recursive: true });
  await replaceFile(stampFile, crypto.randomUUID());
  const stamp = await stampOf(stampFile);
  await replaceFile(recordFile, `${JSON.stringify({ version: VERSION, stamp, restoredAt })}\n`);
  return { objectsDir, isCopy, restoredAt };
}
