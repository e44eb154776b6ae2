import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.ts";
import { secretsOf } from "../../core/keyring-secrets.ts";
import { readKeyring } from "../project/keyring.ts";
import { warn } from "../terminal.ts";
import { stampOf } from "../watch.ts";

const POLL_MS = 250;

/** An unreadable keyring is treated as empty, because the change that broke it may have revoked a key. */
async function readSecrets(path: string): Promise<{ secrets: Record<string, string>; fault?: string }> {
  try {
    return { secrets: secretsOf(await readKeyring(path)) };
  } catch (error) {
    return { secrets: secretsOf({ version: 1, keys: [] }), fault: messageOf(error) };
  }
}

/** Sends the keyring's secrets now and after each change, until `signal` aborts. `send` returns true on success. */
export async function followKeyring(
  path: string,
  send: (secrets: Record<string, string>) => Promise<boolean>,
  signal: AbortSignal,
): Promise<void> {
  // A pipe can be read only once.
  if ((await stat(path).catch(() => undefined))?.isFIFO()) return;
  let sentStamp: string | undefined;
  let lastFault: string | undefined;
  for (; !signal.aborted; await sleep(POLL_MS, undefined, { ref: false })) {
    const stamp = stampOf([path]);
    if (stamp === sentStamp) continue;
    const { secrets, fault } = await readSecrets(path);
    if (fault && fault !== lastFault) warn(`no key is accepted until the keyring can be read: ${fault}`);
    lastFault = fault;
    sentStamp = (await send(secrets)) && !fault ? stamp : undefined;
  }
}
