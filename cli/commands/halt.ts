import type { Command } from "commander";
import { describeScope, isUnseenDoer } from "../../core/controls/halts.ts";
import { type HaltOptions, withScopeOptions } from "../controls/options.ts";
import { note, printResult, warn } from "../terminal.ts";
import { workerClient } from "../worker-options.ts";

async function halt(options: HaltOptions): Promise<void> {
  const { reason, gate, doer, url } = options;
  const client = workerClient(options);
  const reply = await client.halt({ reason, gate, doer });
  const text = `Halted ${describeScope({ gate, doer })} of ${url}. Within 5 seconds, only read-only actions pass there.`;
  printResult(options, reply, text);
  if (doer === undefined) return;
  note("A caller names its own doer. Unless its key is confined to this one, halt the whole gate to be sure.");

  // A misspelt name stops nobody. The halt stands even if this cannot be looked up.
  const gates = await client.gates().catch(() => undefined);
  if (gates && isUnseenDoer({ gate, doer }, gates)) {
    warn(`no check by "${doer}" has been counted there. If that name is misspelt, the agent is still running.`);
  }
}

export function register(program: Command): void {
  withScopeOptions(program.command("halt")).description("stop all actions that are not read-only").action(halt);
}
