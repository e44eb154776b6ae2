import { type Command, Option } from "commander";
import { type Client, type ClientOptions, createClient } from "../../client/index.ts";
import { wholeNumber } from "../options.ts";
import { connectionOf, type WorkerOptions, withWorkerOptions } from "../worker-options.ts";
import { everyToolTo, type Routes, readRoutes } from "./routes.ts";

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
}

const DAY_S = 24 * 60 * 60;

/** What `mcp` and `hook` both take. */
export function withGatingOptions(command: Command): Command {
  return withWorkerOptions(command, null)
    .addOption(new Option("--gate <name>", "check every tool at this gate").conflicts("config"))
    .option("--config <file>", "a JSON file that says which tools go to which gate")
    .option("--doer <name>", "the agent's model and prompt, as in calibration")
    .option("--timeout <seconds>", "refuse a call that is still undecided by then", wholeNumber(1, DAY_S), 25)
    .option("--wait <seconds>", "for an approver's answer (default: half of --timeout)", wholeNumber(0, DAY_S))
    .hook("preAction", () => {
      const { gate, config, wait = 0, timeout } = command.opts<GatingFlags>();
      if (!gate && !config) command.error("error: give --gate NAME or --config FILE");
      if (wait >= timeout) command.error(`error: --wait must be less than --timeout, which is ${timeout}`);
    });
}

export async function readSettings(
  { gate, config, doer, timeout, wait, ...worker }: GatingFlags,
  fetch?: ClientOptions["fetch"],
): Promise<Settings> {
  const connection = connectionOf(worker);
  if (connection.key === undefined) throw new Error("set MARGINGATE_KEY to an API key with the scope check");
  return {
    client: createClient({ ...connection, fetch }),
    routes: gate ? everyToolTo(gate) : await readRoutes(config as string),
    doer,
    waitMs: 1000 * (wait ?? timeout / 2),
    timeoutMs: 1000 * timeout,
  };
}
