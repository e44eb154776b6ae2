import { mkdir, open, readFile, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { z } from "zod";
import type { ZodMiniType } from "zod/mini";
import { describeIssue, messageOf } from "../../core/errors.ts";

type Schema<Output> = z.ZodType<Output> | ZodMiniType<Output>;

/** Null if there is no such file. */
export async function readText(path: string): Promise<string | null> {
  try {
    return new TextDecoder().decode(await readFile(path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return null;
    throw error;
  }
}

/** `source` names the text in error messages. */
export function parseJson<Output>(source: string, text: string, schema: Schema<Output>): Output {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Error(`${source} is not JSON: ${messageOf(error)}`);
  }
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new Error(`${source}: ${describeIssue(parsed.error as z.ZodError)}`);
  return parsed.data;
}

/** Null if there is no such file. */
export async function readJson<Output>(path: string, schema: Schema<Output>): Promise<Output | null> {
  const text = await readText(path);
  return text === null ? null : parseJson(path, text, schema);
}

export const OWNER_ONLY = 0o600;

/**
 * Replaces a file atomically, so that it is never half written, even after a crash or a power cut. The package
 * `write-file-atomic` is not used, because it treats a partial write to a full disk as a success.
 */
export async function replaceFile(path: string, contents: string | Uint8Array, mode?: number): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const draft = `${path}.${crypto.randomUUID()}.tmp`;
  const file = await open(draft, "wx", mode);
  try {
    await file.writeFile(contents);
    await file.sync();
    await file.close();
    await rename(draft, path);
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
  // Sync the folder to make the rename durable. Windows and some shared drives cannot sync a folder.
  const folder = await open(dirname(path)).catch(() => undefined);
  await folder
    ?.sync()
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code === "EIO") throw error;
    })
    .finally(() => folder.close());
}
