import { type Client, createClient } from "../client/index.ts";
import { connectionOf, type WorkerOptions } from "./worker-options.ts";

export function workerClient(options: WorkerOptions, timeoutMs = 30_000): Client {
  const connection = connectionOf(options);
  if (connection.key !== undefined) return createClient({ ...connection, timeoutMs });
  throw new Error('put an API key in MARGINGATE_KEY. For "dev", they are in .margingate/dev-keys.json.');
}
