import type { Command } from "commander";
import { count } from "../format.ts";
import { RemoteLedger } from "../ledger/remote.ts";
import { describeFault, type ShardVerdict, verifyShard } from "../ledger/verify.ts";
import { EXIT, type JsonOption, jsonOption, printResult, warn } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions } from "../worker-options.ts";

const FAULTS_SHOWN = 50;

function describeShard({ shard, checked, prunedThrough, head, faults }: ShardVerdict): string[] {
  const pruned = prunedThrough > 0 ? `, pruned through entry ${prunedThrough}` : "";
  const summary = `${shard}: ${count(checked, "entry", "entries")} checked${pruned}, head ${head.seq} ${head.hash}`;
  const lines = faults.slice(0, FAULTS_SHOWN).map((fault) => `${shard}: ${describeFault(fault)}`);
  if (faults.length > FAULTS_SHOWN)
    lines.push(`${shard}: and ${faults.length - FAULTS_SHOWN} more, which --json lists`);
  return [summary.trimEnd(), ...lines];
}

async function run(gate: string, options: WorkerOptions & JsonOption): Promise<void> {
  const ledger = new RemoteLedger(gate, options);
  const shards: ShardVerdict[] = [];
  for (const status of await ledger.shards()) {
    shards.push(await verifyShard(gate, status, (seq) => ledger.entriesAfter(status.shard, seq)));
  }
  const faults = shards.flatMap((shard) => shard.faults).length;
  const state = faults > 0 ? `does NOT verify: ${count(faults, "fault")}` : shards.length > 0 ? "verifies" : "is empty";
  const text = [...shards.flatMap(describeShard), `The ledger of ${gate} ${state}.`].join("\n");
  printResult(options, { gate, ok: faults === 0, shards }, text);
  for (const { shard, prunedBySizeAt } of shards) {
    if (prunedBySizeAt)
      warn(
        `${shard} was full at ${prunedBySizeAt}, and pruned entries that were within retention. To keep more, raise MARGINGATE_LEDGER_MB.`,
      );
  }
  if (faults > 0) process.exitCode = EXIT.error;
}

export function registerVerify(ledger: Command): void {
  withWorkerOptions(ledger.command("verify <gate>"))
    .description("recompute every shard's hash chain, and name any entry that was edited, deleted or cut off")
    .addOption(jsonOption())
    .action(run);
}
