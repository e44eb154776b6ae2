import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { OWNER_ONLY, readText, replaceFile } from "../../cli/project/files.ts";
import type { Action } from "../../client/index.ts";
import { messageOf } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";

// The gate finds an approval only by its exact arguments, so the hook notes the labels and options that it was asked
// with. A note allows nothing by itself: the answer stays with the gate.

export interface Asked {
  callId: string;
  details: Action["args"];
}

const folderOf = (key: string) =>
  join(process.env.XDG_STATE_HOME || join(homedir(), ".local/state"), "margingate/hook", key);

async function readNote(path: string): Promise<Asked[]> {
  try {
    const text = await readText(path);
    // Another run has just dropped it.
    if (text === null) return [];
    const { version, callId, details } = JSON.parse(text);
    if (version === 1 && typeof callId === "string" && isRecord(details)) return [{ callId, details }];
    throw new Error("expected version 1, a callId and details");
  } catch (error) {
    throw new Error(`cannot read ${path}: ${messageOf(error)}`);
  }
}

/** `key` is a digest of what these calls have in common. */
export async function readAsked(key: string): Promise<Asked[]> {
  const folder = folderOf(key);
  if (!existsSync(folder)) return [];
  const names = (await readdir(folder)).filter((name) => name.endsWith(".json"));
  return (await Promise.all(names.map((name) => readNote(join(folder, name))))).flat();
}

export async function saveAsked(key: string, asked: Asked): Promise<void> {
  try {
    await replaceFile(
      join(folderOf(key), `${asked.callId}.json`),
      JSON.stringify({ version: 1, ...asked }),
      OWNER_ONLY,
    );
  } catch (error) {
    const remedy = "Set XDG_STATE_HOME to a folder that the hook can write to";
    throw new Error(`the answer will hold only for these exact arguments. ${remedy}: ${messageOf(error)}`);
  }
}

export async function dropAsked(key: string, callId: string): Promise<void> {
  // One that stays costs only a look-up.
  await rm(join(folderOf(key), `${callId}.json`)).catch(() => {});
}
