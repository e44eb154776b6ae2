import { type Client, createClient } from "../client/index.ts";

/** With the key from the environment, so that it shows in no shell history or process list. */
export function workerClient(url: string, timeoutMs = 30_000): Client {
  const key = process.env.MARGINGATE_KEY?.trim();
  if (!key) throw new Error('put an API key in MARGINGATE_KEY. For "dev", they are in .margingate/dev-keys.json.');
  return createClient({ url, key, timeoutMs });
}
