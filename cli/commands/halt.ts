import type { Command } from "commander";
import { describeScope, isUnseenDoer } from "../../core/controls/halts.ts";
import { type HaltOptions, withScopeOptions } from "../controls/options.ts";
import { helpFooter } from "../help.ts";
import { note, printResult, warn } from "../terminal.ts";
import { workerClient } from "../worker-options.ts";

async function halt(options: HaltOptions): Promise<void> {
  const { reason, gate, doer, url } = options;
  const client = workerClient(options);
  const reply = await client.halt({ reason, gate, doer });
  const text = `Halted ${describeScope({ gate, doer })} of ${url}. Within 5 seconds, only read-only actions pass there.`;
  printResult(options, reply, text);
  if (doer === undefined) return;
  note(
    "A caller chooses the doer name that it sends, so it could avoid this halt. Unless its key is confined to this doer, halt the whole gate to be sure.",
  );

  // Halting a misspelt doer stops no agent, so warn of that. The halt stays in force if this look-up fails.
  const gates = await client.gates().catch(() => undefined);
  if (gates && isUnseenDoer({ gate, doer }, gates)) {
    warn(`no check by "${doer}" has been counted there. If that name is misspelt, the agent is still running.`);
  }
}

export function register(program: Command): void {
  withScopeOptions(program.command("halt"))
    .description("stop all actions that are not read-only")
    .addHelpText("after", helpFooter(['halt --gate refunds --reason "duplicate refunds"']))
    .action(halt);
}
