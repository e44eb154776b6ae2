import { type Command, Option } from "commander";
import { type Client, type ClientOptions, createClient } from "../client/index.ts";
import { repeated } from "./options.ts";

export interface WorkerOptions {
  url: string;
  header?: string[];
}

export type Connection = Pick<ClientOptions, "url" | "key"> & { headers: Record<string, string> };

/** The options of every command that calls a worker. If `fallback` is null, the command must check for a URL. */
export function withWorkerOptions(command: Command, fallback: string | null = "http://127.0.0.1:8787"): Command {
  const url = new Option("--url <url>", "the worker's address; put its API key in MARGINGATE_KEY").env(
    "MARGINGATE_URL",
  );
  return command
    .addOption(fallback === null ? url : url.default(fallback))
    .option(
      "--header <name: value>",
      "an extra header, for a proxy in front of the worker (repeatable; or one on each line of MARGINGATE_HEADERS)",
      repeated,
    )
    .hook("preAction", () => {
      // With wrong quoting, a secret could be parsed as a path, a gate or a command, and then be quoted in an error.
      const { url: address = "", header = [] } = command.opts<WorkerOptions>();
      if (/[\s#]/.test(address.trim())) command.error("error: --url takes an address alone, with no space or #");
      const isSplit = command.args.length > 0 && header.some((line) => !/:\s*\S/.test(line));
      if (isSplit) command.error('error: give a header as "Name: value", in quotes.');
    });
}

/** Not parsed as an option, since commander's error would quote the secret. */
function headersOf(given: string[]): Record<string, string> {
  const lines = [...(process.env.MARGINGATE_HEADERS ?? "").split(/\r?\n/).filter((line) => line.trim()), ...given];
  const headers = lines.map((line) => {
    const [, name, value] = /^\s*([^\s:]+):(.*)$/s.exec(line) ?? [];
    if (name === undefined || value === undefined) throw new Error('give a header as "Name: value".');
    return [name.toLowerCase(), value.trim()];
  });
  return Object.fromEntries(headers);
}

/** The key comes from the environment, so that it shows in no shell history or process list. */
export function connectionOf({ url, header = [] }: WorkerOptions): Connection {
  const headers = headersOf(header);
  // A header may carry a person's token.
  const key = process.env.MARGINGATE_KEY?.trim() || (Object.keys(headers).length > 0 ? null : undefined);
  return { url, key, headers };
}

export function workerClient(options: WorkerOptions, timeoutMs = 30_000, fetch?: ClientOptions["fetch"]): Client {
  const connection = connectionOf(options);
  if (connection.key !== undefined) return createClient({ ...connection, timeoutMs, fetch });
  throw new Error('put an API key in MARGINGATE_KEY. For "dev", they are in .margingate/dev-keys.json.');
}
