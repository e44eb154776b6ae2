import { randomBytes } from "node:crypto";
import { realpath } from "node:fs/promises";
import { z } from "zod";
import { type ApiKey, type Keyring, keyringSchema } from "../../core/api-keys.ts";
import { describeIssue } from "../../core/errors.ts";
import { sha256Hex } from "../../core/hash.ts";
import type { Scope } from "../../core/scopes.ts";
import { OWNER_ONLY, readJson, replaceFile } from "./files.ts";
import { localPath, prepareLocalFolder } from "./layout.ts";
import { withLock, withProjectLock } from "./lock.ts";

export const KEYRING_FILE = ".margingate/keyring.json";

export const newToken = () => `mg_${randomBytes(32).toString("base64url")}`;

export async function readKeyring(path: string): Promise<Keyring> {
  return (await readJson(path, keyringSchema)) ?? { version: 1, keys: [] };
}

/** Returns the keyring as saved. If `change` throws, the file stays as it was. */
export async function changeKeyring(path: string, change: (keyring: Keyring) => Keyring): Promise<Keyring> {
  if (path === KEYRING_FILE) await prepareLocalFolder(process.cwd());
  // Follow a symbolic link, or the team's shared keyring that it points to would not be updated.
  const file = await realpath(path).catch(() => path);
  return withLock(`${file}.lock`, path, async () => {
    const checked = keyringSchema.safeParse(change(await readKeyring(path)));
    if (!checked.success) throw new Error(describeIssue(checked.error).replace(/^keys\.\d+\./, ""));
    await replaceFile(file, `${JSON.stringify(checked.data)}\n`, OWNER_ONLY);
    return checked.data;
  });
}

/** A keyring that accepts the given tokens. */
export async function keyringOf(keys: (Omit<ApiKey, "hash"> & { token: string })[]): Promise<Keyring> {
  const hashed = keys.map(async ({ token, ...key }) => ({ ...key, hash: await sha256Hex(token) }));
  return { version: 1, keys: await Promise.all(hashed) };
}

const DEV_SCOPES = {
  agent: ["check"],
  harness: ["check", "evidence"],
  reviewer: ["label", "approve"],
  admin: ["admin"],
} satisfies Record<string, Scope[]>;

const token = z.string().min(1);
const devTokensSchema = z.object({ agent: token, harness: token, reviewer: token, admin: token });
export type DevTokens = z.infer<typeof devTokensSchema>;

async function makeDevTokens(path: string): Promise<DevTokens> {
  const tokens = { agent: newToken(), harness: newToken(), reviewer: newToken(), admin: newToken() };
  await replaceFile(path, `${JSON.stringify(tokens, null, 2)}\n`, OWNER_ONLY);
  return tokens;
}

/** The four keys of local development, made on first use. */
export async function devKeys(dir: string): Promise<{ tokens: DevTokens; keyring: Keyring }> {
  const path = localPath(dir, "dev-keys.json");
  const read = () => readJson(path, devTokensSchema);
  const tokens = (await read()) ?? (await withProjectLock(dir, async () => (await read()) ?? makeDevTokens(path)));
  const keys = Object.entries(tokens).map(([name, token]) => ({
    name,
    token,
    scopes: DEV_SCOPES[name as keyof DevTokens],
  }));
  return { tokens, keyring: await keyringOf(keys) };
}
