import type { Command } from "commander";
import { hider } from "../../core/ledger/conversation.ts";
import { environmentWithout } from "../../hosts/settings.ts";
import { repeated, wholeNumber } from "../options.ts";
import { connectionOf, type WorkerOptions } from "../worker-options.ts";
import { EvidenceCache } from "./cache.ts";
import { EvidenceCommands } from "./commands.ts";

const USUAL_JOBS = 4;

export interface EvidenceOptions {
  evidence?: string[];
  jobs?: number;
}

export function withEvidenceOptions(command: Command): Command {
  return command
    .option(
      "--evidence <command>",
      "run this command for each call, and add the JSON that it prints to the call; results are cached in .margingate/evidence (repeatable)",
      repeated,
    )
    .option("--jobs <n>", `how many evidence commands run at once (default: ${USUAL_JOBS})`, wholeNumber(1, 256));
}

export async function evidenceOf(
  gate: string,
  audit: Parameters<typeof hider>[0],
  options: EvidenceOptions & WorkerOptions,
): Promise<EvidenceCommands | undefined> {
  const { evidence, jobs = USUAL_JOBS } = options;
  if (!evidence) return undefined;
  const env = environmentWithout(connectionOf(options), []);
  const commands = evidence.map(
    async (command): Promise<[string, EvidenceCache]> => [command, await EvidenceCache.open(command, env)],
  );
  return new EvidenceCommands(gate, await Promise.all(commands), { env, jobs, hide: hider(audit) });
}
