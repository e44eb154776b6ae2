import { type Command, Option } from "commander";
import { wholeNumber } from "../cli/options.ts";
import { type Connection, connectionOf, type WorkerOptions, withWorkerOptions } from "../cli/worker-options.ts";
import { type Client, type ClientOptions, createClient } from "../client/index.ts";
import { type Routes, readRoutes } from "./routes.ts";

export interface GatingFlags extends WorkerOptions {
  gate?: string;
  config?: string;
  doer?: string;
  wait?: number;
  timeout: number;
}

export interface Settings {
  client: Client;
  routes: Routes;
  doer?: string;
  waitMs: number;
  timeoutMs: number;
  /** The environment for the MCP server and for evidence commands, with credentials removed. */
  env: Record<string, string>;
}

/** Shorter header values are not treated as secrets, since they could appear in any variable by chance. */
const SHORTEST_SECRET = 16;
const DAY_S = 24 * 60 * 60;
export const DEFAULT_TIMEOUT_S = 25;

/** Adds the options that `mcp` and `hook` share. */
export function withGatingOptions(command: Command): Command {
  return withWorkerOptions(command, null)
    .addOption(new Option("--gate <name>", "check every tool call with this gate").conflicts("config"))
    .option("--config <file>", "in place of --gate: a JSON file that routes tools to gates (see docs/mcp-and-hook.md)")
    .option("--doer <name>", "your name for the agent's model and prompt, as used in calibration")
    .option(
      "--timeout <seconds>",
      "refuse a call that is not decided in this time; keep it below the agent's own time-out",
      wholeNumber(1, DAY_S),
      DEFAULT_TIMEOUT_S,
    )
    .option(
      "--wait <seconds>",
      "how long a call waits for an approver before the model is told to retry (default: half of --timeout)",
      wholeNumber(0, DAY_S),
    );
}

export function checkGatingFlags(
  command: Command,
  { url, gate, config, wait = 0, timeout }: Partial<GatingFlags>,
): void {
  if (!gate && !config) command.error("error: no gate was chosen, so give --gate NAME or --config FILE");
  if (url === undefined) command.error("error: give the worker's address, as --url URL or in MARGINGATE_URL");
  if (wait >= (timeout ?? 0)) command.error(`error: --wait must be less than --timeout, which is ${timeout}`);
}

/** This process's environment, without margingate's own variables or any variable that contains a credential. */
export function environmentWithout({ key, headers }: Connection, otherSecrets: string[]): Record<string, string> {
  const tokens = [...Object.values(headers).map((value) => value.replace(/^(Bearer|Basic) +/i, "")), ...otherSecrets];
  const secrets = [...(key ? [key] : []), ...tokens.filter(({ length }) => length >= SHORTEST_SECRET)];
  const kept = Object.entries(process.env as Record<string, string>).filter(
    ([name, value]) => !/^MARGINGATE_/i.test(name) && !secrets.some((secret) => value.includes(secret)),
  );
  return Object.fromEntries(kept);
}

export async function readSettings(
  { gate, config, doer, timeout, wait, ...worker }: GatingFlags,
  { fetch, secrets = [] }: { fetch?: ClientOptions["fetch"]; secrets?: string[] } = {},
): Promise<Settings> {
  const connection = connectionOf(worker);
  if (connection.key === undefined)
    throw new Error("there is no API key: set MARGINGATE_KEY to a key with the scope check");
  return {
    client: createClient({ ...connection, fetch }),
    routes: gate ? { tools: [{ match: ["*"], gate }], dir: process.cwd() } : await readRoutes(config as string),
    doer,
    env: environmentWithout(connection, secrets),
    waitMs: 1000 * (wait ?? timeout / 2),
    timeoutMs: 1000 * timeout,
  };
}
